"""Nobody is pinged until every preference said so far has been read, and none is lost afterwards."""

import pytest

from bot.action import catching_up
from bot.offline.github.model import Review
from tests.world import DOCS


def say_unheard(world, pull, login, text="/usher optout", where="comment"):
    """No run starts for it."""
    who = world.github.user(login)
    if where == "comment":
        return world.github.add_comment(pull, who, text)
    if where == "inline":
        world.github.add_inline_comment(pull, who, text)
    body = text if where == "review" else ""
    return pull.add_review(Review(who, "COMMENTED", pull.head, world.clock.now(), body=body, id=world.github.new_id()))


@pytest.mark.parametrize("loses_cache", [0, 1])
@pytest.mark.parametrize("where", ["comment", "review", "inline"])
async def test_an_opt_out_from_three_weeks_without_a_run_counts_before_the_first_ping(world, where, loses_cache):
    world.loses_cache = loses_cache
    world.configure("reviewers: {daily_limit: 50}")
    old = await world.open(files=DOCS)
    await world.sweep()
    say_unheard(world, old, "ada", where=where)
    old.merge(world.github.user("mei"), world.clock.now())
    pulls = []
    for _ in range(42):
        world.wait(hours=12)
        pulls.append(world.new_pull())
    await world.sweep()
    assert all(world.pinged(pull) and "ada" not in world.pinged(pull) for pull in pulls)


@pytest.mark.parametrize("where", ["comment", "review", "inline"])
async def test_an_opt_out_is_found_behind_hundreds_of_later_comments(world, where):
    busy = await world.open(files=DOCS)
    say_unheard(world, busy, "ada", where=where)
    for count in range(230):
        world.wait(seconds=1)
        say_unheard(world, busy, "tomas", "Any news?", where if count < 20 else "comment")
    assert world.pinged(await world.open()) == ["lin"]


async def test_a_bare_stop_whose_run_was_lost_counts_only_from_someone_who_was_named(world):
    old = await world.open()
    for login in ("ada", "lin"):
        say_unheard(world, old, login, "Please stop")
    assert world.pinged(await world.open()) == ["lin"]


async def test_while_there_is_too_much_to_read_it_greets_pings_nobody_and_says_why(world, monkeypatch):
    for name in ("LIMITS_OF_AN_EVENT", "LIMITS_OF_A_SWEEP"):
        monkeypatch.setattr(catching_up, name, (3, getattr(catching_up, name)[1]))
    world.loses_cache = 0
    await world.sweep()
    say_unheard(world, world.new_pull(is_issue=True), "ada")
    for _ in range(200):
        world.wait(minutes=1)
        world.new_pull(is_issue=True)
    pull = await world.open(body="cc @noor")
    [comment] = world.said(pull)
    assert "Thanks" in comment and "I have asked nobody yet" in comment and not (world.pinged(pull) or pull.requested)

    for _ in range(4):
        await world.sweep()
    [comment] = world.said(pull)
    assert "asked nobody yet" not in comment and "ada" not in world.pinged(pull)
    assert [who.login for who in pull.requested] == ["noor"]


async def test_a_token_that_may_not_read_issues_greets_and_pings_nobody(world):
    world.repository.private = True
    del world.permissions["issues"]
    pull = await world.open()
    assert "`issues: write`" in world.said(pull)[0] and world.pinged(pull) == [] and "issues: write" in world.summary
    world.permissions["issues"] = "write"
    await world.sweep()
    assert world.pinged(pull) == ["ada"]


@pytest.fixture
async def opt_out(world):
    """ada's, which a sweep and a seal have noted."""
    world.loses_cache = 0
    command = await world.say(await world.open(is_issue=True), "ada", "/usher optout")
    await world.sweep(days=4)
    await world.open(files=DOCS)
    return command


def damage(world, how):
    [home] = world.homes()
    if how == "unlabelled":
        home.labels = []
    elif how == "emptied":
        world.github.delete_comment(home.comments[0].id)
    else:
        del world.repository.pulls[home.number]


@pytest.mark.parametrize("how", ["unlabelled", "emptied", "deleted"])
@pytest.mark.parametrize("left", ["the cache", "the command"])
async def test_lost_preferences_are_restored_from_what_is_left(world, opt_out, how, left):
    damage(world, how)
    if left == "the cache":
        world.github.delete_comment(opt_out.id)
    else:
        world.loses_cache = 1
    assert world.pinged(await world.open()) == ["lin"] and "gone from their issue" in world.summary

    world.loses_cache = 1
    world.repository.pulls[81].comments.clear()
    assert world.pinged(await world.open()) == ["lin"] and "gone from" not in world.summary


async def test_an_issue_that_has_lost_its_label_is_still_read(world, opt_out):
    damage(world, "unlabelled")
    world.github.delete_comment(opt_out.id)
    world.loses_cache = 1
    assert world.pinged(await world.open()) == ["lin"]


async def test_a_loss_that_cannot_be_repaired_is_reported(world, opt_out):
    damage(world, "deleted")
    world.github.delete_comment(opt_out.id)
    world.loses_cache = 1
    await world.sweep()
    assert "1 of 1" in world.summary and "::warning" in world.output


async def test_a_home_that_strangers_have_filled_is_read_whole_and_another_takes_new_ones(world, opt_out):
    for _ in range(2500):
        world.github.add_comment(world.homes()[0], world.github.user("stranger"), "+1")
    command = await world.say(world.repository.pulls[81], "lin", "/usher optout")
    assert command.reactions == ["+1"] and len(world.homes()) == 2
    world.repository.pulls[81].comments.clear()
    await world.sweep()
    await world.sweep()
    world.github.requests.clear()
    assert not {"ada", "lin"} & set(world.pinged(await world.open()))
    assert len(world.github.requests) <= 5

    world.loses_cache = 1
    assert not {"ada", "lin"} & set(world.pinged(await world.open()))


async def test_an_opt_out_that_cannot_be_kept_is_never_confirmed(world):
    pull = await world.open(files=DOCS)
    await world.say(pull, "lin", "/usher away 1w")
    [home] = world.homes()
    world.github.fault_for = lambda request: "403" if f"/issues/{home.number}/" in request.path else None
    command = say_unheard(world, pull, "ada")
    with pytest.raises(Exception, match="issues: write"):
        await world.sweep()
    assert command.reactions == ["confused"] and "has not taken effect" in world.said(pull)[-1]
