import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from bot.errors import BadInput
from bot.history.jsonl import write_history
from bot.offline.github.webhooks import about_pull
from bot.offline.replay.payloads import read_payload
from bot.offline.replay.player import Given, Player
from bot.offline.replay.recordings import read_recordings
from bot.text.mentions import handles_in
from handlers import FEATURES
from tests.world import DOCS, PARSER, plain_history

END = datetime(2020, 1, 22, tzinfo=UTC)
HISTORY = plain_history(END)
REPOSITORY = {"full_name": "acme/widgets"}


def pull_payload(action="opened", number=500, at=END, **details):
    times = {"created_at": at.isoformat(), "updated_at": at.isoformat()}
    pull = {"number": number, "title": "A change", "user": {"login": "tomas", "id": 1}} | times | details
    return {"action": action, "repository": REPOSITORY, "pull_request": pull}


def comment_payload(login, body, number=500, at=END):
    comment = {"id": 9, "user": {"login": login, "id": 1}, "body": body, "created_at": at.isoformat()}
    issue = pull_payload(number=number)["pull_request"] | {"pull_request": {}}
    return {"action": "created", "repository": REPOSITORY, "issue": issue, "comment": comment}


def save(folder, *entries, name="recording.jsonl"):
    (folder / name).write_text("\n".join(map(json.dumps, entries)))
    return folder / name


async def play(path, config=None, **given):
    checkout = config and (lambda changed: {".github/usher.yml": config})
    player = Player(FEATURES, Given(**{"history": HISTORY, "files": PARSER, "checkout": checkout} | given))
    played = [each async for each in player.play(read_recordings([path]))]
    assert [failure for each in played for failure in each.failures] == []
    return [write.request for each in played for write in (*each.by_timers, *each.writes)]


def test_the_command_shows_the_comment_as_a_person_reads_it_and_what_was_lacking(usher, tmp_path):
    write_history(tmp_path / "history.jsonl.gz", HISTORY)
    recording = save(tmp_path, pull_payload(title="Beep \x1b[31m"), name="opened.json")
    result = usher("replay", recording, "--history", "history.jsonl.gz", "--files", "docs/intro.md, docs/faq.md")
    assert result.returncode == 0
    assert "│ cc @mei" in result.stdout
    assert "`docs/" in result.stdout
    assert not any(part in result.stdout for part in ("<!--", "<details>", "\x1b"))
    assert "lacked the repository's config" in result.stderr


def test_json_gives_each_write_and_the_checkout_gives_config_and_owners(usher, tmp_path):
    (tmp_path / ".github").mkdir()
    (tmp_path / ".github/usher.yml").write_text("\ufeffreviewers:\r\n  notify: request\r\n")
    (tmp_path / "CODEOWNERS").write_text("*.py @Noor")
    entry = {"event": "pull_request", "payload": pull_payload(), "files": PARSER}
    result = usher("replay", save(tmp_path, entry), "--checkout", ".", "--json")
    comment, request = map(json.loads, result.stdout.splitlines())
    assert (comment["method"], comment["path"]) == ("POST", "/repos/acme/widgets/issues/500/comments")
    assert (comment["number"], request["number"]) == (500, 500)
    assert [login.lower() for login in request["body"]["reviewers"]] == ["noor"]


def test_a_bad_recording_is_refused_in_one_line_before_anything_is_played(usher, tmp_path):
    result = usher("replay", save(tmp_path, pull_payload(), pull_payload(number="seven")))
    assert (result.returncode, result.stdout) == (2, "")
    [line] = result.stderr.splitlines()
    assert "recording.jsonl, line 2" in line
    assert "pull_request.number" in line


