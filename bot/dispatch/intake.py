"""Deciding whether a delivery is wanted, and storing it. Nothing here calls GitHub."""

from functools import lru_cache
from typing import Literal

from bot.dispatch import commands, installations
from bot.dispatch.feature import TIMER, Event, Feature
from bot.dispatch.services import Services, thread_key
from bot.github.payloads import Payload, decode_payload

Outcome = Literal["stored", "duplicate", "ignored"]


async def accept(services: Services, event: str, guid: str, body: bytes) -> Outcome:
    """Returns once a wanted delivery is on disk. Raises msgspec.DecodeError for a body that is not a payload."""
    if not _is_known(services.features, event):
        return "ignored"
    payload = decode_payload(body)
    is_wanted = _is_wanted(services.features, event, payload.action, payload.state)
    if not is_wanted or not payload.installation or not (key := _key(event, payload)):
        return "ignored"
    job = services.job(guid, key, event, payload, payload.installation.id)
    if services.record_to:
        job.payload = body
    return "stored" if await services.database.write(services.runner.enqueue, job) else "duplicate"


@lru_cache(maxsize=256)
def _is_known(features: tuple[Feature, ...], event: str) -> bool:
    is_handled = any(event in feature.events for feature in (commands.feature, *features))
    return event in installations.ACTIONS or (is_handled and event != TIMER)


@lru_cache(maxsize=256)
def _is_wanted(features: tuple[Feature, ...], event: str, action: str | None, state: str | None) -> bool:
    """Handlers register for an action, or for a status's state."""
    routed = Event(event, "", Payload(action=action, state=state))
    is_handled = any(feature.fetch(routed) for feature in (commands.feature, *features))
    return is_handled or action in installations.ACTIONS.get(event, ())


def _key(event: str, payload: Payload) -> str | None:
    if event in installations.ACTIONS:
        return f"installation:{payload.installation.id}" if payload.installation else None
    if not payload.repository or (payload.comment and payload.sender and payload.sender.type == "Bot"):
        return None  # a bot's comments, ours among them, ask for nothing
    if payload.thread:
        return thread_key(payload.repository.id, payload.thread.number)
    return payload.commit and f"commit:{payload.repository.id}"
