from datetime import timedelta

import pytest

from bot.offline.github.model import Run
from bot.offline.github.webhooks import about_comment

pytestmark = pytest.mark.both_forms


@pytest.fixture
async def pull(world):
    world.configure("rerun: true")
    pull = await world.open()
    world.repository.runs = {
        "an older commit": [Run(1, 10, "failure")],
        pull.head: [
            Run(2, 10, "failure"),
            Run(3, 11, "cancelled"),
            Run(4, 11, "success"),
            Run(5, 12, "action_required"),
        ],
    }
    return pull


def rerun_ids(world):
    return [int(request.path.split("/")[-2]) for request in world.github.requests if "rerun" in request.path]


@pytest.mark.parametrize("phrase", ["rerun", "rerun ci", "re-run", "re-run ci", "run", "run ci"])
async def test_only_the_head_commits_latest_failures_are_rerun(world, pull, phrase):
    assert (await world.say(pull, "tomas", f"@tvm-bot {phrase}")).reactions == ["+1"]
    assert rerun_ids(world) == [2]


@pytest.mark.parametrize(("login", "text"), [("stranger", "/usher rerun"), ("ada", "/usher run slow tests")])
async def test_strangers_and_other_phrases_are_refused(world, pull, login, text):
    assert (await world.say(pull, login, text)).reactions == ["confused"]
    assert rerun_ids(world) == []


async def test_with_nothing_failed_it_says_so(world, pull):
    world.repository.runs.clear()
    await world.say(pull, "ada", "/usher rerun")
    assert "No finished GitHub Actions run of this pull request has failed" in world.said(pull)[-1]


@pytest.mark.app_only("a token does not tell its permissions")
async def test_the_missing_permission_is_named(world, pull):
    del world.repository.installation.permissions["actions"]
    await world.restart()
    await world.say(pull, "ada", "/usher rerun")
    assert "`actions: write`" in world.said(pull)[-1]


async def test_words_for_tvm_bot_are_left_to_it_while_rerun_is_off(world, pull):
    world.configure("")
    assert (await world.say(pull, "ada", "@tvm-bot rerun")).reactions == []
    assert len(world.said(pull)) == 1


@pytest.mark.parametrize("login", ["tomas", "ada"])
@pytest.mark.parametrize("started_by", ["push", "schedule", "another fork", "an earlier pull request", "an open one"])
async def test_runs_that_something_else_started_on_the_same_commit_are_left_alone(world, pull, login, started_by):
    run = Run(9, 10, "cancelled")
    world.repository.runs[pull.head] = [run]
    if started_by == "another fork":
        run.pull = world.new_pull(head=pull.head)
    elif started_by == "an earlier pull request":
        run.created_at = pull.created_at - timedelta(days=1)
    elif started_by == "an open one":
        pull.branch, run.pull = "release", world.new_pull(head=pull.head, branch="release")
    else:
        run.event = started_by
    assert (await world.say(pull, login, "/usher rerun")).reactions == ["confused"]
    assert rerun_ids(world) == []


async def test_a_branch_of_the_repository_itself_is_rerun_only_by_writers(world, pull):
    pull.branch = "release"
    await world.say(pull, "tomas", "/usher rerun")
    assert rerun_ids(world) == []
    await world.say(pull, "ada", "/usher rerun")
    assert rerun_ids(world) == [2]


async def test_an_author_reruns_five_times_and_a_writer_more(world, pull):
    for login in ["tomas"] * 7 + ["ada"]:
        world.repository.runs[pull.head][0].conclusion = "failure"
        await world.say(pull, login, "/usher rerun")
    assert len(rerun_ids(world)) == 5 + 1


@pytest.mark.app_only("it is about the server's inbox")
async def test_a_rerun_whose_reply_was_lost_is_not_repeated_even_if_it_fails_again(world, pull):
    world.fail_next("lost reply")
    command = world.github.add_comment(pull, pull.author, "/usher rerun")
    await world.send(about_comment(pull, command))
    await world.advance()
    world.repository.runs[pull.head][0].conclusion = "failure"
    await world.advance(minutes=5)
    assert (rerun_ids(world), command.reactions) == ([2], ["+1"])


async def test_a_deleted_command_and_one_in_a_list_rerun_nothing(world, pull):
    await world.say(pull, "ada", "Things to try:\n- /usher rerun")
    command = world.github.add_comment(pull, pull.author, "/usher rerun")
    world.github.delete_comment(command.id)
    await world.deliver(about_comment(pull, command))
    assert rerun_ids(world) == []
