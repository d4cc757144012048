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


@pytest.mark.parametrize("login", ["github-actions[bot]", "noor"])
async def test_the_app_keeps_the_actions_promises_with_no_further_event(bare_world, action, login):
    app, action.login = bare_world, login
    await action.say(await action.open(is_issue=True), "mei", "/usher optout")
    waiting, draft = await action.open(), await action.open(files=DOCS, draft=True)
    action.wait(hours=1)
    await app.install()
    await app.advance(days=2)
    await app.change(draft, "ready_for_review", draft=False)
    assert [mentioned(each.body) for each in waiting.comments] == [["ada", "lin"]]
    assert app.pinged(draft) == ["ines"]


async def test_the_app_leaves_alone_what_an_action_left_long_ago(bare_world, action):
    pull = await action.open()
    action.wait(days=200)
    await bare_world.install()
    await bare_world.advance(days=3)
    assert [mentioned(each.body) for each in pull.comments] == [["ada"]]


async def test_while_both_run_an_opt_out_binds_both_and_a_command_gets_one_reply(bare_world, action):
    app, older = bare_world, await action.open()
    await app.install()
    newer, issue = await app.open(files=DOCS), await app.open(is_issue=True)
    for thread, login, text in ((newer, "lin", "/usher optout"), (issue, "tomas", "/usher help")):
        await action.deliver(about_comment(thread, await app.say(thread, login, text)))
    await action.sweep(days=5)
    assert "lin" not in mentioned(older.comments[0].body) and len(issue.comments) == 2


@pytest.mark.parametrize("loses_cache", [0, 1])
async def test_the_action_goes_on_with_what_the_app_began(bare_world, tmp_path, loses_cache):
    app = bare_world
    app.configure("reminders: {after_days: 5, times: 1}\nreviewers: {assign: true}")
    await app.install()
    await app.say(await app.open(is_issue=True), "mei", "/usher optout")
    waiting, passed, draft = await app.open(), await app.open(), await app.open(files=DOCS, draft=True)
    await app.say(passed, app.pinged(passed)[0], "/usher pass")
    [successor] = app.pinged(passed)
    await app.stop()

    action = ActionWorld(tmp_path)
    action.clock, action.github, action.repository, action.transport = app.clock, app.github, app.repository, app.github
    action.loses_cache = loses_cache
    action.wait(hours=1)
    await action.install()
    await action.change(draft, "ready_for_review", draft=False)
    await action.advance(days=3)
    assert [mentioned(each.body) for each in waiting.comments] == [["ada", "lin"]]
    assert mentioned(passed.comments[0].body) == [successor] and action.pinged(draft)[:1] == ["ines"]

    assert (await action.say(waiting, "ada", "/usher optout")).reactions == ["+1"]
    assert action.pinged(await action.open()) == ["lin"]
