"""Many merges, many open pull requests, floods of events, and a GitHub that is slow."""

from datetime import timedelta

import pytest

from bot.offline.github.model import Review
from bot.offline.github.webhooks import about_pull
from bot.offline.made_up import made_up_history
from tests.action_world import writes
from tests.world import DOCS, PARSER

EVERYTHING = "stages:\nreminders:\nlinks: {checks: {docs: {text: Preview}}}\nboard: {issue: 81}"


@pytest.fixture
async def large(world):
    """2,000 merges, of which GitHub takes half a second to give each."""
    world.repository = world.github.add_repository("made-up/large")
    world.github.add_history(world.repository, made_up_history(2000, world.clock.now()))
    world.github.seconds_a_merge = 0.5
    await world.install()
    return world


async def test_with_no_cache_a_reviewer_is_asked_within_two_minutes_and_sweeps_finish_the_history(large):
    large.loses_cache = 1
    pull = await large.open()
    assert large.pinged(pull) and pull.comments[0].at < pull.created_at + timedelta(minutes=2)

    large.loses_cache = 0
    pages = [[each for each in await large.sweep() if each.path == "Merged"] for _ in range(4)]
    assert sum(page.body["variables"]["size"] for sweep in pages[:3] for page in sweep) == 2000
    assert len(pages[3]) == 1


async def test_a_sweep_stops_reading_history_when_a_pull_request_is_opened(large):
    large.loses_cache, opened = 0, []

    def open_one(request):
        if request.path == "Merged" and request.body["variables"]["after"] == "150":
            opened.append(large.new_pull())

    large.github.fault_for = open_one
    await large.sweep()
    await large.deliver(about_pull(opened[0], "opened"))
    assert large.pinged(opened[0]) and opened[0].comments[0].at < opened[0].created_at + timedelta(minutes=2)


async def test_a_pull_request_that_is_merged_during_a_slow_step_pings_nobody(large):
    large.loses_cache, pull = 1, large.new_pull()
    large.github.fault_for = lambda request: pull.merge(None, request.at) if request.path == "Merged" else None
    await large.deliver(about_pull(pull, "opened"))
    assert pull.comments == []


async def test_when_the_workflows_age_cannot_be_read_new_pull_requests_are_still_greeted(world):
    world.github.fault_for = lambda request: "timeout" if request.path == "Added" else None
    world.loses_cache, first = 1, await world.open()
    second = world.new_pull()
    await world.sweep()
    assert world.pinged(first) and world.pinged(second)


async def test_a_day_of_sweeps_over_500_quiet_pull_requests_writes_nothing_and_each_ends_within_a_minute(world):
    world.loses_cache = 0
    board = await world.open(is_issue=True)
    world.configure(EVERYTHING + "\nreviewers: {patience_hours: 0, daily_limit: 1000}")
    pulls = [world.new_pull(files=(PARSER, DOCS)[number % 2]) for number in range(500)]
    while not all(pull.labels for pull in pulls):
        await world.sweep()
    await world.sweep()

    for _ in range(24):
        for pull in pulls:
            pull.is_merge_tested = False  # as after any merge
        requests = await world.sweep()
        assert writes(requests) == [] and requests[-1].at - requests[0].at < timedelta(minutes=1)
        assert len(requests) < 200

    pulls[-1].add_review(Review(world.github.user("mei"), "APPROVED", pulls[-1].head, world.clock.now()))
    pulls[0].conflicts = True
    await world.sweep()
    assert (pulls[-1].labels, pulls[0].labels) == (["ready-to-merge"], ["waiting-on-author"])
    assert "**Ready to merge** (1)" in board.comments[0].body


async def test_timers_that_cannot_all_be_served_each_get_their_turn_even_with_no_cache(world, monkeypatch):
    monkeypatch.setattr("bot.action.sweep.MOST_THAT_CAN_WAIT", 6)
    world.configure("reviewers: {pools: {'*': [ada, lin]}}")
    world.loses_cache = 1
    pulls = [await world.open() for _ in range(15)]
    world.wait(days=5)
    for _ in range(6):
        await world.sweep()
    assert all(len(world.pinged(pull)) == 2 for pull in pulls)


async def test_reminders_that_must_wait_for_their_limit_cause_no_edit(world):
    world.configure("reminders: {times: 1}\nreviewers: {pools: {'*': [ada]}}")
    pulls = [await world.open() for _ in range(12)]
    await world.sweep(days=8)
    assert sum(len(pull.comments) == 2 for pull in pulls) == 5
    assert sum(pull.updated_at > world.clock.now() - timedelta(days=1) for pull in pulls) == 5


async def test_locked_pull_requests_are_not_read(world):
    world.loses_cache = 1
    for _ in range(3):
        (await world.open()).locked = True
    assert [each.body["variables"]["number"] for each in await world.sweep(days=9) if each.path == "Thread"] == [0]


@pytest.mark.parametrize("command", ["/usher help", "/usher back"], ids=["with a reply", "with only a reaction"])
async def test_the_limit_on_answers_holds_across_runs_that_save_no_cache(world, command):
    world.loses_cache = 1
    said = [await world.say(world.new_pull(is_issue=True), "stranger", command) for _ in range(25)]
    assert sum(bool(each.reactions) for each in said) == 20


async def test_the_limit_on_subscription_pings_holds_across_runs_that_save_no_cache(world):
    world.configure("topics: {teams: {net: [noor]}}")
    world.loses_cache = 1
    issues = [await world.open("stranger", title="[net] A question", is_issue=True) for _ in range(30)]
    assert sum(bool(world.pinged(each)) for each in issues) == 10
    world.wait(hours=1)
    assert world.pinged(await world.open(title="[net] A question", is_issue=True)) == ["noor"]


async def test_a_sweep_waits_once_for_all_the_mentions_that_it_adds(world):
    world.configure("reminders: {after_days: 2}")
    pulls = [await world.open() for _ in range(5)]
    requests = await world.sweep(days=2, hours=1)
    assert [len(world.said(pull)) for pull in pulls] == [2] * 5
    assert all(len(world.state_of(pull).asks) == 2 for pull in pulls)
    assert (requests[-1].at - requests[0].at).total_seconds() < 60
    assert writes(await world.sweep()) == []
