"""The server reading what it was not told of: after an outage, after failed deliveries, and what the Action has left.

Nobody is pinged while one of these jobs waits, since what it has yet to read may be an opt-out.
"""

from contextlib import suppress
from datetime import datetime, timedelta

from bot.dispatch.config_files import config_files
from bot.dispatch.missed_events import SWEEP, sweep_payload
from bot.dispatch.repository import Context
from bot.github.nodes import Listed, Overview
from bot.github.payloads import Payload, decode_payload
from bot.github.remote import WORKFLOW_PATH
from bot.jobs.gaps import INSTALLED, ONLY_PREFERENCES
from bot.jobs.services import Services, thread_key
from bot.jobs.threads import open_context
from bot.jobs.unread import Reader, Search, changed_threads
from bot.records.preferences import Preference
from bot.sealed.preferences import last_words, read_home
from bot.sealed.threads import Carried, carried_in
from bot.sealed.trust import Trust
from bot.store import repositories
from bot.store.inbox import Job
from bot.writing.storage import NotKept

# The App goes on with the Action's pull requests, unless they show that the Action has been gone for this long.
LEFT_FOR_GOOD_AFTER = timedelta(days=30)
STILL_TO_GREET_FOR = timedelta(days=3)  # a pull request that the Action had not come to yet
_OVERLAP = timedelta(minutes=5)


async def catch_up(services: Services, job: Job) -> None:
    """Saves the preferences that it finds, and adds a job for each thread that needs one."""
    payload = decode_payload(job.payload)
    assert payload.repository and payload.thread and payload.thread.updated_at
    repository = await services.database.read(repositories.by_id, payload.repository.id)
    if not repository or repository.installation_id != job.installation_id:
        return
    context, _ = await open_context(services, repository, [])
    started_at = services.clock.now()
    overview = await context.remote.overview(asToken=True, withActivity=True)
    since: datetime | None = max(payload.thread.updated_at, repository.since)
    actions: dict[int, str | None] = {}
    if payload.action == INSTALLED:
        since, actions = await _take_over(context, overview)
    if not since:
        return
    unanswered, changed = await _read_since(services, context, overview, Search(since=since, started_at=started_at))
    if payload.action == ONLY_PREFERENCES:  # the deliveries themselves are asked for again
        return
    for number in dict.fromkeys([*unanswered, *(actions if payload.action == INSTALLED else reversed(changed))]):
        missed = sweep_payload(repository.id, repository.full_name, number, since)
        await _add_job(services, job, number, repository.id, missed, actions.get(number))


async def _add_job(
    services: Services, job: Job, number: int, repository_id: int, payload: Payload, action: str | None
) -> None:
    payload.action = action
    key = thread_key(repository_id, number)
    await services.database.write(
        services.runner.enqueue, services.job(f"{job.guid}:{number}", key, SWEEP, payload, job.installation_id)
    )


async def _read_since(
    services: Services, context: Context, overview: Overview, search: Search
) -> tuple[list[int], list[int]]:
    """Saves the preferences. Returns the threads with unanswered commands, and the pull requests that have changed."""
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


async def _take_over(context: Context, overview: Overview) -> tuple[datetime | None, dict[int, str | None]]:
    """Saves the Action's preferences. Returns since when it has read no commands, and the pull requests to go on with.

    Each of those comes with the action "opened" if it has yet to be greeted.
    """
    remote, trust, now = context.remote, Trust(context.remote, overview), context.remote.client.clock.now()
    homes = [await read_home(remote, home, trust) for home in (overview.homes.page if overview.homes else ())]
    kept = last_words(each for home in homes for said in home.values() for each in said)
    await _save(context, [[each] for each in kept])
    recent = [await _carried_on(pull, trust) for pull in (overview.active_pulls.page if overview.active_pulls else ())]
    carried = list(filter(None, recent))
    began_at = min((each.installed_at for each in carried), default=None) or await remote.added_at(WORKFLOW_PATH)
    if not began_at:
        return None, {}
    actions: dict[int, str | None] = {}
    for pull in reversed(await remote.pulls("OPEN")):
        if held := await _carried_on(pull, trust):
            if max(pull.updated_at, held.thread.memory.alarm or pull.updated_at) > now - LEFT_FOR_GOOD_AFTER:
                actions[pull.number] = None
        elif pull.created_at >= began_at and (pull.is_draft or pull.updated_at > now - STILL_TO_GREET_FOR):
            actions[pull.number] = "opened"
    notes = max(filter(None, (each.notes for each in carried)), key=lambda each: each.noted_at, default=None)
    if notes and notes.people > len({each.person_id for each in kept}):  # some are lost, and only the commands tell
        return began_at, actions
    return max(began_at, notes.read_until - _OVERLAP if notes else now - LEFT_FOR_GOOD_AFTER), actions


async def _carried_on(pull: Listed, trust: Trust) -> Carried | None:
    await trust.examine(pull.comments, pull.number)
    return found.carried if (found := carried_in(pull.comments, pull.number, trust)) else None


async def _save(context: Context, commands: list[list[Preference]]) -> None:
    for said in commands:
        with suppress(NotKept):  # its thread's job refuses it in words
            await context.storage.save_preferences(said)
