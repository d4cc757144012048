"""Getting back what was missed: failed deliveries, merges, and the work of a worker that was presumed dead."""

import asyncio
import dataclasses
import itertools
import json
from contextlib import suppress
from datetime import timedelta

import pytest

from bot.errors import Later
from bot.github.app import GitHubApp, jwt_signer
from bot.github.payloads import Payload, decode_payload
from bot.jobs import redelivery
from bot.jobs.services import thread_key
from bot.jobs.threads import run_thread
from bot.jobs.upkeep import keep_up, start_upkeep
from bot.offline.github.model import DeliveryAttempt
from bot.offline.github.webhooks import about_pull, about_repository
from bot.store import changes, inbox
from tests.world import DOCS


def miss(world, delivery):
    world.github.attempts.append(DeliveryAttempt(delivery, world.clock.now(), succeeded=False))
    return delivery


async def start(world, **duration):
    await start_upkeep(world.services)
    await world.advance(**duration)


def asked_for(world):
    wanted, world.github.to_redeliver = world.github.to_redeliver, []
    return wanted


async def last_merge(world):
    return (await world.services.database.read(changes.load, world.repository.id))[-1].number


async def test_failed_deliveries_are_asked_for_at_start_and_then_every_few_minutes(world):
    first = world.new_pull()
    miss(world, about_pull(first, "opened"))
    await start(world)
    await world.deliver(*asked_for(world))
    assert len(world.said(first)) == 1

    second = miss(world, about_pull(world.new_pull(), "opened"))
    await world.advance(minutes=5)
    assert asked_for(world) == [second]


async def test_a_delivery_that_was_stored_though_its_answer_was_lost_is_not_asked_for(world):
    await world.deliver(miss(world, about_pull(world.new_pull(), "opened")))
    world.github.attempts.pop()
    await start(world, minutes=6)
    assert asked_for(world) == []


async def test_a_delivery_that_is_never_stored_is_asked_for_once(world):
    unwanted = miss(world, about_repository(world.repository, "star", action="created"))
    await start(world)
    await world.deliver(*(first := asked_for(world)))
    await world.advance(hours=1)
    assert (first, asked_for(world)) == ([unwanted], [])


async def test_a_delivery_that_always_fails_is_asked_for_ever_less_often_and_then_no_more(world):
    hopeless, started, hours = miss(world, about_pull(world.new_pull(), "opened")), world.clock.now(), []
    await world.services.runner.stop()  # or it would run rounds beside these
    for _ in range(70):
        await keep_up(world.services, [world.services.job("round", "upkeep", "upkeep", Payload(), 0)])
        for delivery in asked_for(world):
            hours.append((world.clock.now() - started) / timedelta(hours=1))
            miss(world, delivery)
        world.clock.moment += timedelta(minutes=20)
    assert len(hours) == redelivery.MOST_TRIES - 1
    assert hours[2] < 1 < 8 < hours[-1] - hours[-2]

    world.github.attempts.clear()  # the early tries have aged out of GitHub's list
    world.github.attempts += [DeliveryAttempt(hopeless, started, False)] * 3
    await redelivery.request_redeliveries(world.services, await redelivery.failed_deliveries(world.services))
    assert asked_for(world) == []


