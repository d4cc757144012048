"""After an outage the server reads before it pings, and after a jump of its clock it goes on."""

from datetime import timedelta

import pytest

from bot.offline.github.model import DeliveryAttempt
from bot.offline.github.webhooks import about_comment, about_installation
from tests.world import DOCS


async def down_for(world, duration, meanwhile):
    await world.stop()
    world.clock.moment += timedelta(minutes=1)
    meanwhile()
    world.clock.moment += duration
    await world.start()


@pytest.mark.parametrize("is_elsewhere", [False, True], ids=["same repository", "another of the account"])
@pytest.mark.parametrize("duration", [timedelta(minutes=20), timedelta(hours=40), timedelta(days=7)], ids=str)
async def test_an_opt_out_from_an_outage_counts_before_the_overdue_timers(world, duration, is_elsewhere):
    other = world.add_project("made-up/other")
    await world.install(other)
    pull = await world.open()
    place = await world.open(is_issue=True, repository=other if is_elsewhere else None)
    next_ask_at = world.services.runner.next_timer()
    world.clock.moment = next_ask_at - timedelta(minutes=10)
    await world.keep_up()
    await world.advance(seconds=1)
    assert world.pinged(pull) == ["ada"]

    def opt_out():
        command = world.github.add_comment(place, world.github.user("lin"), "/usher optout")
        if duration < timedelta(days=3):  # after that GitHub has forgotten the delivery
            world.github.attempts.append(DeliveryAttempt(about_comment(place, command), world.clock.now(), False))

    await down_for(world, duration, opt_out)
    await world.advance(minutes=10)  # with no redelivery
    assert "lin" not in world.pinged(pull) and "ask someone else" not in world.said(pull)[0]


async def test_an_opt_out_counts_although_its_delivery_failed_on_the_way_to_a_running_server(world):
    issue = await world.open(is_issue=True)
    await world.keep_up()
    command = world.github.add_comment(issue, world.github.user("ada"), "/usher optout")
    world.github.attempts.append(DeliveryAttempt(about_comment(issue, command), world.clock.now(), False))
    await world.advance(seconds=11)

    pull = await world.open()
    await world.advance(seconds=5)

    assert world.pinged(pull) == ["lin"]


async def test_while_the_catch_up_fails_a_pull_request_is_greeted_without_names(world):
    await world.open(files=DOCS)
    await down_for(world, timedelta(days=1), lambda: [world.new_pull(is_issue=True) for _ in range(30)])
    world.github.fault_for = lambda request: "502" if request.path == "ActiveIssues" else None
    pull = await world.open()
    await world.advance(minutes=2)
    assert "I have asked nobody yet" in world.said(pull)[0] and world.pinged(pull) == []

    world.github.fault_for = lambda request: None
    await world.advance(minutes=30)
    assert world.pinged(pull) == ["ada"] and "asked nobody" not in world.said(pull)[0]


async def test_an_opt_out_from_a_suspension_counts(world):
    issue, installation = await world.open(is_issue=True), world.repository.installation
    installation.suspended = True
    await world.deliver(about_installation(installation, "suspend"))
    world.github.add_comment(issue, world.github.user("ada"), "/usher optout")
    await world.advance(days=2)
    installation.suspended = False
    await world.deliver(about_installation(installation, "unsuspend"))
    assert world.pinged(await world.open()) == ["lin"]


@pytest.mark.parametrize("restarts", [True, False])
@pytest.mark.parametrize("ahead", [timedelta(minutes=45), timedelta(days=1000)], ids=str)
async def test_jobs_run_once_a_clock_that_jumped_ahead_is_put_right(world, ahead, restarts, monkeypatch):
    monkeypatch.setattr("bot.jobs.upkeep.SECONDS_BETWEEN", 3600)
    await world.restart(usher_pace_writes=True)
    await world.keep_up()
    before, right = await world.open(), world.clock.now()
    if ahead > timedelta(hours=1):  # GitHub refuses a token from a clock that is far ahead
        world.github.fault_for = lambda request: "502"
    world.clock.moment += ahead
    during = await world.open(files=DOCS)

    world.github.fault_for = lambda request: None
    world.clock.moment = during.created_at = during.updated_at = right + timedelta(minutes=1)
    if restarts:
        await world.restart()
        await world.keep_up()
    after = await world.open(files=DOCS)
    await world.advance(minutes=1)
    assert world.pinged(during) and world.pinged(after)
    await world.advance(days=2)
    assert world.pinged(before) == ["ada", "lin"]
