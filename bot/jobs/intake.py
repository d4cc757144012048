"""Deciding whether a delivery is wanted, and storing it. Nothing here calls GitHub."""

from functools import lru_cache
from typing import Literal

from sqlalchemy import Connection

from bot.dispatch.calls import names_speaker, preferences_in
from bot.dispatch.feature import COMMENT_EVENTS, TIMER, Event, Feature
from bot.github.payloads import Payload, decode_payload
from bot.jobs import installations
from bot.jobs.services import Services, thread_key
from bot.records.preferences import Preference
from bot.store import installations as stored_installations
from bot.store import preferences, repositories, threads
from bot.text.invocations import may_hold_commands

Outcome = Literal["stored", "duplicate", "ignored"]


async def accept(services: Services, event: str, guid: str, body: bytes) -> Outcome:
    """Stores a wanted delivery with any preferences that it sets, and returns once they are on disk.

    Raises msgspec.DecodeError if the body is not a payload.
    """
    if not _is_known(services.features, event):
        return "ignored"
    payload = decode_payload(body)
    is_wanted = _is_wanted(services.features, event, payload.action, payload.state)
    if not is_wanted or not payload.installation or not (key := _key(event, payload)):
        return "ignored"
    app_name, said = "", []
    if (text := payload.said and payload.said.body) and "@" in text:
        app_name = (await services.database.read(stored_installations.load, payload.installation.id)).app_name
    if text and may_hold_commands(text, app_name) and (event, payload.action) in COMMENT_EVENTS:
        said = await _preferences_in(services, payload, app_name)
    elif payload.thread:
        payload.thread.title = payload.thread.body = None
    job = services.job(guid, key, event, payload, payload.installation.id)
    if services.record_to:
        job.payload = body

    def store(connection: Connection) -> bool:
        if is_new := services.runner.enqueue(connection, job):
            for account_id, of_one_command in said:
                preferences.save(connection, account_id, of_one_command)
        return is_new

    return "stored" if await services.database.write(store) else "duplicate"


async def _preferences_in(services: Services, payload: Payload, app_name: str) -> list[tuple[int, list[Preference]]]:
    """The preferences that each command in the comment sets, with the id of the account that they apply to.

    The stored config decides which commands are switched on.
    """
    assert payload.repository and payload.thread
    known = await services.database.read(repositories.by_id, payload.repository.id)
    thread = await services.database.read(threads.load, payload.repository.id, payload.thread.number)
    config = services.stored_config(known)
    account_id = payload.repository.owner.id if payload.repository.owner else known.account_id if known else 0
    found = await preferences_in(payload, services.features, config, app_name, names_speaker(thread.asks, payload))
    return [(account_id, said) for said in found if account_id]


@lru_cache(maxsize=256)
def _is_known(features: tuple[Feature, ...], event: str) -> bool:
    is_handled = any(event in feature.events for feature in features) or event in dict(COMMENT_EVENTS)
    return event in installations.ACTIONS or (is_handled and event != TIMER)


@lru_cache(maxsize=256)
def _is_wanted(features: tuple[Feature, ...], event: str, action: str | None, state: str | None) -> bool:
    """Whether anything is registered for this action, or for a status in this state."""
    routed = Event(event, "", Payload(action=action, state=state))
    is_handled = any(feature.fetch(routed) for feature in features) or (event, action) in COMMENT_EVENTS
    return is_handled or action in installations.ACTIONS.get(event, ())


def _key(event: str, payload: Payload) -> str | None:
    if event in installations.ACTIONS:
        return f"installation:{payload.installation.id}" if payload.installation else None
    if not payload.repository or (payload.comment and payload.sender and payload.sender.is_machine):
        # Comments by bots, including Usher's own, never need an answer.
        return None
    if payload.thread:
        return thread_key(payload.repository.id, payload.thread.number)
    return payload.commit and f"commit:{payload.repository.id}"
