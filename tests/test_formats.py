"""What the first release stored, as it stored it. Every later release must still open these: never edit them."""

from bot.github.payloads import decode_payload
from bot.offline.replay.player import Given, Player
from bot.offline.replay.recordings import read_recordings
from handlers import FEATURES

PAYLOAD = b"""{"action": "created", "installation": {"id": 1}, "issue": {"number": 3, "pull_request": {}},
"repository": {"id": 2, "full_name": "a/b", "private": false, "owner": {"id": 4, "login": "a", "type": "User"}},
"comment": {"id": 7, "user": {"id": 5, "login": "ada", "type": "User"}, "body": "Hi",
"created_at": "2030-03-04T12:00:00Z"}}"""

RECORDING = """{"event": "pull_request", "guid": "g", "files": ["a.py"], "checkout": {"CODEOWNERS": "* @ada"},
"organisation_config": "welcome: {message: Hello}", "collaborators": [{"id": 5, "login": "ada", "type": "User"}],
"writers": ["ada"], "head": "abc", "other_pulls": [1], "reviews": [],
"payload": {"action": "opened", "repository": {"id": 2, "full_name": "a/b"},
"pull_request": {"number": 3, "user": {"id": 6, "login": "tomas"}, "created_at": "2030-03-04T12:00:00Z"}}}"""


def test_a_stored_payload_opens_whole():
    payload = decode_payload(PAYLOAD)
    assert (payload.installation.id, payload.repository.owner.id, payload.thread.number) == (1, 4, 3)
    assert (payload.said.user.login, payload.said.body) == ("ada", "Hi")


async def test_a_recording_plays_with_all_its_facts(tmp_path):
    (tmp_path / "first.json").write_text(RECORDING)
    [played] = [each async for each in Player(FEATURES, Given()).play(read_recordings([tmp_path]))]
    [write] = played.writes
    assert "Hello" in write.request.body["body"]
    assert "cc @ada" in write.request.body["body"]
