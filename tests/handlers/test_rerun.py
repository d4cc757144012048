import pytest

from bot.github.offline.model import Run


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
    assert "No finished GitHub Actions run has failed" in world.said(pull)[-1]


async def test_the_missing_permission_is_named(world, pull):
    del world.repository.installation.permissions["actions"]
    await world.restart()
    await world.say(pull, "ada", "/usher rerun")
    assert "`actions: write`" in world.said(pull)[-1]


async def test_words_for_tvm_bot_are_left_to_it_while_rerun_is_off(world, pull):
    world.configure("")
    assert (await world.say(pull, "ada", "@tvm-bot rerun")).reactions == []
    assert len(world.said(pull)) == 1
