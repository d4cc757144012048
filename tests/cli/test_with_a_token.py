"""`usher queue`, and `--github` on other commands."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest

from bot.offline.github.api import PERSONAL_TOKEN
from bot.offline.github.model import Check, Review
from tests.history.clones import Repository, git
from tests.world import DOCS, plain_history


@pytest.fixture
def clone(tmp_path):
    path = Repository(tmp_path / "clone").commit("Start", ["src/parser/lexer.py"]).write(checkout=True)
    git(path, "remote", "add", "origin", "git@github.com:someone/lantern.git")
    git(path, "remote", "add", "upstream", "https://github.com/made-up/lantern")
    return path


def asked(world, name):
    return sum(request.path == name for request in world.github.requests)


async def test_the_queue_needs_no_installation_and_goes_by_what_github_shows(bare_world, with_a_token, clone):
    world, ada = bare_world, bare_world.github.user("ada")
    days_ago = [datetime.now(UTC) - timedelta(days=days) for days in (9, 5, 30, 3, 2)]
    requested, cced, nobody, approved, conflicting = (world.new_pull(created_at=at) for at in days_ago)
    requested.request(ada, days_ago[0])
    cced.body, nobody.title = "cc @lin @stranger", "Clear the screen \x1b[2J"
    approved.add_review(Review(ada, "APPROVED", approved.head, days_ago[3]))
    conflicting.conflicts = True

    rows = json.loads((await with_a_token("queue", "--json", cwd=clone)).stdout)
    assert [(row["number"], row["turn"], row["people"]) for row in rows] == [
        (nobody.number, "reviewers", []),
        (requested.number, "reviewers", ["ada"]),
        (cced.number, "reviewers", ["lin"]),
        (approved.number, "merge", ["ada"]),
        (conflicting.number, "author", ["tomas"]),
    ]
    assert "\x1b" not in (await with_a_token("queue", "https://github.com/made-up/lantern/pulls")).stdout
    assert (await with_a_token("queue", "made-up/lantern", "--for", "@LIN")).stdout.splitlines() == [
        "Waiting for reviewers (1)",
        f"  #{cced.number}      5 days  A change  [lin]",
    ]
    assert not any(request.is_write for request in world.github.requests)


async def test_it_reads_whom_the_app_has_asked_from_its_comment(world, with_a_token):
    asked_one, claimed = await world.open(files=DOCS), await world.open()
    await world.say(claimed, "noor", "/usher claim")
    rows = json.loads((await with_a_token("queue", "made-up/lantern", "--json")).stdout)
    assert {row["number"]: row["people"] for row in rows} == {asked_one.number: ["mei"], claimed.number: ["noor"]}


async def test_2000_open_pull_requests_take_at_most_45_requests(bare_world, with_a_token):
    for place in range(2000):
        bare_world.new_pull().is_merge_tested = place < 1900
    assert len(json.loads((await with_a_token("queue", "made-up/lantern", "--json")).stdout)) == 2000
    assert asked(bare_world, "Conflicts") == 1 and len(bare_world.github.requests) <= 45


async def test_a_page_that_github_gives_up_on_is_read_in_smaller_ones(bare_world, with_a_token):
    for _ in range(60):
        bare_world.new_pull()
    bare_world.github.fault_for = lambda r: "502" if r.path == "Queue" and r.body["variables"]["size"] > 20 else None
    assert len(json.loads((await with_a_token("queue", "made-up/lantern", "--json")).stdout)) == 60


@pytest.mark.parametrize(
    ("words", "env", "cause"),
    [
        (["queue"], {}, "give the repository as OWNER/NAME"),
        (["queue", "lantern"], {}, "no such user or organisation"),
        (["queue", "made-up/a b"], {}, "expected a repository as OWNER/NAME"),
        (["queue", "made-up", "--json", "--format", "slack"], {}, "only one of"),
        (["queue", "made-up/nothing"], {}, "no such repository"),
        (["queue", "made-up/lantern"], {"GH_TOKEN": "ghp_wrong"}, "401"),
        (["backtest", "--github", "made-up/lantern"], {"GH_TOKEN": "", "PATH": ""}, "`gh auth login`"),
        (["backtest", "--github", "made-up/lantern", "--repo", "a/b"], {}, "only one source"),
    ],
)
async def test_bad_input_is_one_line(with_a_token, words, env, cause):
    done = await with_a_token(*words, **env)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and cause in done.stderr


async def test_history_is_read_once_and_then_only_what_is_new(bare_world, with_a_token, clone):
    world = bare_world
    world.github.add_history(past := world.github.add_repository("made-up/past"), plain_history(datetime.now(UTC)))
    first = await with_a_token("backtest", "--github", "made-up/past", "--json")
    assert json.loads(first.stdout)["changes"] == 80 and "made-up/past: 80 merged pull requests read" in first.stderr
    world.new_pull(repository=past, created_at=datetime.now(UTC)).merge(world.github.user("ada"), datetime.now(UTC))
    world.github.requests.clear()
    second = await with_a_token("backtest", "--github", "made-up/past")
    assert " of 81," in second.stdout and "--github" not in second.stdout
    assert len(world.github.requests) == 1


async def test_a_read_that_fails_halfway_goes_on_from_there(bare_world, with_a_token):
    bare_world.github.fault_for = lambda r: "403" if r.path == "Merged" and r.body["variables"]["after"] else None
    assert (await with_a_token("backtest", "--github", "made-up/lantern")).returncode == 2
    bare_world.github.fault_for = lambda request: None
    bare_world.github.requests.clear()
    assert " of 80," in (await with_a_token("backtest", "--github", "made-up/lantern")).stdout
    assert bare_world.github.requests[0].body["variables"]["after"] == "50"


async def test_suggest_takes_the_clones_repository_the_token_of_gh_and_a_path_after_the_option(
    with_a_token, clone, tmp_path
):
    (gh := tmp_path / "bin/gh").parent.mkdir()
    gh.write_text(f'#!/bin/sh\n[ "$1 $2" = "auth token" ] && echo {PERSONAL_TOKEN}')
    gh.chmod(0o755)
    env = {"GH_TOKEN": "", "PATH": f"{gh.parent}:{os.environ['PATH']}"}
    (clone / "docs").mkdir()
    (clone / "docs/intro.md").touch()
    for words, expected in (
        (["--github", "src/parser/lexer.py"], "ada"),
        (["--github", "docs/intro.md"], "mei"),
        (["--github"], "mei"),
    ):
        done = await with_a_token("suggest", *words, cwd=clone, **env)
        assert done.stdout.split()[0] == expected and PERSONAL_TOKEN not in done.stderr


async def test_the_report_counts_the_pull_requests_that_still_wait(bare_world, with_a_token, tmp_path):
    world, now = bare_world, datetime.now(UTC)
    world.github.add_history(past := world.github.add_repository("made-up/past"), plain_history(now))
    world.new_pull("newcomer", repository=past, created_at=now - timedelta(days=9))
    done = await with_a_token("backtest", "--github", "made-up/past", "--json", "--html", "report.html")
    [newcomers] = filter(None, (month["first_timers"] for month in json.loads(done.stdout)["waiting"]["months"]))
    assert (newcomers["still_waiting"], round(newcomers["median"]["hours"])) == (1, 9 * 24)
    assert "≥ 9 days" in (tmp_path / "report.html").read_text()


async def test_the_queue_lists_what_each_still_needs(bare_world, with_a_token):
    world, now = bare_world, datetime.now(UTC)
    world.repository.files["OWNERS"] = "approvers: [noor]\nreviewers: [ada]"
    failing, reviewed = world.new_pull(), world.new_pull()
    dependent = world.new_pull(body=f"Depends on #{failing.number}")
    world.github.add_check(world.repository, failing.head, Check("tests", "FAILURE"))
    reviewed.add_review(Review(world.github.user("ada"), "APPROVED", reviewed.head, now))

    rows = {row["number"]: row for row in json.loads((await with_a_token("queue", "made-up/lantern", "--json")).stdout)}
    firsts = [(rows[pull.number]["turn"], rows[pull.number]["blockers"][0]) for pull in (failing, reviewed, dependent)]
    assert [(turn, blocker["kind"], blocker["people"], blocker["reason"]) for turn, blocker in firsts] == [
        ("author", "failing_checks", ["tomas"], "the check tests to pass"),
        ("reviewers", "approvals", [], "the approval of an owner of src/parser/lexer.py"),
        ("nobody", "dependency", [], f"#{failing.number}, which it depends on"),
    ]
    assert rows[failing.number]["repository"] == "made-up/lantern"
    assert "Waiting for something else (1)" in (await with_a_token("queue", "made-up/lantern")).stdout
