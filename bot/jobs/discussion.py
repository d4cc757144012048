"""Recognising comments that can be handled without reading GitHub. On a busy repository they are most deliveries."""

from sqlalchemy import Connection

from bot.dispatch.feature import Event
from bot.jobs.services import Services
from bot.store import preferences, threads
from bot.store.repositories import StoredRepository
from bot.text.invocations import may_hold_commands
from bot.text.mentions import may_ask_someone


async def is_only_discussion(services: Services, repository: StoredRepository, events: list[Event]) -> bool:
    """Whether every event is a comment without commands, either on an issue or in a review that is under way."""
    app_name = await services.github.slug()
    if any(not event.said or may_hold_commands(event.said.body or "", app_name) for event in events):
        return False
    if all(event.payload.issue and event.payload.issue.pull_request is None for event in events):
        return True
    if services.record_to or any(event.said and may_ask_someone(event.said.body or "") for event in events):
        return False
    switched_off = services.stored_config(repository).switched_off
    listening = [each for each in services.features if not (each.ignores_talk or each.name in switched_off)]
    if any(feature.handlers_for(event) for feature in listening for event in events):
        return False
    return await services.database.read(_is_under_way, services, repository, events)


def _is_under_way(
    connection: Connection, services: Services, repository: StoredRepository, events: list[Event]
) -> bool:
    """Whether there are enough reviewers, no commenter is being waited for, and nobody in the account is away."""
    assert events[0].payload.thread
    thread = threads.load(connection, repository.id, events[0].payload.thread.number)
    speakers = {event.said.user.id for event in events if event.said and event.said.user}
    has_enough_people = thread.memory.is_taken_up and not thread.memory.lacks_reviewers
    if not has_enough_people or any(a.state == "waiting" and a.person_id in speakers for a in thread.asks):
        return False
    return not preferences.is_anyone_away(connection, repository.account_id, services.clock.now())
