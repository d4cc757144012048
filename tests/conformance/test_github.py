"""Against real webhook payloads and a real history."""

import asyncio
import gzip
import json
import os
import re
import shutil
import subprocess
import sys
from ast import literal_eval
from collections import Counter, defaultdict
from datetime import timedelta
from pathlib import Path
from statistics import fmean

import pytest

from bot.action.inputs import WORKFLOW_PATH
from bot.github.deliveries import Delivery
from bot.history.jsonl import read_history
from bot.offline.github.api import PERSONAL_TOKEN
from bot.offline.replay.payloads import read_payload
from bot.offline.replay.player import Given, Player
from bot.offline.replay.recordings import read_recordings
from bot.offline.replay.state_builder import StateBuilder
from bot.records.queue import HEADINGS
from handlers import FEATURES
from tests.action_world import ActionWorld
from tests.handlers.test_queue import listed
from tests.web.visiting import PASSWORD, Watched
from tests.world import mentioned

pytestmark = pytest.mark.trained

SHARED = Path(os.environ["SHARED"])
PAYLOADS = sorted(SHARED.glob("webhooks/*/*.json"))


@pytest.mark.parametrize("path", PAYLOADS, ids=lambda path: f"{path.parent.name}/{path.name}")
async def test_each_payload_is_recognised_accepted_by_the_server_and_replayed(world, path):
    [recorded] = read_recordings([path])
    assert recorded.entry.event == path.parent.name
    assert await world.send(Delivery(recorded.entry.event, recorded.entry.payload)) == 202
    [played] = [each async for each in Player(FEATURES, Given()).play([recorded])]
    assert played.failures == []
    if path.parent.name == "pull_request" and path.name.startswith("opened"):
        assert len(played.writes) == 1


def test_the_whole_folder_replays_in_one_run(usher):
    result = usher("replay", SHARED / "webhooks")
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("── ") == len(PAYLOADS) > 100


@pytest.mark.parametrize("folder", ["src/relay/", "docs/"])
def test_a_real_pull_request_gets_recent_reviewers_of_its_code(usher, tmp_path, folder):
    history = SHARED / "histories/tvm.jsonl.gz"
    known = [change for change in read_history(history) if f"{change.merged_at:%Y-%m-%d}" < "2020-01-22"]
    there = [change for change in known if any(path.startswith(folder) for path in change.files)]
    payload = json.loads((SHARED / "webhooks/pull_request/opened.payload.json").read_text())
    payload["pull_request"] |= {"number": 99_999, "created_at": "2020-01-22T00:00:00Z", "title": "A change"}
    payload["pull_request"] |= {"requested_reviewers": [], "assignees": []}  # or Usher would wait for them
    files = [path for path in there[-1].files if path.startswith(folder)]
    (tmp_path / "opened.json").write_text(json.dumps({"payload": payload, "files": files}))
    [write] = map(json.loads, usher("replay", "opened.json", "--history", history, "--json").stdout.splitlines())
    reasons = dict(re.findall(r"- \*\*(\w+)\*\* (.*)", write["body"]["body"]))
    assert 1 <= len(reasons) <= 3
    assert reasons.keys() <= {reviewer for change in there[-60:] for reviewer in change.reviewers}
    assert all(f"`{folder}" in reason for reason in reasons.values())


async def test_a_real_projects_deliveries_replay_with_one_unprompted_comment_and_few_pings(tmp_path):
    deliveries = gzip.decompress((SHARED / "timelines/secp256k1.recording.jsonl.gz").read_bytes())
    (tmp_path / "recording.jsonl").write_bytes(deliveries)
    assert deliveries.count(b"\n") == 9632
    player = Player(FEATURES, Given(history=read_history(SHARED / "timelines/secp256k1.history.jsonl.gz")))
    comments, pinged, shown = Counter(), defaultdict(list), defaultdict(list)
    async for played in player.play(read_recordings([tmp_path / "recording.jsonl"])):
        assert played.failures == []
        for pull, request in (*played.by_timers, *played.writes):
            if "/comments" in request.path:
                comments[pull] += request.method == "POST"
                pinged[pull] += [login for login in mentioned(request.body["body"]) if login not in shown[pull]]
                shown[pull] = mentioned(request.body["body"])
    print(f"{fmean(map(len, pinged.values())):.2f} pings on each of {len(comments)} pull requests")
    assert len(comments) > 450 and set(comments.values()) == {1}
    assert fmean(map(len, pinged.values())) <= 1.8
    assert all(len(logins) == len(set(logins)) for logins in pinged.values())


async def test_sweeps_alone_greet_the_same_pull_requests_as_the_server(tmp_path):
    """A sweep follows each delivery that can lead to a greeting, and each twentieth besides."""
    (file := tmp_path / "all.jsonl").write_bytes(
        gzip.decompress((SHARED / "timelines/secp256k1.recording.jsonl.gz").read_bytes())
    )
    recordings, world = read_recordings([file]), ActionWorld(tmp_path)
    served = {
        write.pull.number
        async for played in Player(FEATURES, Given()).play(recordings)
        for write in played.writes
        if "/comments" in write.request.path
    }
    builder, world.loses_cache = StateBuilder(world.github), 0.02
    for place, recorded in enumerate(recordings):
        parsed = read_payload(recorded)
        world.clock.moment = max(parsed.moment, world.clock.now()) if place else parsed.moment
        _, pull = builder.apply(recorded.entry, parsed)
        world.repository = pull.repository
        pull.repository.added_at.setdefault(WORKFLOW_PATH, pull.created_at)
        pull.repository.collaborators = dict.fromkeys(map(builder.user, recorded.entry.collaborators), "write")
        if parsed.action in ("opened", "ready_for_review", "reopened") or place % 20 == 0:
            await world.run()
            world.github.requests.clear()
    comments = {pull.number: len(world.said(pull)) for pull in world.repository.pulls.values() if world.said(pull)}
    print(f"{len(comments)} pull requests greeted by sweeps")
    assert comments == dict.fromkeys(served, 1) and len(served) > 450


