"""`r?`, as triagebot's users write it."""

import pytest

from tests.world import requested

pytestmark = pytest.mark.both_forms


def assignees(pull):
    return [who.login for who in pull.assignees]


@pytest.mark.parametrize("text", ["r? @noor", "r? noor", "R? Noor please", "This is ready now. r? noor"])
@pytest.mark.parametrize("speaker", ["tomas", "mei", "ada"])
async def test_it_moves_the_assignment(world, speaker, text):
    world.configure("reviewers: {assign: true, max: 1}")
    pull = await world.open()
    await world.say(pull, speaker, text)
    await world.advance(days=3)
    assert assignees(pull) == requested(pull) == ["noor"]


async def test_it_can_go_back_to_the_first_reviewer(world):
    world.configure("reviewers: {assign: true}")
    pull = await world.open()
    for name in ("noor", "ada", "noor"):
        await world.say(pull, "tomas", f"r? {name}")
        assert assignees(pull) == [name]


async def test_the_request_moves_with_the_assignment(world):
    world.configure("reviewers: {assign: true, max: 1}")
    pull = await world.open()
    for speaker, name in (("tomas", "noor"), ("tomas", "kenji"), ("mei", "ines")):
        await world.say(pull, speaker, f"r? {name}")
        assert assignees(pull) == requested(pull) == [name]


async def test_in_the_description_it_decides_the_first_assignee(world):
    world.configure("reviewers: {assign: true}")
    pull = await world.open(body="A fix.\n\nr? noor")
    assert (assignees(pull), requested(pull), world.pinged(pull)) == (["noor"], ["noor"], [])


async def test_a_claim_stands_and_a_passer_by_moves_nothing(world):
    world.configure("reviewers: {assign: true}")
    pull = await world.open()
    await world.say(pull, "stranger", "r? noor")
    assert assignees(pull) == ["ada"]
    await world.say(pull, "ada", "/usher claim")
    await world.say(pull, "tomas", "r? noor")
    assert assignees(pull) == ["ada", "noor"]


@pytest.mark.parametrize(
    "text", ["Is this an error? lin", "Whom do I r? for this one", "`r? lin`", "> r? lin", "r? me"]
)
async def test_other_text_names_nobody(world, text):
    pull = await world.open()
    await world.say(pull, "tomas", text)
    assert requested(pull) == [] and len(world.said(pull)) == 1


@pytest.mark.parametrize("name", ["@outsider", "@nooor", "compiler", "other-org/team", "@tomas"])
async def test_a_name_that_cannot_be_asked_gets_a_reply_and_changes_nothing(world, name):
    world.github.user("outsider")
    world.configure("reviewers: {assign: true}")
    pull = await world.open()
    await world.say(pull, "ada", f"r? {name}")
    await world.advance(hours=2)
    [_, reply] = world.said(pull)
    assert f"I cannot ask `{name.removeprefix('@')}`" in reply
    assert (assignees(pull), world.pinged(pull)) == (["ada"], ["ada"])


async def test_a_mistyped_name_in_the_description_is_answered_in_the_welcome(world):
    pull = await world.open(body="r? @nooor")
    assert "I cannot ask `nooor`" in world.said(pull)[0] and world.pinged(pull) == ["ada"]


async def test_someone_who_has_opted_out_is_not_asked_by_a_bare_name(world):
    world.configure("reviewers: {assign: true}")
    pull = await world.open()
    await world.say(pull, "noor", "/usher optout")
    await world.say(pull, "tomas", "r? noor")
    assert "has opted out" in world.said(pull)[-1]
    assert (assignees(pull), requested(pull)) == (["ada"], [])


@pytest.mark.parametrize("ending", ["r? @lin", "/usher suggest"])
async def test_ghost_in_the_description_asks_for_nobody_until_someone_is_named(world, ending):
    world.configure("reminders: on")
    pull = await world.open(body="An experiment.\n\nr? @ghost")
    await world.say(pull, "tomas", "cc @mei for your information")
    await world.advance(days=10)
    assert (world.pinged(pull), requested(pull)) == ([], [])
    await world.say(pull, "tomas", ending)
    assert world.pinged(pull) or requested(pull)
    assert "ghost" not in world.said(pull)[0]


async def test_ghost_in_a_comment_takes_the_assignee_off(world):
    world.configure("reviewers: {assign: true}\nreminders: on")
    pull = await world.open()
    await world.say(pull, "tomas", "r? ghost")
    await world.advance(days=10)
    assert assignees(pull) == [] and set(world.pinged(pull)) <= {"ada"} and len(world.said(pull)) == 1
