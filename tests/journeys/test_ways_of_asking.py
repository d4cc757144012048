"""Every way of asking gives the names that a real pull request gets, given the same facts."""

import json
import random
import re
import shutil
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from msgspec.structs import replace

from bot.__main__ import load_features
from bot.cli import app
from bot.history.change import Change
from bot.history.jsonl import write_history
from bot.offline.made_up import AREAS
from bot.store import changes, repositories, threads
from tests.web.visiting import PASSWORD, Watched
from tests.world import plain_history

FOLDERS = list(AREAS)[:5]
PEOPLE = sorted({person for folder in FOLDERS for person in AREAS[folder][2].split()[:2]})


def random_config(draw, **in_turn):
    def some(most=3):
        return draw.sample(PEOPLE, draw.randint(1, most))

    def usually_without(share, **options):
        return {key: value for key, value in options.items() if draw.random() < share}

    reviewers = usually_without(
        0.45, max=draw.randint(0, 4), never=some(4), fallback=some(), always={draw.choice(FOLDERS): some()}
    )
    reviewers |= usually_without(0.3, min=2, pools={draw.choice(FOLDERS): some(4)}) | in_turn
    ignore = usually_without(0.2, paths=[draw.choice(FOLDERS)], title_words=["RFC"], authors=["priya"])
    topics = usually_without(0.5, teams={"net": some()}, max=draw.randint(1, 2))
    return yaml.safe_dump({"reviewers": reviewers, "ignore": ignore, "topics": topics})


def random_owner_files(draw):
    rules = "".join(f"/{folder} @{draw.choice(PEOPLE)}\n" for folder in draw.sample(FOLDERS, 3))
    owners = {role: draw.sample(PEOPLE, 2) for role in ("reviewers", "emeritus_approvers")}
    return draw.choice([{".github/CODEOWNERS": rules}, {"OWNERS": yaml.safe_dump(owners)}])


def random_pull(draw):
    return {
        "author": draw.choice(["tomas", "priya", *PEOPLE[:2]]),
        "title": draw.choice(["Fix a crash", "[net] Retry", "[net] Time out", "RFC on errors"]),
        "files": [f"{folder}new.py" for folder in draw.sample(FOLDERS, draw.randint(1, 3))],
    }


def as_patch(author, title, files):
    diffs = (f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-a\n+b\n" for path in files)
    return f"From: {author} <{author}@x.example>\nSubject: [PATCH] {title}\n\n---\n{''.join(diffs)}"


@pytest.fixture
async def project(tmp_path, migrated_file, monkeypatch):
    """It starts at the present, which is the commands' clock."""
    url = f"sqlite:///{shutil.copy(migrated_file, tmp_path / 'usher.db')}"
    world = Watched(url, datetime.now(UTC).replace(microsecond=0) - timedelta(hours=1))
    await world.restart(usher_password=PASSWORD)
    await world.install()
    monkeypatch.setenv("DATABASE_URL", url)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    yield world
    await world.stop()


@pytest.fixture
def command(monkeypatch, capfd):
    """Runs `usher` in this process, which saves half a second a call."""

    def output(*words):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["usher", *words])
        with suppress(SystemExit):
            app.run(load_features)
        return capfd.readouterr().out

    return output


def check_out(world, folder):
    for path, text in world.repository.files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def named(answer):
    return sorted(row["login"] for row in (*answer["reviewers"], *answer["told"]))


@pytest.mark.parametrize("seed", range(40))
async def test_suggest_cc_try_it_and_why_agree_with_the_pull_request(project, command, tmp_path, seed):
    draw = random.Random(seed)
    for _ in range(draw.choice([0, 6])):  # which makes load
        await project.open(files=[f"{FOLDERS[seed % 5]}new.py"])
    project.configure(random_config(draw, patience_hours=(patience := 24 * (seed % 2))))
    project.repository.files |= random_owner_files(draw)
    earlier = await project.open(draft=True)
    for person in draw.sample(PEOPLE, draw.randint(0, 4)):
        await project.say(earlier, person, f"/usher {draw.choice(['optout', 'away 2w', 'limit 1'])}")
    history = await project.services.database.read(changes.load, project.repository.id)
    for change in history:
        addressed = replace(change, addresses={person: f"{person} <{person}@x.example>" for person in change.people()})
        await project.services.database.write(changes.replace_record, project.repository.id, addressed)
    await project.services.database.write(repositories.new_epoch, project.repository.id)
    check_out(project, tmp_path)
    (tmp_path / "p.patch").write_text(as_patch(**(new := random_pull(draw))))
    source = "--repo", "made-up/lantern", "--checkout", "."

    words = *new["files"], "--author", new["author"], "--title", new["title"]
    suggested = json.loads(command("suggest", *words, *source, "--json"))
    for_patch = json.loads(command("suggest", "--patch", "p.patch", *source, "--json"))
    mailed = re.findall(r"<(\w+)@", command("cc", "p.patch", *source))
    page = await project.submit(f"{project.place}/try", paths="\n".join(new["files"]), **new)
    pull = await project.open(**new)
    pinged = sorted(project.pinged(pull))
    await project.say(pull, "sven", "/usher why")
    why, _, passed_over = project.said(pull)[-1].partition("Passed over")

    assert named(suggested) == pinged
    assert named(for_patch) == sorted(mailed)
    assert patience or sorted(mailed) == pinged  # a mailed patch names all at once
    assert sorted(re.findall(r'class="(?:good|accent)">.*\n.*?<b>(\w+)', page.html)) == pinged
    assert sorted(re.findall(r"- \*\*(\w+)", why)) == pinged
    assert re.findall(r"- \*\*(\w+)\*\* (.*)", passed_over) == [
        (r["login"], r["reason"]) for r in suggested["passed_over"]
    ]


@pytest.mark.parametrize("seed", range(10))
async def test_the_backtest_agrees_with_a_silent_pull_request_that_has_only_a_config(project, command, tmp_path, seed):
    draw, now = random.Random(seed), project.clock.now()
    project.configure(random_config(draw))
    check_out(project, tmp_path)
    new = random_pull(draw)
    last = Change(number=81, created_at=now, merged_at=now + timedelta(days=1), reviewers=["ada", "lin", "mei"], **new)
    write_history(tmp_path / "h.jsonl", [*plain_history(now), last])

    report = json.loads(command("backtest", "h.jsonl", "--checkout", ".", "--last", "1", "--json"))
    pull = await project.open(**new)
    await project.advance(days=21)

    asks = (await project.services.database.read(threads.load, project.repository.id, pull.number)).asks
    planned, asked = report["samples"][0]["suggested"], [ask for ask in asks if ask.kind == "suggested"]
    assert [each["person"] for each in planned] == [ask.login for ask in asked]
    hours = [(ask.asked_at - now) / timedelta(hours=1) for ask in asked]
    assert [each["after_hours"] for each in planned] == pytest.approx(hours, abs=0.1)
