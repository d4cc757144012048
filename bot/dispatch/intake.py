"""Deciding whether a delivery is wanted, and storing it. Nothing here calls GitHub."""

from typing import Literal

from bot.dispatch import commands, installations
from bot.dispatch.feature import TIMER, Event
from bot.dispatch.services import Services, thread_key
from bot.github.payloads import Payload, decode_payload

Outcome = Literal["stored", "duplicate", "ignored"]


async def accept(services: Services, event: str, guid: str, body: bytes) -> Outcome:
    """Returns once a wanted delivery is on disk. Raises msgspec.DecodeError for a body that is not a payload."""
    features = [feature for feature in (commands.feature, *services.features) if event in feature.events]
    if event == TIMER or not (features or event in installations.ACTIONS):
        return "ignored"
    payload = decode_payload(body)
    routed = Event(event, guid, payload)
    is_wanted = payload.action in installations.ACTIONS.get(event, ()) or any(f.fetch(routed) for f in features)
    if not is_wanted or not payload.installation or not (key := _key(event, payload)):
        return "ignored"
    job = services.job(guid, key, event, payload, payload.installation.id)
    if services.record_to:
        job.payload = body
    return "stored" if await services.database.write(services.runner.enqueue, job) else "duplicate"


def _key(event: str, payload: Payload) -> str | None:
    if event in installations.ACTIONS:
        return f"installation:{payload.installation.id}" if payload.installation else None
    if not payload.repository or (payload.comment and payload.sender and payload.sender.type == "Bot"):
        return None  # a bot's comments, ours among them, ask for nothing
    if payload.thread:
        return thread_key(payload.repository.id, payload.thread.number)
    return payload.commit and f"commit:{payload.repository.id}"
