"""A command is acted on once, whatever becomes of the state."""

from contextlib import suppress

import pytest

from bot.offline.github.model import Check
from bot.offline.github.webhooks import about_comment
from tests.action_world import Cancelled, cancel_after
from tests.world import requested


async def approved_with_pending_checks(world):
    world.configure("merge:")
    pull = await world.open()
    world.github.add_check(world.repository, pull.head, Check("ci", "PENDING", is_status=True))
    await world.review(pull, "ada")
    return pull


async def checks_pass(world, pull):
    """A passer-by then starts a run. A word from the author or a collaborator would stop the merge by itself."""
    world.wait(minutes=10)
    world.github.add_check(world.repository, pull.head, Check("ci", "SUCCESS", is_status=True))
    await world.say(pull, "sven", "@ada is this going in?")


@pytest.mark.parametrize("deleted", [slice(0, 1), slice(2, 3), slice(0, 3, 2)], ids=["welcome", "reply", "both"])
@pytest.mark.parametrize("next_login", ["github-actions[bot]", "mei"])
async def test_a_refused_merge_is_not_carried_out_once_ushers_comments_are_deleted(world, deleted, next_login):
    pull = await approved_with_pending_checks(world)
    command = await world.say(pull, "ada", "/usher merge")
    for comment in pull.comments[deleted]:
        world.github.delete_comment(comment.id)
    world.login = next_login
    await checks_pass(world, pull)
    assert (pull.merged_at, command.reactions) == (None, ["confused"])


@pytest.mark.parametrize("requests", range(1, 14))
async def test_a_refusal_that_anyone_could_read_stands_wherever_its_run_is_cut_off(world, requests):
    pull = await approved_with_pending_checks(world)
    command = world.github.add_comment(pull, world.github.user("ada"), "/usher merge")
    cancel_after(world, requests)
    with suppress(Cancelled):
        await world.run("issue_comment", about_comment(pull, command).payload)
    world.transport = world.github
    was_refused = any("Not merged" in text for text in world.said(pull))
    await checks_pass(world, pull)
    assert bool(pull.merged_at) is not was_refused


async def test_a_stale_run_overwrites_nothing(world):
    """A workflow with several concurrency groups lets an event's run finish while a sweep is at the same thread."""
    pull = await world.open()
    world.github.add_comment(pull, pull.author, "/usher snooze")

    async def transport(method, url, headers, body):
        if "/issues/comments/" in url:
            world.transport = world.github
            await world.say(pull, "ada", "/usher pass")
        return await world.github(method, url, headers, body)

    world.transport = transport
    await world.sweep()
    assert world.transport is world.github and world.pinged(pull) == ["lin"]
    assert [ask.login for ask in await world.log_of(pull) if ask.kind == "passed"] == ["ada"]


async def test_a_persons_thumbs_up_is_no_answer(world):
    pull = await world.open()
    command = world.github.add_comment(pull, world.github.user("ada"), "/usher pass")
    world.github.react(command, world.github.user("tomas"), "+1")
    await world.sweep()
    assert world.pinged(pull) == ["lin"]


@pytest.mark.parametrize("requests", range(1, 10))
async def test_a_hand_over_that_is_cut_off_anywhere_brings_in_no_third_person(world, requests):
    world.configure("reviewers: {assign: true}")
    pull = await world.open()
    world.wait(minutes=5)
    comment = world.github.add_comment(pull, world.github.user("ada"), "r? @noor")
    cancel_after(world, requests)
    with suppress(Cancelled):
        await world.run("issue_comment", about_comment(pull, comment).payload)
    world.transport = world.github
    await world.sweep()
    await world.sweep()
    assert requested(pull) == [who.login for who in pull.assignees] == ["noor"]
    assert "lin" not in world.pinged(pull)


async def test_the_newest_state_counts_when_several_comments_hold_one(world):
    pull = await world.open(draft=True)
    await world.say(pull, "noor", "/usher claim")  # whose reply holds the first state
    await world.change(pull, "ready_for_review", draft=False)
    await world.say(pull, "noor", "/usher pass")
    await world.advance(days=3)
    assert world.pinged(pull) == ["ada", "lin"]


@pytest.mark.parametrize("how", ["timer", "pass"])
@pytest.mark.parametrize("config", ["", "stages:\nreviewers: {assign: true}"])
async def test_an_edit_that_adds_a_mention_is_the_last_for_half_a_minute(world, how, config):
    world.configure(config)
    pull = await world.open()
    world.github.requests.clear()
    await (world.advance(days=2) if how == "timer" else world.say(pull, "ada", "/usher pass"))
    await world.say(pull, "tomas", "/usher why")
    first, *later = [each for each in world.github.requests if each.method == "PATCH" and "@lin" in each.body["body"]]
    assert later and all((each.at - first.at).total_seconds() > 30 for each in later)


async def test_a_merge_in_a_review_is_not_carried_out_once_its_refusal_is_deleted(world):
    pull = await approved_with_pending_checks(world)
    await world.review(pull, "ada", "COMMENTED", "/usher merge")
    assert "Not merged" in world.said(pull)[-1]
    for comment in list(pull.comments):
        world.github.delete_comment(comment.id)
    await checks_pass(world, pull)
    assert not pull.merged_at and "say it again" in world.said(pull)[0]
    await world.say(pull, "ada", "/usher merge")
    assert pull.merged_at
