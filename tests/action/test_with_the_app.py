"""Moving from the Action to the App, and running both."""

import asyncio

import pytest

from bot.offline.github.webhooks import about_comment, about_pull
from tests.action_world import ActionWorld
from tests.world import DOCS, mentioned


@pytest.fixture
def form():
    return "app"


@pytest.fixture
async def action(bare_world, tmp_path):
    world = ActionWorld(tmp_path)
    world.clock, world.github, world.repository = bare_world.clock, bare_world.github, bare_world.repository
    world.transport = world.github
    await world.start()
    await world.install()
    return world


async def test_the_app_takes_over_the_comment_its_state_and_the_opt_outs(bare_world, action):
    app, pull = bare_world, await action.open()
    await action.say(await action.open(is_issue=True), "mei", "/usher optout")
    await app.install()
    await app.push(pull)
    await app.advance(days=2)

    [comment] = pull.comments
    assert mentioned(comment.body) == ["ada", "lin"]
    assert app.pinged(await app.open(files=DOCS)) == ["ines"]
    assert await app.troubles() == []


async def test_the_action_leaves_alone_what_the_app_serves(bare_world, action):
    app, actions_first = bare_world, await action.open()
    await app.install()
    await app.deliver(about_pull(actions_first, "opened"))
    apps_first = await app.open()
    await action.deliver(about_pull(apps_first, "opened"))
    assert "App serves it" in action.summary

    for pull in (actions_first, apps_first):
        await action.deliver(about_comment(pull, await app.say(pull, "tomas", "/usher why")))
    await action.run()
    assert [len(pull.comments) for pull in (actions_first, apps_first)] == [3, 3]


@pytest.mark.parametrize("head_start", range(0, 24, 4))
async def test_both_at_once_leave_one_welcome(bare_world, action, head_start):
    app, action.loses_cache = bare_world, 0
    await app.install()
    await action.run()
    opened = about_pull(pull := app.new_pull(), "opened")
    app.github.seconds_a_request = 0.004

    async def later():
        await asyncio.sleep(head_start / 1000)
        await app.deliver(opened)

    await asyncio.gather(action.run("pull_request_target", opened.payload), later())
    await app.advance(days=2)
    assert [mentioned(comment.body) for comment in pull.comments] == [["ada", "lin"]]
