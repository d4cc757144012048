import asyncio

import pytest

from bot.errors import BadInput
from bot.offline.github.webhooks import about_comment
from bot.records.preferences import OPTED_OUT, Preference
from bot.sealed import seals
from tests.world import DOCS


async def test_they_are_kept_on_a_closed_issue_with_one_comment_a_person(world):
    world.loses_cache, talk = 1, await world.open(is_issue=True)
    assert world.homes() == []
    for command in ("away 1w", "subscribe net", "back", "optout"):
        await world.say(talk, "ada", f"/usher {command}")
    [home] = world.homes()
    assert home.closed and len(home.comments) == 1 and "@" not in home.comments[0].body
    assert world.pinged(await world.open(title="[net]")) == ["lin"]
    await world.say(talk, "ada", "/usher optin")
    assert world.pinged(await world.open(title="[net]", files=DOCS)) == ["mei", "ada"]


async def test_runs_at_once_lose_none(world):
    issues = [await world.open(is_issue=True) for _ in range(3)]
    said = zip(issues, ("ada", "ada", "lin"), ("optout", "subscribe net", "away 2w"), strict=True)
    comments = [
        about_comment(on, world.github.add_comment(on, world.github.user(by), f"/usher {c}")) for on, by, c in said
    ]
    world.github.seconds_a_request = 0.001
    await asyncio.gather(*(world.run("issue_comment", each.payload) for each in comments))
    for issue in issues:
        issue.comments.clear()  # so that only what was kept can count

    assert not {"ada", "lin"} & set(world.pinged(await world.open(title="[net]")))
    await world.say(issues[0], "ada", "/usher optin")
    assert world.pinged(await world.open(title="[net]", files=DOCS)) == ["mei", "ada"]


async def test_with_issues_switched_off_the_command_is_refused_in_words(world):
    world.repository.has_issues, pull = False, await world.open(files=DOCS)
    assert (await world.say(pull, "ada", "/usher optout")).reactions == ["confused"]
    assert "it has not taken effect" in world.said(pull)[1]


async def test_without_the_permission_the_command_is_refused_and_the_run_names_it(world):
    world.permissions["issues"], pull = "read", await world.open(files=DOCS)
    command = world.github.add_comment(pull, world.github.user("ada"), "/usher optout")
    with pytest.raises(BadInput, match="Add `issues: write`"):
        await world.run("issue_comment", about_comment(pull, command).payload)
    assert command.reactions == ["confused"] and "`issues: write`" in world.said(pull)[1]


async def test_a_locked_home_is_unlocked_only_to_take_a_new_preference(world):
    talk = await world.open(is_issue=True)
    await world.say(talk, "ada", "/usher optout")
    world.homes()[0].locked = True
    await world.say(talk, "lin", "/usher optout")
    talk.comments.clear()
    [home] = world.homes()
    assert home.locked and not {"ada", "lin"} & set(world.pinged(await world.open()))


async def test_more_than_a_page_of_people_are_all_read(world):
    talk = await world.open(is_issue=True)
    await world.say(talk, "ada", "/usher optout")
    for _ in range(150):
        world.github.add_comment(world.homes()[0], world.github.user("stranger"), "Hello")
    talk.comments.clear()
    assert world.pinged(await world.open()) == ["lin"]


@pytest.mark.parametrize("login", ["github-actions[bot]", "stranger"])
async def test_nobody_can_opt_another_in_through_an_echo_or_a_comment(world, login):
    await world.say(await world.open(is_issue=True), "ada", "/usher optout")
    [home], author = world.homes(), world.github.user(login)
    opt_in = Preference(
        person_id=world.github.user("ada").id, login="ada", name=OPTED_OUT, value=0, said_at=world.clock.now()
    )
    forged = world.github.add_comment(home, author, "")
    guess = forged.id if login == "stranger" else forged.id - 1
    forged.body = seals.sealed("Hello", seals.Seal(home.number, guess, seals.encode([opt_in])))
    assert world.pinged(await world.open()) == ["lin"]


async def test_an_opt_out_whose_run_was_lost_still_counts_for_the_next_pull_request(world):
    command = world.github.add_comment(await world.open(files=DOCS), world.github.user("ada"), "/usher optout")
    assert world.pinged(await world.open()) == ["lin"]
    assert command.reactions == ["+1"]


async def test_going_away_moves_on_all_that_waits_for_them_in_the_same_run(world):
    pulls = [await world.open(), await world.open()]
    await world.say(await world.open(is_issue=True), "ada", "/usher away 1w")
    assert [world.pinged(pull) for pull in pulls] == [["lin"], ["lin"]]


async def test_a_claim_with_no_comment_to_keep_it_in_gets_one(world):
    pull = await world.open(draft=True)
    await world.say(pull, "noor", "/usher claim")
    await world.change(pull, "ready_for_review", draft=False)
    await world.advance(days=3)
    assert len(world.said(pull)) == 2 and world.pinged(pull) == []
