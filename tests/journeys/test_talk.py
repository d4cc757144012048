"""Talk in a review that is under way costs no request, unless it could change something."""

import pytest


@pytest.fixture
async def reviewed(world):
    pull = await world.open()
    await world.review(pull, "noor", "COMMENTED", "Why not a loop?")
    world.github.requests.clear()
    return pull


async def test_talk_costs_no_request(world, reviewed):
    await world.say(reviewed, "tomas", "It would be slower.")
    await world.say_inline(reviewed, "noor", "I see.")
    await world.review(reviewed, "noor")
    assert world.github.requests == []


async def test_the_review_of_someone_who_was_asked_is_still_logged(world, reviewed):
    await world.review(reviewed, "ada")
    assert [(ask.login, ask.state) for ask in await world.log_of(reviewed)] == [("ada", "reviewed")]


async def test_a_cc_line_and_a_command_are_still_read(world, reviewed):
    await world.say(reviewed, "tomas", "cc @kenji")
    command = await world.say(reviewed, "tomas", "/usher help")
    assert ([who.login for who in reviewed.requested], command.reactions) == (["kenji"], ["+1"])


async def test_an_answer_to_a_reviewer_who_has_gone_away_moves_it_on(world, reviewed):
    await world.say(await world.open(), "noor", "/usher away 2w")
    await world.say(reviewed, "tomas", "Done.")
    assert ("noor", "released") in [(ask.login, ask.kind) for ask in await world.log_of(reviewed)]


async def test_talk_is_followed_once_a_feature_that_needs_it_is_seen_to_be_on(world, reviewed):
    world.configure("stages: on")
    await world.keep_up()
    await world.advance(minutes=1)
    await world.say(reviewed, "tomas", "Done.")
    assert reviewed.labels == ["waiting-on-review"]