def test_the_stage_labels_of_a_real_projects_stalls_are_mostly_right(usher, tmp_path):
    (tmp_path / "stalls.jsonl").write_bytes(
        gzip.decompress((SHARED / "timelines/secp256k1.stalls.jsonl.gz").read_bytes())
    )
    (tmp_path / ".github").mkdir()
    (tmp_path / ".github/usher.yml").write_text("stages: on")
    history = SHARED / "timelines/secp256k1.history.jsonl.gz"
    result = usher("replay", "stalls.jsonl", "--history", history, "--checkout", ".", "--json", timeout=600)
    (tmp_path / "writes.jsonl").write_text(result.stdout)
    scorer = [sys.executable, "-B", SHARED / "yardstick/turns.py", SHARED / "timelines/secp256k1.turns.json"]
    figures = literal_eval(subprocess.check_output([*scorer, tmp_path / "writes.jsonl"], text=True))
    print(figures)
    assert figures["right"] >= 0.9


async def test_the_queue_of_a_real_projects_stalls_agrees_with_the_stage_labels_everywhere(
    tmp_path, usher, migrated_file
):
    """The replay leaves the labels. A server and a command that saw none of it then read the queue."""
    (file := tmp_path / "stalls.jsonl").write_bytes(
        gzip.decompress((SHARED / "timelines/secp256k1.stalls.jsonl.gz").read_bytes())
    )
    history = read_history(SHARED / "timelines/secp256k1.history.jsonl.gz")
    player = Player(FEATURES, Given(history=history, checkout=lambda paths: {".github/usher.yml": "stages: on"}))
    pulls = {played.pull async for played in player.play(read_recordings([file])) if played.pull}
    stages = {"waiting-on-review": "reviewers", "waiting-on-author": "author", "ready-to-merge": "merge"}
    labelled = {pull.number: stages[name] for pull in pulls for name in pull.labels if name in stages}
    assert len(labelled) >= 145

    world = Watched(f"sqlite:///{shutil.copy(migrated_file, tmp_path / 'usher.db')}")
    world.github, world.clock, world.repository = player._github, player._clock, next(iter(pulls)).repository
    world.clock.moment, github = max(pull.updated_at for pull in pulls) + timedelta(days=4), world.github
    github.add_history(world.repository, [change for change in history if change.number not in world.repository.pulls])
    board = world.new_pull(is_issue=True, number=99_999)
    world.repository.installation.permissions["issues"] = "write"
    world.configure(f"stages: on\nboard: {{issue: {board.number}}}")
    await world.restart(usher_password=PASSWORD)

    async def from_the_command():
        env = {"GH_API_URL": world.environment.gh_api_url, "GH_TOKEN": PERSONAL_TOKEN}
        done = await asyncio.to_thread(usher, "queue", world.repository.full_name, "--json", env=env)
        return {row["number"]: row for row in json.loads(done.stdout)}

    def turns_in(groups):
        turn_of = {heading: group.replace("nobody", "reviewers") for group, heading in HEADINGS.items()}
        return {number: turn_of[heading] for heading, numbers in groups.items() for number in numbers}

    await world.install()
    await world.keep_up()
    await world.advance(minutes=59)
    rows, page = await from_the_command(), (await world.visit(f"{world.place}/queue")).html
    cards = re.findall(r"(?s)<h2>(.*?)</h2>(.*?)</section>", page)
    shown = {
        "command": {number: row["turn"] for number, row in rows.items()},
        "board": turns_in(listed(world.said(board)[0])),
        "dashboard": turns_in({heading: map(int, re.findall(r"/pull/(\d+)", card)) for heading, card in cards}),
        "replies": {},
    }
    for login in sorted({login for row in rows.values() for login in row["people"]}):
        await world.say(
            issue := world.new_pull(is_issue=True, number=100_000 + len(github.comments)), login, "/usher queue"
        )
        shown["replies"] |= turns_in(listed(world.said(issue)[0]))
    held = {number for number, row in rows.items() if row["people"]}
    assert len(shown["replies"]) > 0.9 * len(held)
    for place, turns in shown.items():
        wanted = labelled.keys() & turns.keys() if place == "replies" else labelled
        assert {number: turns.get(number) for number in wanted} == {number: labelled[number] for number in wanted}, (
            place
        )

    world.configure("")
    agreeing = sum(labelled.get(number) == row["turn"] for number, row in (await from_the_command()).items())
    print(f"{len(labelled)} labelled; with `stages` off, the command agrees on {agreeing}")
    await world.stop()
    assert agreeing >= 0.95 * len(labelled)
