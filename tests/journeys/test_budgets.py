"""Nobody can spend the installation's writes or queries, or have one person flooded."""

from collections import Counter
from datetime import timedelta

import pytest

from bot.dispatch.commands import ANSWERS_TO_AN_OUTSIDER
from bot.offline.github.webhooks import about_comment, about_pull
from bot.records.limits import Priority
from bot.store import pacing
from handlers.reminders import REMINDERS
from handlers.topics import PINGS


def count(world, path):
    return sum(request.path == path for request in world.github.requests)


async def spend(world, writes, person=0):
    def reserve(connection):
        for earlier in range(writes, 0, -1):
            at = world.clock.now() - timedelta(seconds=earlier)
            pacing.reserve(
                connection, world.repository.installation.id, at, Priority.WELCOME, person if earlier <= 40 else 0
            )

    await world.restart(usher_pace_writes=True)
    await world.services.database.write(reserve)


async def test_a_stranger_is_answered_only_so_often_across_threads_and_can_still_opt_out(world):
    old = list(world.repository.pulls.values())[:25]
    for pull in old:
        await world.say(pull, "stranger", "/usher help")
    assert sum(bool(world.said(pull)) for pull in old) == ANSWERS_TO_AN_OUTSIDER.most
    await world.say(old[-1], "stranger", "/usher subscribe net")
    assert "stranger" in world.pinged(await world.open(title="[net]"))
    await world.advance(hours=1)
    assert (await world.say(old[-1], "stranger", "/usher help")).reactions == ["+1"]


async def test_when_writes_run_short_welcomes_go_on_and_replies_wait_without_queries(world):
    await spend(world, Priority.ROUTINE)
    old = list(world.repository.pulls.values())[:20]
    for number, pull in enumerate(old):
        await world.say(pull, f"person-{number}", "/usher help")
    assert world.pinged(await world.open())
    assert not any(map(world.said, old))
    await world.advance(hours=2)
    assert all(map(world.said, old))
    assert count(world, "Thread") <= 3 * len(old) + 1  # to find out, to reply and to react


async def test_one_persons_many_pull_requests_leave_room_for_everyone_elses(world):
    await spend(world, Priority.LAST, world.github.user("pest").id)
    theirs, other = await world.open("pest"), await world.open("priya")
    assert (len(world.said(theirs)), len(world.said(other))) == (0, 1)
    await world.advance(hours=1)
    assert len(world.said(theirs)) == 1


async def test_a_label_on_many_pull_requests_floods_nobody(world):
    pulls = [await world.open() for _ in range(15)]
    world.configure("topics: {teams: {triage: mei}}\nreviewers: {always: {src/: noor}}\nreminders: {after_days: 7}")
    await world.advance(days=8)
    for action in ("labeled", "edited"):
        for pull in pulls:
            await world.change(pull, action, by="kenji", labels=["triage"])
        await world.advance(hours=2)
    pings = [login for pull in pulls for login in world.pinged(pull)]
    assert (pings.count("mei"), pings.count("noor")) == (PINGS.most, 0)
    reminders = [each for pull in pulls for each in pull.comments[1:] if "@ada" in each.body]
    assert max(Counter(each.at.date() for each in reminders).values()) == REMINDERS.most
    await world.advance(days=30)
    assert all(len(world.said(pull)) > 1 for pull in pulls)  # reminders are put off, not dropped


@pytest.mark.parametrize("comments", [150, 1500])
async def test_a_long_thread_costs_no_more_queries_and_our_comment_is_still_edited_whole(world, comments):
    world.configure("topics: {teams: {a: noor, b: kenji}}")
    pull = await world.open(title="[a]")
    for _ in range(comments):
        noise = world.github.add_comment(pull, world.github.user("stranger"), "review @x")
    world.github.requests.clear()
    await world.deliver(about_comment(pull, noise))
    assert count(world, "Thread") == 1
    pull.labels = ["b"]
    await world.deliver(about_pull(pull, "labeled"))
    assert world.pinged(pull) == ["ada", "noor", "kenji"]
