"""One limit covers all that Usher sends a person in a day, and pools are shared evenly."""

from collections import Counter

import pytest

from tests.world import DOCS, requested

pytestmark = pytest.mark.both_forms


def pings(world, pulls):
    return Counter(login for pull in pulls for login in (*world.pinged(pull), *requested(pull)))


async def test_past_the_limit_an_ask_goes_to_the_next_good_candidate_and_then_waits(world):
    world.configure("reviewers: {daily_limit: 2, max: 1}")
    pulls = [await world.open() for _ in range(5)]
    assert pings(world, pulls) == {"ada": 2, "lin": 2}
    assert "many requests" in world.said(pulls[-1])[0]
    await world.advance(hours=23)
    assert world.pinged(pulls[-1]) == []
    await world.advance(hours=8)
    assert len(world.pinged(pulls[-1])) == 1
    assert "many requests" not in world.said(pulls[-1])[0]


async def test_greeting_a_backlog_floods_nobody(world):
    world.configure("reviewers: {max: 1}")
    pulls = [await world.open() for _ in range(50)]
    assert all(world.said(pull) for pull in pulls)
    assert pings(world, pulls) == {"ada": 20, "lin": 20}


async def test_every_kind_of_ping_counts(world):
    world.configure("reviewers: {daily_limit: 3, max: 2, always: {/docs/: [ada]}}\ntopics: {teams: {net: [ada]}}")
    pulls = [
        await world.open(files=DOCS),
        await world.open(is_issue=True, title="[net] A question"),
        await world.open(files=["src/net/tls.py"], body="r? ada"),
        await world.open(),
        told_later := await world.open(files=DOCS),
        requested_later := await world.open(files=["src/net/tls.py"], body="cc @ada"),
    ]
    assert pings(world, pulls)["ada"] == 3
    await world.review(pulls[3], "lin")
    await world.advance(hours=31)
    assert "ada" in world.pinged(told_later) and requested(requested_later) == ["ada"]


async def test_a_reminder_counts_too(world):
    world.configure("reviewers: {daily_limit: 1, max: 1}\nreminders: {after_days: 2}")
    first = await world.open()
    await world.advance(hours=49)
    assert world.pinged(first) == ["ada", "ada"]
    assert world.pinged(await world.open()) == ["lin"]


async def test_many_new_accounts_leave_half_of_the_limit_to_everyone_else(world):
    world.configure("reviewers: {daily_limit: 4}")
    flood = [await world.open(f"new{account}") for account in range(4) for _ in range(4)]
    assert pings(world, flood) == {"ada": 2, "lin": 2}
    assert len(world.pinged(await world.open("tomas"))) == 1
    await world.say(flood[-1], "mei", "/usher suggest")
    assert world.pinged(flood[-1])
    await world.say(flood[-2], "mei", "r? lin")
    assert requested(flood[-2]) == ["lin"]


async def test_in_a_flood_later_asks_leave_room_for_first_ones(world):
    world.configure("reviewers: {daily_limit: 8}")
    flood = [await world.open(f"new{account}") for account in range(22)]
    await world.advance(days=2, hours=13)
    assert sum(bool(world.pinged(pull)) for pull in flood) >= 8 + 4 + 4


@pytest.mark.parametrize("members", [["ada", "lin", "noor", "kenji"], ["ada", "lin", "yara"]])
async def test_the_members_of_a_pool_take_turns(world, members):
    world.repository.collaborators[world.github.user("yara")] = "write"
    world.configure(f"reviewers: {{assign: true, pools: {{/src/: {members}}}}}")
    pulls = []
    for _ in range(12):
        pulls.append(pull := await world.open())
        await world.review(pull, world.pinged(pull)[0])
        await world.advance(hours=20)
    share = dict.fromkeys(members, 12 // len(members))
    assert pings(world, pulls) == Counter(who.login for pull in pulls for who in pull.assignees) == share
