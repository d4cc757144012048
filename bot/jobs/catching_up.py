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
from bot.github.nodes import Listed, Overview, PreferencesIssue
from bot.github.payloads import decode_payload
from bot.github.remote import WORKFLOW_PATH, Remote
from bot.jobs.gaps import INSTALLED, ONLY_PREFERENCES
from bot.jobs.services import Services, thread_key
from bot.jobs.threads import open_context
from bot.jobs.unread import OVERLAP, Reader, Search, changed_threads
from bot.records.preferences import Preference
from bot.sealed.preferences import last_words, read_preferences_issue
from bot.sealed.threads import SealedState, newest_state_in
from bot.sealed.trust import Trust
from bot.store import repositories
from bot.store.inbox import Job
from bot.writing.storage import NotKept

# The App takes over the Action's pull requests, except those with no update or timer within this period.
LEFT_FOR_GOOD_AFTER = timedelta(days=30)
# A pull request that the Action never reached is still greeted if it is a draft or was updated within this period.
STILL_TO_GREET_FOR = timedelta(days=3)
# This many recent pull requests are searched for seals, to find out whether the Action has run here.
_RECENT_PULLS = 30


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
    remote = context.remote
    trust = Trust(remote, overview)
    now = remote.client.clock.now()
    kept = await _stored_preferences(remote, overview, trust)
    await _save(context, [[each] for each in kept])
    recent = await remote.pulls("OPEN", "CLOSED", "MERGED", most=_RECENT_PULLS)
    states = [state for pull in recent if (state := await _sealed_state_of(pull, trust))]
    began_at = await _when_the_action_began(remote, overview, recent, states)
    if not began_at:
        return None
    pulls = await _pulls_to_take_over(remote, trust, began_at, now)
    return _Left(_unread_since(states, kept, began_at, now), pulls)


async def _stored_preferences(remote: Remote, overview: Overview, trust: Trust) -> list[Preference]:
    """The latest preferences that the Action has stored on its preferences issues."""
    by_issue = [await read_preferences_issue(remote, issue, trust) for issue in _preferences_issues(overview)]
    return last_words(each for stored in by_issue for said in stored.values() for each in said)


def _preferences_issues(overview: Overview) -> list[PreferencesIssue]:
    return list(overview.homes.page) if overview.homes else []


async def _when_the_action_began(
    remote: Remote, overview: Overview, recent: list[Listed], states: list[SealedState]
) -> datetime | None:
    """When the Action was installed, or None if there is no sign of it."""
    if states:
        return min(each.installed_at for each in states)
    has_open_draft = any(pull.is_draft and not pull.closed for pull in recent)
    if _preferences_issues(overview) or has_open_draft:
        # This query is slow for GitHub, so it is not made for every repository.
        return await remote.added_at(WORKFLOW_PATH)
    return None


async def _pulls_to_take_over(remote: Remote, trust: Trust, began_at: datetime, now: datetime) -> dict[int, bool]:
    """The numbers of the open pull requests that the App takes over, each with whether it still needs a greeting."""
    pulls = {}
    for pull in reversed(await remote.pulls("OPEN")):
        if state := await _sealed_state_of(pull, trust):
            active_at = max(pull.updated_at, state.thread.memory.alarm or pull.updated_at)
            if active_at > now - LEFT_FOR_GOOD_AFTER:
                pulls[pull.number] = False
        elif pull.created_at >= began_at and (pull.is_draft or pull.updated_at > now - STILL_TO_GREET_FOR):
            pulls[pull.number] = True
    return pulls


def _unread_since(states: list[SealedState], kept: list[Preference], began_at: datetime, now: datetime) -> datetime:
    """The time from which commands must be read again, going by the Action's newest notes on the repository."""
    notes = max((each.notes for each in states if each.notes), key=lambda each: each.noted_at, default=None)
    if not notes:
        return max(began_at, now - LEFT_FOR_GOOD_AFTER)
    if notes.people > len({each.person_id for each in kept}):
        # Some stored preferences are lost, and only reading every command again can restore them.
        return began_at
    return max(began_at, notes.read_until - OVERLAP)


async def _sealed_state_of(pull: Listed, trust: Trust) -> SealedState | None:
    await trust.examine(pull.comments, pull.number)
    return found.state if (found := newest_state_in(pull.comments, pull.number, trust)) else None


async def _save(context: Context, commands: list[list[Preference]]) -> None:
    for said in commands:
        # If a command cannot be saved, the job for its thread replies with the refusal.
        with suppress(NotKept):
            await context.storage.save_preferences(said)
