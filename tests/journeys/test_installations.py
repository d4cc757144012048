"""Suspending, renaming, transferring, removing and uninstalling, with deliveries that come late and out of order."""

from itertools import permutations
from pathlib import Path

import pytest

from bot.jobs.upkeep import start_upkeep
from bot.offline.github.webhooks import about_installation, about_pull, about_repository
from bot.store import changes, erasing, repositories, threads


async def learned(world):
    return await world.services.database.read(changes.load, world.repository.id)


def about(world, action):
    return about_installation(world.repository.installation, action, world.repository)


def remove(world):
    removed, world.repository.installation = about(world, "removed"), None
    return removed


def uninstall(world):
    del world.github.installations[world.repository.installation.id]
    return about(world, "deleted")


def reinstall(world):
    world.repository.installation = world.github.install(world.repository.owner)
    return about(world, "created")


def rename(world, full_name, action="renamed"):
    world.github.rename(world.repository, full_name)
    return about_repository(world.repository, "repository", action=action)


def suspend(world, suspended):
    world.repository.installation.suspended = suspended
    return about(world, "suspend" if suspended else "unsuspend")


async def test_a_suspension_keeps_history_and_what_it_held_up_is_done_when_it_ends(world):
    await world.send(about_pull(pull := world.new_pull(), "opened"))
    await world.deliver(suspend(world, True))
    await world.advance(hours=3)
    (merged := world.new_pull()).merge(world.github.user("noor"), world.clock.now())
    assert (world.said(pull), len(await learned(world)), (await world.stored()).suspended) == ([], 80, True)
    await world.deliver(suspend(world, False))
    assert len(world.said(pull)) == 1
    assert (await learned(world))[-1].number == merged.number


@pytest.mark.parametrize("last", [True, False])
async def test_suspensions_out_of_order_end_as_github_has_it(world, last):
    await world.deliver(*reversed([suspend(world, not last), suspend(world, last)]))
    assert (await world.stored()).suspended == last


async def test_the_end_of_a_suspension_is_noticed_without_its_delivery(world):
    await world.deliver(suspend(world, True))
    await start_upkeep(world.services)
    await world.advance(hours=1)
    assert (await world.stored()).suspended
    suspend(world, False)
    await world.advance(minutes=66)
    assert not (await world.stored()).suspended


@pytest.mark.parametrize("is_announced", [True, False])
@pytest.mark.parametrize("is_reused", [True, False])
async def test_a_rename_keeps_history_and_a_comment_goes_to_the_right_repository(world, is_announced, is_reused):
    opened = about_pull(pull := world.new_pull(), "opened")
    renamed = rename(world, "made-up/beacon")
    namesakes = world.new_pull(repository=world.add_project("made-up/lantern")) if is_reused else None
    await world.deliver(*[renamed] * is_announced, opened)
    assert "ada" in world.pinged(pull)
    assert not namesakes or (namesakes.number, namesakes.comments) == (pull.number, [])
    assert ((await world.stored()).full_name, len(await learned(world))) == ("made-up/beacon", 80)


async def test_renames_and_changes_of_visibility_out_of_order_end_as_github_has_it(world):
    stale = [rename(world, "made-up/beacon"), about_repository(world.repository, "repository", action="publicized")]
    world.repository.private = True
    await world.deliver(rename(world, "made-up/torch"), *stale)
    stored = await world.stored()
    assert (stored.full_name, stored.private) == ("made-up/torch", True)


async def test_a_first_delivery_under_a_name_that_is_anothers_by_now_is_served(bare_world):
    world = bare_world
    opened = about_pull(pull := world.new_pull(), "opened")
    rename(world, "made-up/beacon")
    world.github.add_repository("made-up/lantern", installation=None)
    await world.deliver(opened)
    assert "ada" in world.pinged(pull)


