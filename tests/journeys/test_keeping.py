"""What is erased, pruned and capped, and what is kept when it cannot be read."""

import re
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from bot.jobs.upkeep import start_upkeep
from bot.offline.github.webhooks import about_repository
from bot.store import erasing, preferences
from bot.store.database import open_database


def rows(world, sql):
    with closing(sqlite3.connect(world.services.database.engine.url.database)) as database:
        return database.execute(sql).fetchall()


async def prune_after(world, days):
    world.clock.moment += timedelta(days=days)
    await start_upkeep(world.services)
    await world.advance()


async def test_a_forgotten_person_leaves_every_thread_and_does_not_come_back(world):
    before = await world.open(body="cc @Lin")
    await world.services.database.write(erasing.forget, "LIN")
    await world.change(before, "labeled")
    await world.open(body="cc @lin")
    kept = f"{rows(world, 'SELECT memory FROM threads')}{rows(world, 'SELECT login FROM asks')}"
    assert "lin" not in re.findall(r"[a-z]+", kept.lower())
    assert sum(request.path.endswith("/requested_reviewers") for request in world.github.requests) == 2


async def test_a_forgotten_persons_account_id_leaves_every_table(world):
    account_id = world.github.user("ada").id

    def tables_that_hold_it():
        names = [name for (name,) in rows(world, "SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name for name in names if re.search(rf"\b{account_id}\b", f"{rows(world, f'SELECT * FROM {name}')}")}

    await world.say(await world.open(), "ada", "/usher why")
    assert {"threads", "asks", "quota_uses"} <= tables_that_hold_it()
    await world.services.database.write(erasing.forget, "ada")
    assert tables_that_hold_it() == {"forgotten"}  # This row is what keeps her out of later imports.


async def test_closed_threads_are_pruned_and_a_reopened_one_is_not_greeted_again(world):
    closed, still_open = await world.open(), await world.open(draft=True)
    world.github.delete_comment(closed.comments[0].id)
    await world.change(closed, "closed", closed=True)
    await prune_after(world, 89)
    assert len(rows(world, "SELECT * FROM threads")) == 2
    await prune_after(world, 2)
    assert rows(world, "SELECT number FROM threads UNION SELECT number FROM asks") == [(still_open.number,)]
    await world.change(closed, "reopened", closed=False)
    await world.change(still_open, "ready_for_review", draft=False)
    assert (len(world.said(closed)), len(world.said(still_open))) == (0, 1)
    await world.advance(days=3)  # until the next reviewer has been asked
    await prune_after(world, 751)
    assert rows(world, "SELECT number FROM threads UNION SELECT number FROM asks") == []


async def test_subscriptions_are_capped_in_words_and_go_with_their_repository(world):
    for start in range(0, preferences.MOST_TOPICS, 50):
        lines = (", ".join(f"t{start + line * 10 + n}" for n in range(10)) for line in range(5))
        await world.say(await world.open(), "fan", "\n".join(f"/usher subscribe {line}" for line in lines))
    pull = await world.open()
    assert (await world.say(pull, "fan", "/usher subscribe more")).reactions == ["confused"]
    assert len(rows(world, "SELECT * FROM preferences")) == preferences.MOST_TOPICS
    await world.say(pull, "fan", "/usher unsubscribe all")
    assert (await world.say(pull, "fan", "/usher subscribe more\n/usher away 2w")).reactions == ["+1"]
    await world.deliver(about_repository(world.repository, "repository", action="deleted"))
    assert rows(world, "SELECT name FROM preferences") == [(preferences.AWAY_UNTIL,)]


def test_a_new_database_file_is_private(tmp_path):
    database = open_database(f"sqlite:///{tmp_path}/usher.db")
    database.migrate()
    assert {file.stat().st_mode & 0o777 for file in tmp_path.glob("usher.db*")} == {0o600}
    database.engine.dispose()


@pytest.mark.parametrize("ending", ["file removed", "repository deleted"])
async def test_the_organisations_config_holds_in_every_repository_while_it_is_out_of_reach(world, ending):
    files = {".github/usher.yml": "reviewers: {never: [ada]}"}
    shared = world.github.add_repository("made-up/.github", private=True, files=files)
    await world.open()
    shared.installation = None
    assert (
        world.pinged(await world.open())
        == world.pinged(await world.open(repository=world.add_project("made-up/new")))
        == ["lin"]
    )
    assert "can no longer read" in (await world.stored()).notices["organisation"]

    shared.installation = world.repository.installation
    if ending == "file removed":
        files.clear()
    else:
        await world.deliver(about_repository(shared, "repository", action="deleted"))
        del world.github.names["made-up/.github"]
    assert "ada" in world.pinged(await world.open())
    assert "organisation" not in (await world.stored()).notices
