"""Against real webhook payloads and a real history."""

import gzip
import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest

from bot.github.deliveries import Delivery
from bot.history.jsonl import read_history
from bot.offline.replay.player import Given, Player
from bot.offline.replay.recordings import read_recordings
from handlers import FEATURES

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
    files = [path for path in there[-1].files if path.startswith(folder)]
    (tmp_path / "opened.json").write_text(json.dumps({"payload": payload, "files": files}))
    [write] = map(json.loads, usher("replay", "opened.json", "--history", history, "--json").stdout.splitlines())
    reasons = dict(re.findall(r"- \*\*(\w+)\*\* (.*)", write["body"]["body"]))
    assert 1 <= len(reasons) <= 3
    assert reasons.keys() <= {reviewer for change in there[-60:] for reviewer in change.reviewers}
    assert all(f"`{folder}" in reason for reason in reasons.values())


def test_a_real_projects_deliveries_replay_with_at_most_one_unprompted_comment_a_pull_request(usher, tmp_path):
    deliveries = gzip.decompress((SHARED / "timelines/secp256k1.recording.jsonl.gz").read_bytes())
    (tmp_path / "recording.jsonl").write_bytes(deliveries)
    assert deliveries.count(b"\n") == 9632
    history = SHARED / "timelines/secp256k1.history.jsonl.gz"
    result = usher("replay", "recording.jsonl", "--history", history, "--json", timeout=600)
    assert result.returncode == 0, result.stderr[-2000:]
    writes = map(json.loads, result.stdout.splitlines())
    comments = Counter(w["path"] for w in writes if w["method"] == "POST" and w["path"].endswith("/comments"))
    assert len(comments) > 450
    assert set(comments.values()) == {1}
