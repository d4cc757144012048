"""A command is not a review, wherever it is written. These run in both forms."""

import pytest

pytestmark = pytest.mark.both_forms

PLACES = ["conversation", "review thread", "review summary"]


async def write(world, pull, place, text):
    if place == "review summary":
        await world.review(pull, "ada", "COMMENTED", text)
    else:
        await (world.say_inline if place == "review thread" else world.say)(pull, "ada", text)


async def waiting_for_ada(world):
    world.configure("reminders: {after_days: 2}\nstages: on")
    pull = await world.open()
    await world.advance(minutes=5)
    assert (world.pinged(pull), pull.labels) == (["ada"], ["waiting-on-review"])
    return pull


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    "text",
    [
        "stop",
        "Please stop.",
        "/usher optout",
        "/usher optout please",
        "Not my area any more.\n/usher optout",
        "/usher away 2w",
        "/usher pass",
        pytest.param("@usher stop", marks=pytest.mark.app_only("the Action has no name")),
    ],
)
async def test_the_next_is_asked_at_once_when_a_reviewer_drops_out(world, place, text):
    pull = await waiting_for_ada(world)
    await write(world, pull, place, text)
    assert "lin" in world.pinged(pull)
    assert pull.labels == ["waiting-on-review"]
    await world.advance(hours=51)
    assert "tomas" not in world.pinged(pull)


@pytest.mark.parametrize("place", PLACES)
async def test_the_next_is_asked_in_time_after_a_command_that_only_asks_usher(world, place):
    pull = await waiting_for_ada(world)
    await write(world, pull, place, "/usher why")
    assert "lin" not in world.pinged(pull)
    await world.advance(days=3)
    assert "lin" in world.pinged(pull)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("text", ["Please add a test.\n/usher optout", "Stop.\nThis should not be public."])
async def test_a_request_for_a_change_is_a_review_whatever_comes_with_it(world, place, text):
    pull = await waiting_for_ada(world)
    await write(world, pull, place, text)
    assert "lin" not in world.pinged(pull)
    assert pull.labels == ["waiting-on-author"]


async def test_a_review_still_counts_after_its_writer_opts_out_in_a_thread(world):
    pull = await waiting_for_ada(world)
    await write(world, pull, "review thread", "Please add a test.")
    await write(world, pull, "review thread", "/usher optout")
    assert "lin" not in world.pinged(pull)
    assert pull.labels == ["waiting-on-author"]


async def test_an_approval_counts_even_if_its_text_is_only_a_command(world):
    pull = await waiting_for_ada(world)
    await world.review(pull, "ada", "APPROVED", "/usher optout")
    assert "lin" not in world.pinged(pull)
    assert pull.labels == ["ready-to-merge"]


async def test_someone_who_mistypes_an_opt_out_is_told_that_an_edit_will_not_do(world):
    pull = await world.open()
    await world.say(pull, "ada", "/usher optuot")
    assert "Did you mean `/usher optout`? Please write a new comment, since I ignore edits." in world.said(pull)[-1]
