from bot.jobs import histories
from bot.store import erasing, repositories


async def test_a_history_pushed_out_of_memory_is_rebuilt_with_what_changed_meanwhile(world, monkeypatch):
    monkeypatch.setattr(histories, "MOST_BYTES", 1000)
    await world.restart()
    other = world.add_project("made-up/other")
    await world.install(other)
    database, of = world.services.database, world.services.histories.of
    first = await of(await world.stored())
    await of(await database.read(repositories.by_id, other.id))
    await world.merge(world.new_pull(), "noor")
    again = await of(await world.stored())
    assert again is not first
    assert len(again.experience) == 81

    await of(await database.read(repositories.by_id, other.id))
    await database.write(erasing.forget, "ada")
    assert "ada" not in (await of(await world.stored())).ids
