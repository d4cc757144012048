"""Whatever goes wrong, a pull request ends with exactly one comment."""

import asyncio
from datetime import timedelta

import pytest

from bot.dispatch.feature import Feature
from bot.offline.github.webhooks import about_comment, about_pull
from bot.store import inbox
from tests.world import DOCS

pytestmark = pytest.mark.both_forms


@pytest.mark.app_only("it is about the server's inbox")
async def test_a_delivery_that_comes_twice_is_handled_once(world):
    pull = world.new_pull()
    opened = about_pull(pull, "opened")
    await world.deliver(opened)
    world.github.requests.clear()
    await world.deliver(opened)
    assert len(world.said(pull)) == 1
    assert world.github.requests == []


async def test_deliveries_out_of_order_give_one_comment(world):
    pull = world.new_pull(draft=True)
    as_draft = about_pull(pull, "opened")
    pull.draft = False
    await world.deliver(about_pull(pull, "ready_for_review"), about_pull(pull, "synchronize"), as_draft)
    assert len(world.said(pull)) == 1


async def test_an_opening_that_arrives_after_the_close_gives_none(world):
    pull = world.new_pull()
    opened = about_pull(pull, "opened")
    await world.change(pull, "closed", closed=True)
    await world.deliver(opened)
    assert world.said(pull) == []


@pytest.mark.app_only("it is about the server's inbox")
async def test_eleven_simultaneous_events_give_one_comment(world):
    pull = world.new_pull(labels=[f"label {n}" for n in range(10)])
    world.github.seconds_a_request = 0.002
    await asyncio.gather(*(world.send(about_pull(pull, action)) for action in ["opened", *["labeled"] * 10]))
    await world.advance(seconds=5)
    assert len(world.said(pull)) == 1
    assert sum(request.is_write for request in world.github.requests) == 1


@pytest.mark.parametrize("fault", ["lost reply", "502", "secondary limit", "primary limit"])
@pytest.mark.parametrize("on_writes", [True, False])
@pytest.mark.parametrize("times", [1, 3])
async def test_a_fault_neither_loses_nor_doubles_the_comment(world, fault, on_writes, times):
    world.fail_next(fault, lambda request: request.is_write == on_writes, times)
    pull = await world.open()
    await world.advance(hours=1)
    [comment] = world.said(pull)
    assert "Thanks" in comment
    assert world.pinged(pull) == ["ada"]


@pytest.mark.app_only("it is about the server's inbox")
async def test_a_write_that_lands_a_little_late_is_waited_for(world):
    world.fail_next("held")
    pull = await world.open()
    await world.advance(seconds=15)
    world.github.land_held()
    await world.advance(hours=1)
    assert len(world.said(pull)) == 1
    assert sum(request.is_write for request in world.github.requests) == 1


async def test_a_write_that_lands_after_its_repeat_is_deleted(world):
    world.fail_next("held")
    pull = await world.open()
    await world.advance(minutes=2)
    [repeat] = pull.comments
    world.github.land_held()
    assert len(pull.comments) == 2
    await world.advance(hours=1)
    assert pull.comments == [repeat]


@pytest.mark.app_only("it is about the server's inbox")
async def test_a_lost_reply_is_found_behind_hundreds_of_later_comments(world):
    world.fail_next("lost reply")
    pull = world.new_pull()
    await world.send(about_pull(pull, "opened"))
    await world.advance()
    for _ in range(250):
        world.github.add_comment(pull, None, "by a deleted account")
    await world.advance(hours=1)
    assert len(world.said(pull)) == 1


async def test_a_lost_reply_is_found_by_the_apps_name_if_github_does_not_call_it_the_viewers(world):
    world.github.viewer = world.github.user("someone-else")
    world.fail_next("lost reply")
    pull = await world.open()
    await world.advance(hours=1)
    assert len(world.said(pull)) == 1


@pytest.mark.app_only("it is about the server's inbox")
async def test_nothing_is_asked_of_github_while_it_says_to_wait(world):
    world.fail_next("primary limit", lambda request: request.path == "Thread")
    first = await world.open()
    world.github.requests.clear()
    second = await world.open()
    await world.advance(minutes=9)
    assert world.github.requests == []
    await world.advance(minutes=2)
    assert len(world.said(first)) == len(world.said(second)) == 1