async def test_many_failures_are_asked_for_oldest_first_and_within_githubs_points_a_minute(world):
    await world.restart(usher_pace_writes=True)
    missed, times = [miss(world, about_pull(world.new_pull(), "opened")) for _ in range(190)], []
    world.github.fault_for = lambda request: times.append(world.clock.now()) if request.method == "POST" else None
    await redelivery.request_redeliveries(world.services, await redelivery.failed_deliveries(world.services))
    assert asked_for(world) == missed
    assert min(later - earlier for earlier, later in zip(times, times[900 // 5 :], strict=False)) > timedelta(minutes=1)


@pytest.mark.parametrize("fault", ["502", "secondary limit", "primary limit"])
async def test_recovery_outlasts_a_fault_and_asks_for_nothing_twice(world, fault):
    missed = [miss(world, about_pull(world.new_pull(), "opened")) for _ in range(3)]
    world.fail_next(fault, lambda request: len(world.github.to_redeliver) == 1)
    await start(world, minutes=16)
    assert sorted(asked_for(world), key=missed.index) == missed


async def test_a_flaky_github_does_not_end_a_round(world):
    missed = [miss(world, about_pull(world.new_pull(), "opened")) for _ in range(20)]
    faults = itertools.cycle(["502", None, None])
    world.github.fault_for = lambda request: next(faults) if request.method == "POST" else None
    await start(world, minutes=1)
    assert sorted(asked_for(world), key=missed.index) == missed


async def test_one_delivery_that_github_chokes_on_holds_up_no_other_and_is_not_given_up(world):
    choking, other = (miss(world, about_pull(world.new_pull(), "opened")) for _ in range(2))
    world.github.fault_for = lambda request: "502" if request.path.endswith("/2/attempts") else None
    await start(world)
    assert asked_for(world) == [other]
    world.github.fault_for = lambda request: None
    await world.advance(minutes=5)
    assert asked_for(world) == [choking]


async def test_the_rounds_go_on_after_github_was_down_for_hours(world):
    world.github.fault_for = lambda request: "502"
    await start(world, hours=2)
    world.github.fault_for = lambda request: None
    missed = miss(world, about_pull(world.new_pull(), "opened"))
    await world.advance(minutes=6)
    assert asked_for(world) == [missed]


async def test_the_rounds_go_on_when_a_process_with_a_slow_clock_runs_one(world):
    await start(world)
    [(*_, planned)] = await world.services.database.read(inbox.schedule)
    next_round = await world.services.database.read(inbox.due, "upkeep", world.clock.now() + timedelta(minutes=5))
    await keep_up(world.services, next_round)
    assert [at for *_, at in await world.services.database.read(inbox.schedule)] == [planned, planned + 300]


async def test_several_starts_share_one_round(world):
    await world.services.runner.stop()
    for _ in range(3):
        world.clock.moment += timedelta(seconds=1)
        await start_upkeep(world.services)
    await world.restart()
    await world.advance()
    assert sum(request.path == "/app/hook/deliveries" for request in world.github.requests) == 1


async def test_a_dry_run_asks_for_nothing(world):
    await world.start(dry_run=True)
    miss(world, about_pull(world.new_pull(), "opened"))
    await start(world, minutes=6)
    assert asked_for(world) == []


async def test_merges_that_no_delivery_told_of_are_learned_at_start_and_then_every_few_hours(world):
    await world.advance(minutes=2)
    for seconds in (0, 7 * 3600):
        (pull := world.new_pull()).merge(world.github.user("noor"), world.clock.now())
        await (world.advance(seconds=seconds) if seconds else start(world))
        assert await last_merge(world) == pull.number
    assert sum(request.path == "Merged" for request in world.github.requests) == 2 + 2  # each catch-up read one page


async def test_an_import_that_keeps_failing_is_begun_again_only_once_an_hour(bare_world):
    world = bare_world
    await world.install()
    await world.advance(hours=7)
    world.repository.installation.suspended = True  # and no delivery said so
    await start(world, minutes=110)
    assert len(await world.troubles()) == 2


async def test_old_deliveries_are_pruned(world):
    await world.deliver(opened := about_pull(world.new_pull(), "opened"))
    await world.advance(days=9)
    assert await world.services.database.read(inbox.known, [opened.guid])
    await start(world)
    assert not await world.services.database.read(inbox.known, [opened.guid])


@pytest.mark.parametrize("frozen_at", ["/graphql", "/comments"])
@pytest.mark.parametrize("minutes", [0.6, 60])
async def test_a_worker_that_was_presumed_dead_and_goes_on_leaves_one_comment(world, frozen_at, minutes):
    frozen, thawed = asyncio.Event(), asyncio.Event()

    async def freezing(method, url, headers, body):
        if url.endswith(frozen_at):
            frozen.set()
            await thawed.wait()
        return await world.request(method, url, headers, body)

    github = GitHubApp(freezing, world.environment.gh_api_url, world.clock, jwt_signer(world.environment))
    opened = about_pull(pull := world.new_pull(), "opened")
    key, payload = thread_key(world.repository.id, pull.number), decode_payload(opened.signed("")[1])
    job = world.services.job(opened.guid, key, opened.event, payload, payload.installation.id)
    late = asyncio.create_task(run_thread(dataclasses.replace(world.services, github=github), [job]))
    await frozen.wait()

    await world.deliver(opened)
    await world.advance(minutes=minutes)
    [successors] = pull.comments
    thawed.set()
    with suppress(Later):
        await late
    await world.advance(minutes=1)
    assert pull.comments == [successors]


async def test_after_an_outage_of_a_week_the_server_sweeps_for_what_it_missed(world):
    await start_upkeep(world.services)
    greeted, old = await world.open(files=DOCS), world.repository.pulls[1]
    answered = await world.say(greeted, "tomas", "/usher why")
    await world.review(greeted, "mei", "COMMENTED")
    await world.stop()
    world.clock.moment += timedelta(days=1)
    missed = world.new_pull()
    opt_out = world.github.add_comment(old, world.github.user("ada"), "/usher optout")
    world.github.add_comment(greeted, greeted.author, "/usher help")
    world.clock.moment += timedelta(days=7)

    await world.start()
    await start_upkeep(world.services)
    await world.advance(minutes=20)

    assert (world.pinged(missed), opt_out.reactions, answered.reactions) == (["lin"], ["+1"], ["+1"])
    assert len(world.said(greeted)) == 3
    assert sum('withActivity": true' in json.dumps(request.body) for request in world.github.requests) == 1


@pytest.mark.parametrize("members", [0, 5000])
async def test_when_github_gives_no_full_list_of_collaborators_the_chosen_are_asked_about(world, members):
    world.configure("reviewers: {notify: request}")
    crowd = {world.github.user(f"member{number}"): "read" for number in range(members)}
    world.repository.collaborators = crowd | world.repository.collaborators
    world.github.fault_for = lambda request: "403" if not members and request.path.endswith("/collaborators") else None
    world.github.requests.clear()
    assert [who.login for who in (await world.open()).requested] == ["ada"]
    assert sum("/collaborators" in request.path for request in world.github.requests) <= 5
