"""A database that the first release wrote, with work under way, and the made-up GitHub that it was talking to.

The dumps and github.json are as that release left them: never edit them. PostgreSQL's holds only the rows.
"""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from bot.jobs.upkeep import start_upkeep
from bot.offline.github.webhooks import about_pull
from bot.records.preferences import AWAY_UNTIL, LIMIT, OPTED_OUT, subscription
from bot.store import changes, inbox, preferences, threads
from bot.store.database import open_database
from bot.store.sqlite_runner import SQLiteRunner
from tests.postgres import postgres_url  # noqa: F401
from tests.processes import until
from tests.upgrade.restoring import restore_postgres, restore_sqlite, restore_users, skip_ids
from tests.world import DOCS, World, mentioned

HERE = Path(__file__).parent
THEN = datetime(2026, 3, 2, 12, tzinfo=UTC)


class Upgraded(World):
    def __init__(self, url):
        super().__init__(url, THEN)
        self.configure("reminders: {after_days: 7}")
        self.github.add_repository("made-up/.github", private=True, installation=None)  # now out of reach
        left, self.pulls = json.loads((HERE / "github.json").read_text()), {}
        restore_users(self.github, left["users"])
        for each in left["pulls"]:
            opened = datetime.fromisoformat(each["created_at"])
            pull = self.pulls[each["title"]] = self.new_pull(
                number=each["number"], title=each["title"], created_at=opened
            )
            for comment in each["comments"]:
                self.clock.moment = datetime.fromisoformat(comment["at"])
                self.github.add_comment(pull, self.github.user(comment["by"]), comment["body"], comment["id"])
        skip_ids(self.github, max(self.github.comments))
        self.clock.moment = THEN + timedelta(days=7, hours=1)  # only the first two reminders are due

    async def advance(self, **duration):
        """PostgreSQL's runner goes by the real time, for which all of this is long past."""
        if isinstance(self.services.runner, SQLiteRunner):
            return await super().advance(**duration)
        self.clock.moment += timedelta(**duration)

        async def is_idle():
            return all(
                at > self.clock.now().timestamp() for *_, at in await self.services.database.read(inbox.schedule)
            )

        return await until(is_idle)


@pytest.fixture(params=["sqlite", "postgres"])
async def upgraded(request, tmp_path):
    is_sqlite = request.param == "sqlite"
    url = (
        restore_sqlite(HERE, tmp_path / "usher.db")
        if is_sqlite
        else restore_postgres(HERE, request.getfixturevalue("postgres_url"), "0001")
    )
    world = Upgraded(url)
    await world.start()
    await start_upkeep(world.services)
    await world.advance()
    yield world
    assert await world.troubles() == []
    await world.stop()


async def test_waiting_work_is_finished_and_nothing_is_posted_twice(upgraded):
    said = {title: upgraded.said(pull) for title, pull in upgraded.pulls.items()}
    welcomes = {title: sum("Thanks for contributing" in text for text in texts) for title, texts in said.items()}
    assert welcomes == dict.fromkeys(said, 1) | {"Comment deleted": 0}
    assert sum("`/usher optin`" in text for text in said["Reply unsent"]) == 1
    assert [mentioned(text) for text in said["Greeted"] if "is waiting for" in text] == [["ada", "lin"]]
    for title in ("Answer lost", "Welcome unsent", "Parked", "Waiting"):
        stored = await upgraded.services.database.read(
            threads.load, upgraded.repository.id, upgraded.pulls[title].number
        )
        assert [ask.login for ask in stored.asks] == mentioned(said[title][0]) != []


async def test_history_preferences_and_forgotten_people_are_kept(upgraded):
    read, repository = upgraded.services.database.read, upgraded.repository
    history = await read(changes.load, repository.id)
    assert len(history) == 80
    assert "mei" not in {person for change in history for person in change.people()}
    said = await read(
        preferences.named, repository.owner.id, [OPTED_OUT, AWAY_UNTIL, LIMIT, subscription(repository.id, "net")]
    )
    assert {each.login for each in said} == {"kenji", "noor", "fan", "ines"}

    pull = upgraded.new_pull(title="[net] A change", files=[*DOCS, "src/net/client.py"])
    await upgraded.deliver(about_pull(pull, "opened"))
    assert "fan" in upgraded.pinged(pull)
    assert not {"kenji", "ines", "mei"} & set(upgraded.pinged(pull))
    assert "organisation" in (await upgraded.stored()).notices


def test_the_file_becomes_private(tmp_path):
    database = open_database(restore_sqlite(HERE, path := tmp_path / "usher.db"))
    path.chmod(0o644)
    database.migrate()
    assert {file.stat().st_mode & 0o777 for file in tmp_path.glob("usher.db*")} == {0o600}
    database.engine.dispose()


async def test_a_pull_request_that_was_greeted_before_gets_no_new_names(upgraded):
    pull = upgraded.pulls["Greeted"]
    before = upgraded.said(pull)[0]
    await upgraded.say(pull, "ada", "/usher away 2w")
    await upgraded.push(pull)
    assert upgraded.said(pull)[0] == before


async def test_stored_merges_gain_their_review_times_and_approvers(upgraded):
    for _ in range(2):  # the import gives way to the waiting greetings, and again to whatever the first minute brings
        await upgraded.advance(minutes=1)
    history = await upgraded.services.database.read(changes.load, upgraded.repository.id)
    assert history and all(change.reviewed_at.keys() == set(change.reviewers) for change in history)
    assert all(change.approvers is not None for change in history)
