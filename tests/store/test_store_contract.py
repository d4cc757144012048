"""What the store promises. Every test runs on SQLite and on PostgreSQL."""

import asyncio
from datetime import timedelta
from itertools import pairwise

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from bot.history.change import Change
from bot.records.asks import Ask, Workload
from bot.records.memory import StoredThread
from bot.records.preferences import OPTED_OUT, Preference, WhyNot
from bot.store import changes, erasing, inbox, pacing, preferences, repositories, threads
from bot.store.database import open_database
from bot.store.repositories import StoredRepository
from tests.store.raw import run
from tests.store.shifts import job
from tests.world import START

WELCOME = pacing.Priority.WELCOME
BIG = 2**63 - 1


def repository(**details):
    usual = {"id": 7, "installation_id": 1, "account_id": 2, "full_name": "made-up/lantern", "private": False}
    return StoredRepository(**usual | {"since": START} | details)


def change(number, **details):
    return Change(number=number, created_at=START, merged_at=START + timedelta(hours=number), **details)


def opt_out(value=1, said_at=START, person_id=5):
    return Preference(person_id=person_id, login="Ada", name=OPTED_OUT, value=value, said_at=said_at)


def asking(person_id=5, **details):
    return StoredThread(asks=[Ask(person_id=person_id, login="Ada", kind="suggested", asked_at=START)], **details)


def rows_in(connection, table):
    return run(connection, f"SELECT count(*) FROM {table}").scalar_one()


async def test_ids_keep_all_64_bits(database):
    added = await database.write(repositories.add, repository(id=BIG, installation_id=BIG - 1, account_id=BIG - 2))
    await database.write(changes.save, BIG, [change(1, author="ada", ids={"ada": BIG})], from_github=True)
    await database.write(threads.save, BIG, BIG, StoredThread(), asking(BIG), START)
    await database.write(preferences.save, BIG - 2, [opt_out(person_id=BIG)])
    await database.write(inbox.add, stored := job(installation_id=BIG))
    assert await database.write(pacing.reserve, BIG, START, WELCOME, BIG) == (START, WELCOME, True)
    assert await database.read(repositories.of_installation, BIG - 1) == [replace(added, revision=1)]
    assert await database.read(threads.load, BIG, BIG) == asking(BIG, version=1)
    assert await database.read(threads.open_requests, BIG - 2, BIG, START) == 1
    assert await database.read(threads.workload, BIG, START) == [Workload(BIG, "Ada", 1, 1, 1, 1, START)]
    assert await database.read(preferences.unavailable, BIG - 2, START, [BIG, 3]) == {BIG: ("Ada", WhyNot.OPTED_OUT)}
    assert await database.read(inbox.due, "key", stored.run_at) == [stored]
    assert await database.write(erasing.forget, "ada") == 1


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=st.text(st.sampled_from("\0%:'\\_?é😀") | st.characters(codec="utf-8")))
async def test_any_text_is_kept_as_it_is_but_for_nul(database, text):
    text += "\0"
    shown = text.replace("\0", "\N{REPLACEMENT CHARACTER}")
    await database.write(repositories.erase, 7)
    await database.write(repositories.add, repository())
    await database.write(threads.save, 7, 1, StoredThread(), StoredThread(title=text), START)
    await database.write(changes.save, 7, [learned := change(1, title=text, files=[text])], from_github=True)
    await database.write(repositories.set_notice, 7, "config", text)
    await database.write(preferences.save, 2, [replace(opt_out(), name=text)])
    await database.write(inbox.add, failed := job(payload=text.encode(), attempts=1, error=text))
    assert (await database.read(threads.load, 7, 1)).title == shown
    assert await database.read(changes.load, 7) == [learned]
    assert (await database.read(repositories.by_id, 7)).notices == {"config": text}
    assert [said.name for said in await database.read(preferences.named, 2, [text])] == [shown]
    assert (await database.read(inbox.failing))[-1] == replace(failed, error=shown)


async def test_empty_lists_match_nothing(database):
    assert await database.read(preferences.named, 2, []) == []
    await database.write(preferences.save, 2, [opt_out()])
    assert await database.read(preferences.unavailable, 2, START, []) == {}
    assert await database.read(inbox.known, []) == set()


async def test_more_guids_than_a_statement_takes_can_be_looked_up(database):
    await database.write(inbox.mark, "69999", START)
    assert await database.read(inbox.known, [str(number) for number in range(70_000)]) == {"69999"}


async def test_the_last_word_counts_in_any_order(database):
    for said in (opt_out(0, START + timedelta(seconds=1)), opt_out(1)):
        await database.write(preferences.save, 2, [said])
    assert [said.value for said in await database.read(preferences.named, 2, [OPTED_OUT])] == [0]


async def test_of_two_workers_that_save_one_thread_only_one_goes_on(database):
    for old in (StoredThread(), asking(version=1)):
        saves = [database.write(threads.save, 7, 1, old, asking(), START) for _ in range(3)]
        assert sorted(await asyncio.gather(*saves)) == [False, False, True]


