"""Catching up on what no delivery reported: after an outage or failed deliveries, and when taking over from the Action.

Nobody is pinged while one of these jobs waits, since an unread comment may be an opt-out.
"""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from bot.dispatch.config_files import config_files
from bot.dispatch.missed_events import SWEEP, sweep_payload
from bot.dispatch.repository import Context
from bot.github.nodes import Listed, Overview
from bot.github.payloads import decode_payload
from bot.github.remote import WORKFLOW_PATH
from bot.jobs.gaps import INSTALLED, ONLY_PREFERENCES
from bot.jobs.services import Services, thread_key
from bot.jobs.threads import open_context
from bot.jobs.unread import OVERLAP, Reader, Search, changed_threads
from bot.records.preferences import Preference
from bot.sealed.preferences import last_words, read_home
from bot.sealed.threads import Carried, carried_in
from bot.sealed.trust import Trust
from bot.store import repositories
from bot.store.inbox import Job
from bot.writing.storage import NotKept

# The App takes over the Action's pull requests, except those with no update or timer within this period.
LEFT_FOR_GOOD_AFTER = timedelta(days=30)
# A pull request that the Action never reached is still greeted if it is a draft or was updated within this period.
STILL_TO_GREET_FOR = timedelta(days=3)
# This many recent pull requests are searched for seals, to find out whether the Action has run here.
_PULLS_THAT_TELL = 30


class _Left(NamedTuple):
    """What the Action has left to do."""

    unread_since: datetime  # commands after this time may be unread
    pulls: dict[int, bool]  # by number, for each one to take over: whether it still needs a greeting


async def catch_up(services: Services, job: Job) -> None:
    """Reads missed comments, saves the preferences in them, and adds a job for each thread that needs one."""
    payload = decode_payload(job.payload)
    assert payload.repository and payload.thread and payload.thread.updated_at
    repository = await services.database.read(repositories.by_id, payload.repository.id)
    if not repository or repository.installation_id != job.installation_id:
        return
    context, _ = await open_context(services, repository, [])
    search = Search(since=max(payload.thread.updated_at, repository.since), started_at=services.clock.now())
    overview = await context.remote.overview(asToken=True, withActivity=payload.action != INSTALLED)
    left = _Left(search.since, {})
    if payload.action == INSTALLED:
        if not (found := await _take_over(context, overview)):
            return
        left, search.since = found, found.unread_since
    unanswered, changed = await _read_since(services, context, overview, search)
    if payload.action == ONLY_PREFERENCES:
        # No thread needs a job here, because GitHub is asked to send the failed deliveries again.
        return
    numbers = dict.fromkeys([*unanswered, *(left.pulls if payload.action == INSTALLED else reversed(changed))])

    def add_jobs(connection: Connection) -> None:
        for number in numbers:
            missed = sweep_payload(repository.id, repository.full_name, number, search.since)
            missed.action = "opened" if left.pulls.get(number) else None
            key = thread_key(repository.id, number)
            services.runner.enqueue(
                connection, services.job(f"{job.guid}:{number}", key, SWEEP, missed, job.installation_id)
            )

    await services.database.write(add_jobs)


async def _read_since(
    services: Services, context: Context, overview: Overview, search: Search
) -> tuple[list[int], list[int]]:
    """Saves the preferences that were set since `search.since`.

    Returns the numbers of the threads with unanswered commands, and of the pull requests that have changed.
    """
    known, app_name = context.storage.known, await context.credentials.app_name()
    config = config_files(overview, context.schema, known.good_config, known.organisation_config).config
    reader = Reader(context.remote, known.id, services.features, config, app_name)
    unanswered, changed = [], []
    async for page in changed_threads(context.remote, search, overview):
        for thread in page:
            said = await reader.said_on(thread, search.since)
            await _save(context, said.preferences)
            if said.unanswered_since:
                unanswered.append(thread.number)
            if thread.is_pull and thread.updated_at >= search.since:
                changed.append(thread.number)
    return unanswered, changed


async def _take_over(context: Context, overview: Overview) -> _Left | None:
    """Saves the Action's preferences and returns its unfinished work, or None if the Action has not run here."""
    remote, trust, now = context.remote, Trust(context.remote, overview), context.remote.client.clock.now()
    homes = [await read_home(remote, home, trust) for home in (overview.homes.page if overview.homes else ())]
    kept = last_words(each for home in homes for said in home.values() for each in said)
    await _save(context, [[each] for each in kept])
    recent = await remote.pulls("OPEN", "CLOSED", "MERGED", most=_PULLS_THAT_TELL)
    carried = [held for pull in recent if (held := await _carried_on(pull, trust))]
    began_at = min((each.installed_at for each in carried), default=None)
    if not began_at and (homes or any(pull.is_draft and not pull.closed for pull in recent)):
        # This query is slow for GitHub, so it is not made for every repository.
        began_at = await remote.added_at(WORKFLOW_PATH)
    if not began_at:
        return None
    pulls = {}
    for pull in reversed(await remote.pulls("OPEN")):
        if held := await _carried_on(pull, trust):
            if max(pull.updated_at, held.thread.memory.alarm or pull.updated_at) > now - LEFT_FOR_GOOD_AFTER:
                pulls[pull.number] = False
        elif pull.created_at >= began_at and (pull.is_draft or pull.updated_at > now - STILL_TO_GREET_FOR):
            pulls[pull.number] = True
    notes = max(filter(None, (each.notes for each in carried)), key=lambda each: each.noted_at, default=None)
    if notes and notes.people > len({each.person_id for each in kept}):
        # Some stored preferences are lost, and only reading every command again can restore them.
        return _Left(began_at, pulls)
    return _Left(max(began_at, notes.read_until - OVERLAP if notes else now - LEFT_FOR_GOOD_AFTER), pulls)


async def _carried_on(pull: Listed, trust: Trust) -> Carried | None:
    await trust.examine(pull.comments, pull.number)
    return found.carried if (found := carried_in(pull.comments, pull.number, trust)) else None


async def _save(context: Context, commands: list[list[Preference]]) -> None:
    for said in commands:
        # If a command cannot be saved, the job for its thread replies with the refusal.
        with suppress(NotKept):
            await context.storage.save_preferences(said)
