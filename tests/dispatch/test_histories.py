"""The server keeps the busiest histories in memory, and all of them in the database."""

import pytest
from sqlalchemy import select

from bot.jobs import histories
from bot.ranking.model import rank
from bot.ranking.proposal import Proposal
from bot.store import erasing, repositories, tables
from bot.store import histories as stored_histories


@pytest.fixture
def times_learned(monkeypatch):
    calls, learn = [], stored_histories.learn
    monkeypatch.setattr(stored_histories, "learn", lambda *arguments: calls.append(1) or learn(*arguments))
    return calls


async def history_of(world):
    return await world.services.histories.of(await world.stored())


async def stored_bytes(world):
    query = select(tables.histories.c.history)
    return await world.services.database.read(lambda connection: b"".join(connection.scalars(query)))


async def test_after_a_restart_it_is_loaded_and_gains_the_merges_since(world, times_learned):
    await world.merge(world.new_pull(), "noor")
    await world.restart()
    history = await history_of(world)
    assert (len(history.experience), times_learned) == (81, [])
    afresh = await world.services.database.read(stored_histories.learn, await world.stored())
    proposal = Proposal(at=world.clock.now(), files=["src/parser/lexer.py"])
    assert rank(history.experience, proposal) == rank(afresh.history.experience, proposal) != []


async def test_one_that_was_pushed_out_of_memory_is_not_learned_again(world, monkeypatch, times_learned):
    monkeypatch.setattr(histories, "MOST_BYTES", 1000)
    await world.restart()
    await world.install(other := world.add_project("made-up/other"))
    first = await history_of(world)
    times_learned.clear()
    await world.services.histories.of(await world.services.database.read(repositories.by_id, other.id))
    assert await history_of(world) is not first and not times_learned


async def test_it_is_stored_again_once_it_has_gained_enough(world, monkeypatch):
    monkeypatch.setattr(histories, "_STORED_EVERY", 2)
    for expected in (80, 82):
        await world.merge(world.new_pull(), "noor")
        await history_of(world)
        stored = await world.services.database.read(stored_histories.load, await world.stored())
        assert len(stored.history.experience) == expected


async def test_forget_erases_it_and_one_that_was_being_learned_meanwhile_is_not_stored(world):
    database, repository = world.services.database, await world.stored()
    assert b"kenji" in await stored_bytes(world)
    earlier = await database.read(stored_histories.learn, repository)
    await database.write(erasing.forget, "kenji")
    await database.write(stored_histories.save, repository.id, earlier)
    assert not await stored_bytes(world)
    assert "kenji" not in (await history_of(world)).ids
    assert b"ada" in await stored_bytes(world) and b"kenji" not in await stored_bytes(world)


@pytest.mark.parametrize("damage", [lambda stored: stored[:-50], lambda stored: b"0.0.1 1" + stored[7:]])
async def test_one_that_is_damaged_or_from_another_version_is_learned_again(world, damage):
    damaged = tables.histories.update().values(history=damage(await stored_bytes(world)))
    await world.services.database.write(lambda connection: connection.execute(damaged))
    await world.restart()
    assert world.pinged(await world.open()) == ["ada"]


async def test_an_erased_repository_leaves_none(world):
    await world.services.database.write(repositories.erase, world.repository.id)
    assert not await stored_bytes(world)