async def test_simultaneous_merges_each_get_a_revision(database):
    await asyncio.gather(*(database.write(repositories.add, repository()) for _ in range(3)))
    await asyncio.gather(*(database.write(changes.save, 7, [change(n)], from_github=True) for n in range(12)))
    assert (await database.read(repositories.by_id, 7)).revision == 12
    assert [len(await database.read(changes.revised, 7, n, n + 1)) for n in range(12)] == [1] * 12


async def test_simultaneous_notices_are_all_kept(database):
    await database.write(repositories.add, repository())
    await asyncio.gather(*(database.write(repositories.set_notice, 7, subject, "Look") for subject in "abcdef"))
    assert sorted((await database.read(repositories.by_id, 7)).notices) == list("abcdef")


async def test_a_history_imported_ahead_passes_to_the_repository_and_gives_way_to_github(database):
    seed = await database.write(repositories.named_for_import, "Made-Up/Lantern", START)
    await database.write(changes.save, seed.id, [change(1, title="git"), change(2, title="git")], from_github=False)
    await database.write(repositories.add, repository())
    await database.write(changes.save, 7, [change(1, title="GitHub")], from_github=True)
    await database.write(changes.save, 7, [change(1, title="git again")], from_github=False)
    assert [each.title for each in await database.read(changes.load, 7)] == ["GitHub", "git"]
    assert [each.id for each in await database.read(repositories.every)] == [7]


async def test_writes_are_paced_across_processes(database, database_url):
    other = open_database(database_url)
    slots = await asyncio.gather(
        *((database, other)[n % 2].write(pacing.reserve, 1, START, WELCOME) for n in range(14))
    )
    await other.close()
    assert sorted((slot.at - START).total_seconds() for slot in slots) == [*range(11), 11, 11, 11]  # 11: not reserved
    assert (await database.write(pacing.reserve, 2, START, WELCOME)).at == START


async def test_an_hour_holds_no_more_writes_than_github_allows(database):
    def reserve_eagerly(connection):
        slots, now = [], START
        while len(slots) < 505:
            slot, _, is_reserved = pacing.reserve(connection, 1, now, WELCOME)
            if is_reserved:
                slots.append(slot)
            now = slot
        return slots

    slots = await database.write(reserve_eagerly)
    assert min(later - earlier for earlier, later in pairwise(slots)) == timedelta(seconds=1)
    assert min(later - earlier for earlier, later in zip(slots, slots[500:], strict=False)) >= timedelta(hours=1)
    await database.write(pacing.prune, slots[-3] + timedelta(hours=1))
    assert await database.read(rows_in, "writes") == 2


async def test_pruning_keeps_what_waits_and_what_github_could_send_again(database):
    def fill(connection):
        for state, days in (("done", 7), ("done", 9), ("parked", 29), ("parked", 31), ("waiting", 400)):
            inbox.add(connection, old := job(guid=f"{state} {days}", run_at=START - timedelta(days=days)))
            if state == "done":
                inbox.finish(connection, old.guid)
            inbox.put_back(connection, old, parked=state == "parked")  # which never undoes a finish
        inbox.prune(connection, START)
        return run(connection, "SELECT guid, payload IS NULL FROM inbox ORDER BY id").all()

    assert await database.write(fill) == [("done 7", True), ("parked 29", False), ("waiting 400", False)]


async def test_erasing_a_repository_leaves_only_preferences_even_after_a_late_write(database):
    await database.write(repositories.add, repository())
    await database.write(changes.save, 7, [change(1)], from_github=True)
    await database.write(preferences.save, 2, [opt_out()])
    await database.write(repositories.take_from, 99, 7)
    assert await database.read(rows_in, "changes") == 1
    await database.write(repositories.take_from, 1, 7)
    await database.write(changes.save, 7, [change(2)], from_github=True)
    await database.write(threads.save, 7, 1, StoredThread(), asking(), START)
    await database.write(repositories.prune)
    tables = ("repositories", "changes", "threads", "asks", "preferences")
    assert [await database.read(rows_in, table) for table in tables] == [0, 0, 0, 0, 1]


async def test_forgetting_erases_every_login_of_an_account_for_good_and_keeps_the_opt_out(database):
    history = [
        change(1, author="old-name", reviewers=["lin"], ids={"old-name": 5, "lin": 6}),
        change(2, author="lin", reviewers=["Ada"], merged_by="Ada", commenters=["Ada"], cced=["Ada"], ids={"Ada": 5}),
        change(3, author="ada", addresses={"ada": "Ada <ada@example.org>"}),
        change(4, author="lin"),
    ]
    before = await database.write(repositories.add, repository())
    await database.write(changes.save, 7, history, from_github=True)
    await database.write(threads.save, 7, 9, StoredThread(), asking(), START)
    await database.write(preferences.save, 2, [opt_out()])
    assert await database.write(erasing.forget, "ADA") == 3
    await database.write(changes.save, 7, [change(5, author="new-name", ids={"new-name": 5})], from_github=True)
    left = await database.read(changes.load, 7)
    assert {name for each in left for name in (*each.people(), *each.ids, *each.addresses)} == {"lin"}
    assert len(left) == 5
    assert (await database.read(threads.load, 7, 9)).asks == []
    assert (await database.read(repositories.by_id, 7)).epoch > before.epoch  # so every process drops its cache
    assert await database.read(preferences.named, 2, [OPTED_OUT]) == [opt_out()]