async def test_an_opt_out_during_a_rate_limit_still_counts(world):
    other = await world.open(files=DOCS)
    world.fail_next("primary limit")
    pull = await world.open()
    await world.say(other, "ada", "/usher optout")
    await world.advance(hours=1)
    assert world.pinged(pull) == ["lin"]


@pytest.mark.app_only("it is about the server's inbox")
async def test_work_resumes_after_a_restart(world):
    world.fail_next("502", lambda request: True, times=2)
    pull = await world.open()
    assert world.said(pull) == []
    await world.restart()
    await world.advance(minutes=5)
    assert len(world.said(pull)) == 1


async def test_a_deleted_comment_stays_deleted(world):
    pull = await world.open()
    world.github.delete_comment(pull.comments[0].id)
    world.configure("topics: {teams: {net: kenji}}")
    await world.change(pull, "labeled", labels=["net"])
    await world.push(pull)
    assert pull.comments == []


@pytest.mark.app_only("it is about the server's inbox")
async def test_a_comment_deleted_before_its_reply_came_stays_deleted(world):
    world.fail_next("lost reply")
    pull = world.new_pull()
    await world.send(about_pull(pull, "opened"))
    await world.advance()
    [comment] = pull.comments
    world.github.delete_comment(comment.id)
    await world.deliver(about_comment(pull, comment, "deleted", sender=world.github.user("ada")))
    await world.advance(hours=1)
    assert pull.comments == []


async def test_a_pasted_marker_does_not_pass_for_our_comment(world):
    pull = world.new_pull()
    pasted = world.github.add_comment(pull, world.github.user("sven"), "<!---bot-comment-->\n<!--usher:sticky-->")
    await world.deliver(about_pull(pull, "opened"))
    assert len(world.said(pull)) == 1
    assert pasted in pull.comments
    assert "Thanks" not in pasted.body


@pytest.mark.app_only("it is about the server's inbox")
async def test_a_failing_handler_stops_no_other_and_is_parked_in_the_end(bare_world):
    world, broken = bare_world, Feature("broken")

    @broken.register("pull_request", action="opened")
    async def fail(event, pull):
        pull.say_once("half-done", "This must not appear.")
        raise ValueError("a bug, near ghs_1234567890123456789012345")

    world.features = (broken, *world.features)
    await world.restart()
    pull = await world.open()
    await world.advance(hours=1)
    assert len(world.said(pull)) == 1
    [job] = await world.services.database.read(inbox.parked)
    assert job.error == "ValueError: a bug, near [hidden]"


@pytest.mark.app_only("it is about the server's inbox")
async def test_a_burst_is_paced_under_the_content_limits(world):
    await world.restart(usher_pace_writes=True)
    world.github.has_content_limits = True
    pulls = [world.new_pull() for _ in range(100)]
    for pull in pulls:
        await world.send(about_pull(pull, "opened"))
    await world.advance(minutes=10)
    times = sorted(comment.at for pull in pulls for comment in pull.comments)
    assert len(times) == sum(request.is_write for request in world.github.requests) == 100
    assert times[80] - times[0] >= timedelta(minutes=1)


@pytest.mark.app_only("it is about the server's inbox")
async def test_a_dry_run_writes_nothing_and_records_nothing_as_done(world):
    await world.start(dry_run=True)
    pull = await world.open(body="cc @kenji")
    await world.say(pull, "ada", "/usher help")
    assert not any(request.is_write for request in world.github.requests)
    await world.restart()
    await world.push(pull)
    assert len(world.said(pull)) == 1
    assert len(pull.requested) == 1


@pytest.mark.parametrize(("author", "requests"), [("tomas", 2), ("newcomer", 3)])
@pytest.mark.app_only("it is about the server's inbox")
async def test_with_warm_caches_an_opened_pull_request_costs_few_requests(world, author, requests):
    world.configure("reviewers: {never: [sven]}")
    world.repository.files["CODEOWNERS"] = "/src/ @ada"
    await world.open("priya")
    world.github.requests.clear()
    pull = await world.open(author)
    assert world.pinged(pull)
    assert len(world.github.requests) == requests