@pytest.mark.parametrize(
    "form",
    [
        lambda payload: json.dumps(payload, indent=2),
        lambda payload: "\ufeff" + json.dumps([payload], indent=2).replace("\n", "\r\n"),
        lambda payload: json.dumps({"event": "pull_request", "payload": payload}),
        lambda payload: json.dumps({"id": 1, "guid": "g", "event": "pull_request", "request": {"payload": payload}}),
    ],
)
async def test_every_form_of_recording_plays(tmp_path, form):
    (tmp_path / "one.json").write_text(form(pull_payload()))
    [write] = await play(tmp_path)
    assert "@ada" in write.body["body"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no deliveries"),
        ("{", "line 1"),
        ('[\n  {"zen": 1}\n]', "name the file .json"),
        ("3", "expected a JSON object"),
        ('{"something": 1}', "--event"),
        ('{"guid": "g", "event": "ping"}', "no payload"),
        ('{"event": "pull_request", "payload": {}}', "needs `pull_request`"),
        ('{"payload": {"zen": 1}, "files": "a"}', "files"),
        ('{"payload": {"zen": 1}, "file": ["a"]}', "did you mean 'files'"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
async def test_what_is_wrong_with_a_recording_is_named(tmp_path, text, cause):
    (tmp_path / "bad.jsonl").write_text(text)
    with pytest.raises(BadInput, match=cause):
        await play(tmp_path / "bad.jsonl")


async def test_each_delivery_knows_only_what_was_merged_before_it(tmp_path):
    late, early = pull_payload(), pull_payload(number=501, at=END - timedelta(days=365))
    first, second = await play(save(tmp_path, late, early))
    assert "cc @" in first.body["body"]
    assert "cc @" not in second.body["body"]


async def test_an_opt_out_carries_through_a_recording_even_where_ids_were_not_edited(tmp_path):
    entries = pull_payload(), comment_payload("Ada", "/usher optout"), pull_payload(number=501)
    _, _, reaction, comment = await play(save(tmp_path, *entries))
    assert reaction.path.endswith("/issues/comments/9/reactions")
    assert "@lin" in comment.body["body"]
    assert "@ada" not in comment.body["body"].lower()


async def test_a_name_from_git_is_never_mentioned_and_a_subscriber_in_the_config_is(tmp_path):
    by_name = [replace(change, reviewers=["Ada Lovelace"]) for change in HISTORY]
    [write] = await play(save(tmp_path, pull_payload(title="[a]")), "topics: {teams: {a: kim}}", history=by_name)
    assert handles_in(write.body["body"]) == ["kim"]


async def test_copied_comments_that_share_an_id_each_run_once(tmp_path):
    first, second = comment_payload("ada", "/usher why"), comment_payload("ada", "/usher help")
    writes = await play(save(tmp_path, pull_payload(), first, second, second))
    assert sum(write.path.endswith("/reactions") for write in writes) == 2


async def test_a_reminder_fires_when_a_later_delivery_passes_its_time(tmp_path):
    later = pull_payload(number=501, at=END + timedelta(days=7, hours=12))
    _, _, reminder, _ = await play(save(tmp_path, pull_payload(), later), "reminders:")
    assert "waiting for your review" in reminder.body["body"]


def test_each_write_shows_its_own_pull_request_and_time(usher, tmp_path):
    write_history(tmp_path / "h.jsonl", HISTORY)
    recording = save(tmp_path, pull_payload(), pull_payload(number=501, at=END + timedelta(days=8)))
    words = "replay", recording, "--history", "h.jsonl", "--files", PARSER[0]

    headings = [line for line in usher(*words).stdout.splitlines() if line.startswith("── ")]
    times = [json.loads(line)["at"] for line in usher(*words, "--json").stdout.splitlines()]

    assert headings == [
        "── pull_request.opened acme/widgets#500: A change (2020-01-22 00:00 UTC)",
        "── timer acme/widgets#500: A change (2020-01-23 00:00 UTC)",
        "── pull_request.opened acme/widgets#501: A change (2020-01-30 00:00 UTC)",
    ]
    assert times == [f"2020-01-{day}T00:00:00Z" for day in (22, 23, 30)]


@pytest.mark.parametrize(("login", "merges"), [("lin", True), ("stranger", False)])
async def test_reviews_and_statuses_in_a_recording_decide_a_merge(tmp_path, login, merges):
    opened = pull_payload(head={"sha": "a" * 40})
    review = opened | {"action": "submitted", "review": {"user": {"login": "ada"}, "state": "approved"}}
    status = {"repository": REPOSITORY, "sha": "a" * 40, "state": "success", "context": "ci"}
    writes = await play(
        save(tmp_path, opened, review, status, comment_payload(login, "/usher merge")), "merge: {required: ci}"
    )
    assert [write.body["sha"] for write in writes if write.method == "PUT"] == ["a" * 40] * merges


async def test_what_the_server_recorded_replays_to_the_same_writes_with_no_flags(world, tmp_path):
    (folder := tmp_path / "recorded").mkdir()
    await world.start(record_to=folder)
    world.configure("reviewers: {never: lin}")
    pull = await world.open("newcomer", body="cc @kenji")
    await world.say(pull, "mei", "/usher away 1w")
    await world.open(files=DOCS)
    live = [request for request in world.github.requests if request.is_write]
    assert len(live) == 4
    assert [each[:3] for each in await play(folder, history=None, files=None)] == [each[:3] for each in live]


async def test_to_signs_each_payload_and_sends_it_to_a_server(world, usher, tmp_path):
    pull = world.new_pull()
    recording = save(tmp_path, about_pull(pull, "opened").payload)
    for secret, status in [("wrong", 2), (world.environment.gh_secret, 0)]:
        result = await asyncio.to_thread(usher, "replay", recording, "--to", world.address, env={"GH_SECRET": secret})
        assert result.returncode == status
    await world.advance(seconds=1)
    assert len(world.said(pull)) == 1


KEYS = "action repository pull_request issue comment review number user login id full_name state sha payload event"


@given(
    st.recursive(
        st.sampled_from([None, 1, -1, "a/b", "opened", "pull_request", "2020-01-01T00:00:00"]),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
    )
)
def test_any_json_is_a_recording_or_is_refused_by_name(tmp_path_factory, content):
    path = save(tmp_path_factory.getbasetemp(), content)
    try:
        assert all(read_payload(recorded) for recorded in read_recordings([path]))
    except BadInput as error:
        assert str(error).startswith(str(path))