@pytest.mark.parametrize("private", [True, False])
async def test_a_removal_erases_history_even_if_another_repository_has_the_name_by_now(world, private):
    world.repository.private = private
    late = about_pull(pull := world.new_pull(), "opened")
    removed = remove(world)
    rename(world, "made-up/beacon")
    await world.install(other := world.add_project("made-up/lantern"))
    await world.deliver(removed, late)
    assert (await world.stored(), await learned(world), pull.comments) == (None, [], [])
    assert len(await world.services.database.read(changes.load, other.id)) == 80


@pytest.mark.parametrize("order", list(permutations(range(3))))
async def test_a_transfer_starts_afresh_under_the_new_owner_in_any_order(world, order):
    await world.say(await world.open(), "ada", "/usher optout")
    removed = remove(world)
    world.repository.installation = world.github.install(world.github.user("elsewhere", type="Organization"))
    deliveries = [removed, rename(world, "elsewhere/lantern", "transferred"), about(world, "added")]
    await world.deliver(*(deliveries[place] for place in order))
    stored = await world.stored()
    assert (stored.full_name, stored.account_id) == ("elsewhere/lantern", world.repository.owner.id)
    assert len(await learned(world)) == 80
    assert "ada" in world.pinged(await world.open())  # she opted out with the old account only


async def test_a_transfer_to_an_account_without_the_app_erases_history(world):
    transferred = rename(world, "elsewhere/lantern", "transferred")
    remove(world)
    await world.deliver(transferred)
    assert (await world.stored(), await learned(world)) == (None, [])


async def test_deleting_a_repository_erases_history(world):
    await world.deliver(about_repository(world.repository, "repository", action="deleted"))
    assert (await world.stored(), await learned(world)) == (None, [])


async def test_a_late_removal_of_a_repository_that_is_back_erases_nothing(world):
    pull = await world.open()
    await world.deliver(about(world, "added"), about(world, "removed"))
    assert (await world.services.database.read(threads.load, world.repository.id, pull.number)).asks


async def test_uninstalling_leaves_no_trace_in_the_file_and_late_deliveries_bring_nothing_back(world):
    await world.open(title="A confidential title")
    late = [about(world, "created"), about(world, "added"), about_pull(world.new_pull(), "opened")]
    await world.deliver(uninstall(world), *late, about(world, "unsuspend"))
    assert await world.services.database.read(repositories.every) == []
    file = Path(world.services.database.engine.url.database)
    await world.restart()
    stored = b"".join(path.read_bytes() for path in file.parent.glob(f"{file.name}*"))
    assert [text for text in (b"confidential", b"src/parser", b"lantern") if text in stored] == []


@pytest.mark.parametrize("step", [1, -1], ids=["in order", "out of order"])
async def test_opt_outs_and_forgetting_outlive_a_reinstall_and_its_import(world, step):
    await world.say(await world.open(), "ada", "/usher optout")
    await world.services.database.write(erasing.forget, "lin")
    assert not {"ada", "lin"} & set(world.pinged(await world.open()))
    await world.deliver(*[uninstall(world), reinstall(world)][::step])
    history = await learned(world)
    assert len(history) == 80
    assert {"ada", "lin"} & {person for change in history for person in change.people()} == {"ada"}
    pull = await world.open()
    assert len(world.said(pull)) == 1
    assert not {"ada", "lin"} & set(world.pinged(pull))


@pytest.mark.parametrize("is_announced", [True, False])
async def test_a_repository_out_of_reach_keeps_its_history_and_is_caught_up_when_it_is_back(world, is_announced):
    installation, world.repository.private = world.repository.installation, True
    remove(world)
    await world.advance(minutes=2)
    await start_upkeep(world.services)
    await world.advance(minutes=2)
    assert (list((await world.stored()).notices), len(await learned(world))) == (["reach"], 80)

    world.new_pull().merge(world.github.user("noor"), world.clock.now())
    world.repository.installation = installation
    await (world.deliver(about(world, "added")) if is_announced else world.advance(minutes=66))
    assert ((await world.stored()).notices, len(await learned(world))) == ({}, 81)
