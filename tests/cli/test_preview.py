"""`usher preview`."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from bot.github import queries
from bot.github.token import ReadOnlyClient
from bot.offline.github.model import Check, Review
from bot.offline.github.webhooks import about_pull
from bot.preview.remote import PreviewRemote
from bot.preview.run import preview
from handlers import FEATURES
from tests.action_world import ActionWorld, writes
from tests.history.clones import Repository, git
from tests.world import DOCS, PARSER, plain_history

SETTINGS = (
    "stages: on",
    "reminders: on",
    "welcome: {audience: outsiders}",
    "labels: {paths: {/docs/: net, /src/: core}}",
    "topics: {teams: {net: [noor]}}",
    "ignore: {title_words: [rfc]}",
)
REVIEWERS = (
    "{}",
    "{assign: true}",
    "{notify: request, min: 2}",
    "{never: [ada], always: {/src/: [kenji]}}",
    "{pools: {'*': [lin, ines]}, patience_hours: 0}",
    "{require_labels: [accepted]}",
    "{newcomer_pulls: 1}",
)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def client_of(world):
    token = world.github.token_for(world.repository, "mei", issues="write", pull_requests="write")
    return ReadOnlyClient(world.github, "http://127.0.0.1", world.clock, token)


async def previewed(world, pull, checkout=None):
    client = client_of(world)
    return await preview(PreviewRemote(client, "made-up/lantern", checkout), client, pull.number, FEATURES)


def made_up_pull(world, chance):
    settings = [each for each in SETTINGS if chance.random() < 0.5]
    world.configure("\n".join([*settings, f"reviewers: {chance.choice(REVIEWERS)}"]))
    if chance.random() < 0.3:
        world.repository.files["CODEOWNERS"] = "/src/ @noor"
    world.github.user("lin").busy = chance.random() < 0.2
    author = chance.choice(["tomas", "newbie", "newbie", "kenji", "renovate"])
    if chance.random() < 0.3:
        world.new_pull(author)
    pull = world.new_pull(
        author,
        files=chance.choice([PARSER, DOCS, PARSER + DOCS]),
        title=chance.choice(["A change", "A change", "[net] A change", "WIP: A change", "RFC A change"]),
        body=chance.choice(["", "", "cc @lin", "r? noor", "r? @ghost", "As @ada said", "Depends on #81"]),
        labels=chance.choice([[], [], ["blocked"], ["accepted"], ["net"]]),
        draft=chance.random() < 0.1,
        conflicts=chance.random() < 0.1,
    )
    if chance.random() < 0.2:
        world.github.add_check(world.repository, pull.head, Check("tests", "FAILURE"))
    if chance.random() < 0.2:
        state = chance.choice(["APPROVED", "CHANGES_REQUESTED"])
        pull.add_review(Review(world.github.user("ines"), state, pull.head, world.clock.now()))
    return pull


@pytest.mark.parametrize("seed", range(60))
async def test_it_gives_the_writes_that_the_app_then_makes_and_sends_none(world, seed):
    await world.advance(minutes=10)
    pull = made_up_pull(world, random.Random(seed))
    world.github.requests.clear()
    found = await previewed(world, pull)
    assert writes(world.github.requests) == []
    await world.deliver(about_pull(pull, "opened"))
    made = [(each.method, each.path, each.body) for each in writes(world.github.requests)]
    assert [(each.method, each.path, each.body) for each in found.writes] == made


async def test_the_client_itself_refuses_every_write(bare_world):
    client = client_of(bare_world)
    for method in ("POST", "PATCH", "PUT", "DELETE"):
        with pytest.raises(PermissionError):
            await client.send(method, "/repos/made-up/lantern/issues/1/comments", {"body": "x"})
    with pytest.raises(PermissionError):
        await client.query(dict, queries.ENQUEUE, id="1:1", sha="0")
    assert bare_world.github.requests == []


@pytest.mark.both_forms
async def test_beside_either_form_it_repeats_nothing_and_foresees_the_next_ask(world):
    world.configure("stages: on")
    pull = await world.open()
    await world.say(pull, "stranger", "/usher help")
    found = await previewed(world, pull)
    assert (found.writes, found.asked_now, [each.login for each in found.asked_later]) == ([], [], ["lin"])
    assert any("App's database" in each for each in found.lacked) != isinstance(world, ActionWorld)
    await world.advance(seconds=(found.asked_later[0].at - world.clock.now()).total_seconds() + 120)
    assert world.pinged(pull) == ["ada", "lin"]


@pytest.mark.parametrize("notify", ["none", "request"])
async def test_beside_the_app_it_knows_who_was_suggested_without_a_mention(world, notify):
    world.configure(f"reviewers: {{notify: {notify}}}")
    found = await previewed(world, await world.open())
    assert (found.writes, found.asked_now) == ([], [])


async def test_it_gives_no_reason_to_ask_nobody_when_it_asks_someone(world):
    found = await previewed(world, world.new_pull())
    assert found.asked_now and not found.why_nobody


async def test_it_names_nobody_where_usher_does_nothing(world):
    world.configure("ignore: {labels: [mine]}")
    found = await previewed(world, world.new_pull(labels=["mine"]))
    assert (found.asked_later, found.blockers, found.why_nobody) == ([], [], "the config's `ignore` covers it")


async def test_it_heeds_the_opt_outs_that_the_action_keeps(tmp_path):
    await (world := ActionWorld(tmp_path)).start()
    await world.say(await world.open(files=DOCS), "ada", "/usher optout")
    found = await previewed(world, world.new_pull())
    assert [each.login for each in found.asked_now] == ["lin"] and found.passed_over[0].reason == "has opted out"


@pytest.mark.parametrize("author", ["tomas", "newbie"])
async def test_with_a_warm_cache_it_takes_at_most_three_requests_and_sees_a_new_merge(bare_world, author):
    world = bare_world
    world.repository.files["CODEOWNERS"] = "/src/ @noor"
    world.clock.moment += timedelta(hours=1)
    await previewed(world, pull := world.new_pull(author))
    world.clock.moment += timedelta(hours=1)
    world.github.requests.clear()
    await previewed(world, pull)
    assert len(world.github.requests) <= 3
    world.new_pull().merge(world.github.user("ada"), world.clock.now())
    await previewed(world, pull)
    assert sum(each.path == "Merged" for each in world.github.requests) == 1


async def test_with_no_cache_it_answers_from_the_newest_merges_within_seconds(bare_world, capsys):
    world, start = bare_world, bare_world.clock.now()
    world.github.seconds_a_merge = 0.3
    found = await previewed(world, world.new_pull())
    assert world.clock.now() - start < timedelta(seconds=15) and found.asked_now[0].login == "ada"
    assert "merged pull requests read" in capsys.readouterr().err and "merges before the newest 30" in found.lacked


@pytest.fixture
def project(bare_world):
    """One whose history ends today, since the command goes by the real clock."""
    repository = bare_world.github.add_repository("made-up/kite")
    bare_world.github.add_history(repository, plain_history(now := datetime.now(UTC)))
    return bare_world.new_pull(repository=repository, created_at=now, labels=["blocked"])


@pytest.fixture
def clone(tmp_path):
    path = Repository(tmp_path / "clone").commit("Start", PARSER).write(checkout=True)
    git(path, "remote", "add", "origin", "git@github.com:tomas/kite.git")
    git(path, "remote", "add", "upstream", "https://github.com/made-up/kite")
    git(path, "checkout", "-b", "patch-1")
    return path


@pytest.mark.parametrize(
    "words", [[], ["81"], ["#81"], ["made-up/kite#81"], ["https://github.com/made-up/kite/pull/81/files#diff-12"]]
)
async def test_the_command_finds_the_pull_request_and_prints_the_blockers(
    bare_world, with_a_token, project, clone, words
):
    token = bare_world.github.token_for(project.repository, "tomas", issues="read")  # who has no write access
    done = await with_a_token("preview", *words, cwd=clone, GH_TOKEN=token)
    assert done.stdout.startswith("made-up/kite#81: A change\n\nIt is nobody's turn")
    assert "the label blocked to be taken off" in done.stdout and "ada  after the wait" in done.stdout
    assert "│ Thanks for contributing to kite!" in done.stdout
    assert "Nothing was written. Not known here: who has write access" in done.stderr


async def test_a_checkout_tries_a_config_and_owner_files_before_they_are_committed(with_a_token, project, clone):
    (clone / ".github").mkdir()
    (config := clone / ".github/usher.yml").write_text("reviewers: {wait_labels: [later]}\nstages: on")
    (clone / "OWNERS").write_text("required_reviewers: [kenji]")
    found = json.loads((await with_a_token("preview", "--checkout", ".", "--json", cwd=clone)).stdout)
    assert [[each["login"] for each in found[key]] for key in ("asked_now", "told")] == [["ada"], ["kenji"]]
    assert found["writes"][-1]["body"] == {"labels": ["waiting-on-review"]}
    config.write_text("stagse: on")
    done = await with_a_token("preview", "--checkout", ".", cwd=clone)
    assert done.returncode == 2 and "did you mean `stages`" in done.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["999"], "made-up/kite#999: no such pull request"),
        (["82"], "that is an issue"),
        (["made-up/nothing#1"], "no such repository"),
        (["soon"], "expected a pull request"),
        (["https://gitlab.example/made-up/kite/pull/81"], "that is on gitlab.example"),
        ([], "has no open pull request"),
    ],
)
async def test_bad_input_is_one_line(bare_world, with_a_token, project, clone, words, cause):
    project.closed = True
    bare_world.new_pull(repository=project.repository, is_issue=True)
    done = await with_a_token("preview", *words, cwd=clone)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and cause in done.stderr
