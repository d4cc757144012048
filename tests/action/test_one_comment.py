"""However runs are repeated, cut off or overlapped, there is one comment, and nobody else's text passes for it."""

import asyncio
import itertools
from contextlib import suppress

import pytest

from bot.offline.github.webhooks import about_comment, about_pull
from bot.sealed import seals
from bot.text import sticky
from tests.action_world import Cancelled, cancel_after
from tests.world import DOCS, mentioned, requested


def take_turns(world, pauses):
    """Has each request wait a different time, so that runs at once interleave in another way for each value."""
    waits = itertools.cycle(pauses)

    async def transport(*request):
        for _ in range(next(waits)):
            await asyncio.sleep(0)
        return await world.github(*request)

    world.transport = transport


def echo(world, pull, text):
    return world.github.add_comment(pull, world.github.user(world.login), text)


async def test_a_repeated_run_writes_nothing(world):
    pull = await world.open(body="cc @noor")
    asked = about_comment(pull, await world.say(pull, "sven", "/usher why"))
    world.github.requests.clear()
    await world.deliver(about_pull(pull, "opened"), asked)
    await world.run()
    assert [request.path for request in world.github.requests if request.is_write or request.path == "Rewrite"] == []


@pytest.mark.parametrize("requests", range(1, 16))
async def test_a_run_that_is_cancelled_anywhere_is_finished_by_the_next_sweep(world, requests):
    world.configure("stages:\nreviewers: {notify: request}")
    await world.run()
    pull = world.new_pull()
    command = world.github.add_comment(pull, pull.author, "/usher help")
    cancel_after(world, requests)
    with suppress(Cancelled):
        await world.run("pull_request_target", about_pull(pull, "opened").payload)
    world.transport = world.github
    await world.advance(hours=1)

    welcome, reply = world.said(pull)
    assert "Thanks" in welcome and "/usher optout" in reply
    assert (requested(pull), pull.labels, command.reactions) == (["ada"], ["waiting-on-review"], ["+1"])
    await world.advance(days=2)
    assert requested(pull) == ["ada", "lin"] and len(world.said(pull)) == 2


@pytest.mark.parametrize("pauses", [(0,), (0, 3), (5, 0, 0), (1, 9, 2, 0), (0, 0, 20), (7, 1, 1, 1, 30)])
async def test_runs_at_once_leave_one_comment_and_one_reply(world, pauses):
    world.loses_cache = 0
    await world.run()
    pull = world.new_pull()
    world.github.add_comment(pull, pull.author, "/usher help")
    take_turns(world, pauses)
    opened = about_pull(pull, "opened").payload
    await asyncio.gather(
        world.run("pull_request_target", opened), world.run("pull_request_target", opened), world.run()
    )

    assert sum("Thanks" in text for text in world.said(pull)) == 1
    assert len(world.said(pull)) == 2 and world.pinged(pull) == ["ada"]


async def test_a_comment_is_found_behind_hundreds_of_later_ones(world):
    pull = await world.open()
    for _ in range(250):
        world.github.add_comment(pull, None, "By a deleted account")
    await world.advance(days=2)
    assert len(world.said(pull)) == 1 and world.pinged(pull) == ["ada", "lin"]


@pytest.mark.parametrize("before", ["", "You said:\n"])
async def test_an_echo_of_a_real_comment_is_not_ushers(world, before):
    real = (await world.open(files=DOCS)).comments[0].body
    pull = world.new_pull()
    texts = [
        real,
        seals.sealed(real, seals.Seal(pull.number, 1, seals.SEAL.search(real)[3])),
        seals.SEAL.sub("", real),
    ]
    echoes = [echo(world, pull, before + text) for text in texts]
    await world.change(pull, "opened")

    assert [each.body for each in pull.comments[:3]] == [before + text for text in texts] and pull.comments[
        :3
    ] == echoes
    assert mentioned(pull.comments[3].body) == ["ada"]


@pytest.mark.parametrize("by", ["workflow", "stranger"])
async def test_a_seal_with_the_right_id_counts_neither_after_a_workflows_words_nor_from_a_person(world, by):
    real = (await world.open(files=DOCS)).comments[0].body
    pull = world.new_pull()
    author = world.github.user(world.login if by == "workflow" else by)
    forged = world.github.add_comment(pull, author, "Preview")
    body = seals.sealed(real, seals.Seal(pull.number, forged.id, seals.SEAL.search(real)[3]))
    world.github.edit_comment(forged.id, f"Preview of {body}" if by == "workflow" else body, author)
    await world.change(pull, "opened")
    assert mentioned(pull.comments[1].body) == ["ada"]


async def test_a_forged_unsealed_comment_cannot_silence_usher(world):
    pull = world.new_pull()
    echo(world, pull, seals.sealed(sticky.render({"ccs": "cc @victim"}), seals.Seal(pull.number)))
    await world.change(pull, "opened")
    assert world.pinged(pull) == ["ada"] and len(pull.comments) == 1


async def test_a_maintainers_edit_keeps_the_state(world):
    pull = await world.open()
    text = f"Note: see the wiki.\r\n{pull.comments[0].body}".replace("@ada", "")
    world.github.edit_comment(pull.comments[0].id, text, world.github.user("mei"))
    await world.advance(days=2)
    assert world.pinged(pull) == ["lin"] and "see the wiki" in world.said(pull)[0]


async def test_with_a_persons_token_ushers_words_are_not_taken_for_theirs(world):
    world.login = "mei"
    pull = await world.open()
    await world.say(pull, "mei", "/usher why")
    await world.advance(days=2)
    assert (mentioned(world.said(pull)[0]), requested(pull)) == (["ada", "lin"], [])
    assert sum("**ada** reviewed" in text for text in world.said(pull)) == 2


async def test_a_state_stays_within_githubs_limit_under_a_flood_of_commands(world, monkeypatch):
    monkeypatch.setattr("bot.action.kept_thread.LONGEST_STATE", 700)
    monkeypatch.setattr("bot.action.stored_state._KEPT_ENTRIES", 5)
    pull = await world.open()
    for number in range(30):
        world.github.add_comment(pull, world.github.user(f"stranger{number}"), "/usher nonsense")
    await world.run()
    assert len(world.state_of(pull).memory.states["commands"]["answered"]) == 5
    assert [ask.login for ask in await world.log_of(pull)] == ["ada"]


async def test_a_deleted_reminder_stays_deleted_where_there_is_no_welcome(world):
    world.configure("reminders: {after_days: 2, times: 1}\nwelcome: off\nreviewers: off")
    pull = await world.open()
    await world.request_review(pull, "ada")
    await world.advance(days=2, hours=1)
    [reminder] = pull.comments
    world.github.delete_comment(reminder.id)
    await world.push(pull)
    await world.advance(days=4)
    assert pull.comments == []
