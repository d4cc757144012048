"""`serve --record`: each delivery with the facts that replaying it needs, and the history beside them."""

import asyncio
import re
from pathlib import Path
from typing import Any

import msgspec
import structlog

from bot.atomic import write_atomically
from bot.config.loading import CONFIG_PATHS
from bot.dispatch.feature import COMMENT_EVENTS, TIMER
from bot.dispatch.missed_events import SWEEP
from bot.dispatch.thread import Thread
from bot.github.nodes import Account
from bot.github.payloads import decode_payload
from bot.history.accounts import under_latest_logins
from bot.history.jsonl import write_history
from bot.jobs.services import Services
from bot.store import changes, repositories
from bot.store.inbox import Job

log = structlog.get_logger()


def history_file(folder: Path, repository_id: int) -> Path:
    return folder / f"history-{repository_id}.jsonl.gz"


async def record(services: Services, jobs: list[Job], thread: Thread | None) -> None:
    """Saves these deliveries, if recording is on. A failure is only logged, so that it never fails their jobs."""
    if not (folder := services.record_to):
        return
    try:
        for job in jobs:
            if job.event not in (TIMER, SWEEP):
                entry = {"event": job.event, "guid": job.guid, "payload": msgspec.Raw(job.payload.replace(b"\n", b""))}
                facts = await _facts(thread, job) if thread else {}
                name = f"{job.received_at:%Y%m%dT%H%M%S.%f}-{re.sub(r'[^A-Za-z0-9]', '-', job.guid)[:60]}.json"
                await asyncio.to_thread(write_atomically, folder / name, msgspec.json.encode(entry | facts) + b"\n")
        if thread:
            await _keep_history(services, thread, folder)
    except Exception as error:
        log.warning("could not record", key=jobs[0].key, error=repr(error))


async def _facts(thread: Thread, job: Job) -> dict[str, Any]:
    """What a replay needs to know about the thread and its repository, beyond the delivery itself."""
    sender = decode_payload(job.payload).sender
    checkout = dict(await thread.owner_texts())
    if thread.own_config:
        checkout[CONFIG_PATHS[0]] = thread.own_config.text
    reviews = thread.node.submitted_reviews
    commenter = sender if job.event in dict(COMMENT_EVENTS) else None
    writers = await _writers(thread, commenter)
    rule = thread.node.base_ref and thread.node.base_ref.review_rule
    others = await thread.authors_other_pulls() if thread.is_pull else None
    return {
        "files": [file.filename for file in await thread.changed_files()],
        "checkout": checkout | ({thread.guide.split("/", 7)[-1]: ""} if thread.guide else {}),
        "organisation_config": thread.organisation_config and thread.organisation_config.text,
        "collaborators": list((await thread.people.collaborators()).values()),
        "writers": sorted(writers),
        "base_rule": {"approvals": rule.approvals, "needs_owners": rule.needs_owners} if rule else None,
        "head": thread.node.head_ref_oid,
        "other_pulls": [other.number for other in others.pulls] if others and others.are_all else None,
        "reviews": [
            {"user": who, "state": review.state, "body": review.body, "submitted_at": review.submitted_at}
            | {"commit_id": review.commit and review.commit.oid}
            for who, review in reviews
        ],
    }


async def _writers(thread: Thread, commenter: Account | None) -> set[str]:
    """The logins that are known to have write access, among the reviewers, the commenter and the collaborators."""
    writers = {who.login for who, review in thread.node.submitted_reviews if review.author_can_push_to_repository}
    if commenter and await thread.people.can_write(commenter):
        writers.add(commenter.login)
    listed = await thread.collaborators()
    return writers | {who.login for who in listed.by_id.values() if who.id in (listed.writers or ())}


async def _keep_history(services: Services, thread: Thread, folder: Path) -> None:
    repository = await services.database.read(repositories.by_id, thread.known.id)
    assert repository

    async def write() -> None:
        learned = await services.database.read_much(changes.load, repository.id)
        await asyncio.to_thread(write_history, history_file(folder, repository.id), under_latest_logins(learned))

    await services.caches.recent((repository.id, "recorded", repository.epoch, repository.revision), write)
