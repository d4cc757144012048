"""What counts as the start and the end of the wait for a first review."""

from datetime import timedelta

import pytest

from bot.github.remote import Remote
from bot.github.token import ReadOnlyClient
from bot.offline.github.api import PERSONAL_TOKEN
from bot.waits_reader import read_waits


async def read(world, before=None):
    client = ReadOnlyClient(world.github, "http://127.0.0.1", world.clock, PERSONAL_TOKEN)
    return await read_waits(Remote(client, world.repository.full_name), before)


async def hours_waited(world, pull):
    wait = (await read(world)).waits[pull.number]
    return round((wait.ended_at - wait.ready_at) / timedelta(hours=1)) if wait.is_reviewed else None


@pytest.mark.parametrize("way", ["a draft", "a title", "made a draft"])
async def test_time_in_which_it_was_unfinished_does_not_count(world, way):
    pull = await world.open(draft=way == "a draft", title="WIP: x" if way == "a title" else "x")
    if way == "made a draft":
        await world.change(pull, "converted_to_draft", draft=True)
    await world.review(pull, "lin", "COMMENTED")
    await world.advance(days=30)
    assert pull.number not in (await read(world)).waits
    await world.change(pull, "edited" if way == "a title" else "ready_for_review", draft=False, title="x")
    await world.advance(hours=1)
    await world.review(pull, "ada")
    assert await hours_waited(world, pull) == 1


@pytest.mark.parametrize(
    ("login", "words", "hours"),
    [
        ("ada", "ACK 1234567", 2),
        ("ada", "Please add a test for this.", 2),
        ("ada", "Thanks!", None),
        ("stranger", "Any news on this?", None),
        ("stranger", "LGTM", None),
        ("tomas", "LGTM", None),
    ],
)
async def test_a_review_in_a_comment_counts(world, login, words, hours):
    pull = await world.open()
    await world.advance(hours=2)
    await world.say(pull, login, words)
    assert await hours_waited(world, pull) == hours


async def test_a_later_read_takes_in_only_what_has_changed(world):
    pull = await world.open()
    await world.advance(days=1)
    before = await read(world)
    await world.advance(days=1)
    await world.change(pull, "closed", closed=True)
    world.github.requests.clear()
    log = await read(world, before)
    assert (
        len(world.github.requests) == 1
        and len(log.waits) == 81
        and log.first_greeted_at == pull.created_at.replace(microsecond=0)
    )
    assert log.waits[pull.number].ended_at and not log.waits[pull.number].is_reviewed


async def test_a_passer_by_does_not_end_the_wait(world):
    pull = await world.open()
    await world.review(pull, "stranger")
    await world.advance(hours=3)
    await world.review(pull, "ada")
    assert await hours_waited(world, pull) == 3


async def test_time_in_which_it_was_closed_does_not_count(world):
    await world.change(pull := await world.open(), "closed", closed=True)
    await world.advance(days=5)
    await world.change(pull, "reopened", closed=False)
    await world.advance(hours=1)
    await world.review(pull, "ada")
    assert await hours_waited(world, pull) == 1
