"""Applies the effects that handlers collected, in a way that is safe to repeat.

What a handler decided is remembered only once its write has landed, so a retry decides again from the present state.
Each write is stored as an attempt before it is sent. If no reply comes, the next run waits for it and looks for it: it
then either counts as landed or is given up, and a duplicate that lands later still is deleted.
"""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar
from urllib.parse import quote

from gidgethub import BadRequest
from msgspec.structs import replace

from bot.clock import Clock
from bot.errors import Later
from bot.github.client import is_final
from bot.records.limits import Priority
from bot.records.memory import REQUESTS, Attempt, Decision, OwnComment, StoredThread, copy_of, remember
from bot.review.state import ReviewState
from bot.text import sticky
from bot.writing.keeping import fit_to_storage
from bot.writing.outlet import Outlet
from bot.writing.own_comments import checksum, sticky_among
from bot.writing.steps import Edit, Notice, Record, Step, Timer, together
from bot.writing.storage import KeptThread, Storage

T = TypeVar("T")
# Given people and teams, returns those whose review may still be requested, or None if requests must wait.
StillWanted = Callable[[list[str]], Awaitable[list[str] | None]]

LOOK_FOR_DUPLICATES_AFTER = (timedelta(minutes=1), timedelta(minutes=15))
TRY_A_LABEL_AGAIN_AFTER = timedelta(hours=12)
MISSING_LABEL = "labels"  # the subject of the notice about a missing label

# This module uses `logging` because the Action runs without structlog.
log = logging.getLogger(__name__)


class Writer:
    """Applies one run's steps to one thread. `now` is when the thread was read."""

    def __init__(
        self, kept: KeptThread, storage: Storage, outlet: Outlet, clock: Clock, now: datetime, still_wanted: StillWanted
    ) -> None:
        self._kept = kept
        self._storage = storage
        self._outlet = outlet
        self._clock = clock
        self._now = now
        self._still_wanted = still_wanted
        self._node = kept.snapshot.thread
        self._stored = kept.state
        self._memory = kept.state.memory

    async def apply(self, steps: list[Step], *, are_all: bool) -> None:
        """Makes the steps' writes, the welcome first. A step that needs no write is remembered even if a write fails.

        `are_all` is false if more steps may be still to come, because a handler has failed or the config is broken.
        """
        steps = fit_to_storage(steps, self._kept)
        await self._store_records([record for step in steps for record in step.records])
        for step in steps:
            if step.watched_head not in ("", self._stored.head):
                self._stored.head, self._memory.ignores_passed_checks = step.watched_head, True
            self._memory.ignores_passed_checks &= not step.watches_passed_checks
            if not (step.sections or step.comments or step.edits or step.decision.requests):
                self._remember(step.decision)
        self._memory.is_unfinished = not are_all or any(s.comments or s.edits or s.decision.requests for s in steps)
        try:
            if not (self._kept.snapshot.overview.project.is_archived or self._node.locked):
                await self._write_all(steps)
        except Exception:
            await self._save()
            raise
        self._memory.is_unfinished = not are_all
        await self._save()

    async def _write_all(self, steps: list[Step]) -> None:
        await self._write_sticky([step for step in steps if step.sections])
        await self._request_reviews([s for s in steps if s.decision.requests and not (s.sections or s.comments)])
        await self._post_comments(steps)
        # The comments that were just posted may have brought review requests of their own.
        await self._request_reviews([])
        await self._react()
        await self._edit([step for step in steps if step.edits])
        await self._delete_duplicates()
        await self._kept.finish(self._send_repeatable)

    async def _store_records(self, wanted: list[Record]) -> None:
        """Hands records to storage. Of the timers only the earliest is set, and only if no earlier timer is pending."""
        records: list[Record] = [record for record in wanted if not isinstance(record, Timer)]
        timer = min((record for record in wanted if isinstance(record, Timer)), default=None)
        if timer and not (self._memory.alarm and self._memory.alarm <= timer.at):
            self._memory.alarm, records = timer.at, [*records, timer]
        if records:
            await self._storage.record(self._node.number, records)

    async def _write_sticky(self, steps: list[Step]) -> None:
        if not steps:
            return
        post = self._memory.posts.setdefault(sticky.STICKY, OwnComment())
        comment = sticky_among(self._kept.own, self._stored)
        sections = {key: text for step in steps for key, text in step.sections.items()}
        before = sticky.parse(comment.body) if comment else {}
        edits = {key: text for key, text in sections.items() if text.strip() != before.get(key, "")}
        decision = together(step.decision for step in steps if not step.comments)
        post.deleted |= bool(post.comment_id) and not comment
        if post.deleted or (self._kept.can_keep_state and not edits):
            return self._remember(decision)
        attempt = Attempt(at=self._now, decision=decision, sections={key: checksum(edits[key]) for key in edits})
        body = sticky.render(before | edits)
        priority = Priority.WELCOME if any(step.is_welcome for step in steps) else Priority.ROUTINE
        if comment:
            rewrite = partial(self._kept.rewrite, self._outlet.send, comment, body, self._state_after(decision))
            await self._write(sticky.STICKY, attempt, priority, rewrite)
        else:
            await self._post(sticky.STICKY, attempt, priority, body)

    async def _post_comments(self, steps: list[Step]) -> None:
        for step in steps:
            for place, (key, text) in enumerate(step.comments.items(), 1):
                post = self._memory.posts.setdefault(key, OwnComment())
                decision = step.decision if place == len(step.comments) else Decision()
                if not (post.comment_id or post.deleted):
                    attempt = Attempt(at=self._now, decision=decision)
                    with _tolerating_refusal():
                        await self._post(key, attempt, Priority.ROUTINE, sticky.with_key(text, key))
                        continue
                    post.deleted = True
                self._remember(decision)

    async def _post(self, key: str, attempt: Attempt, priority: Priority, body: str) -> None:
        post = partial(self._kept.post, self._outlet.send, key, body, self._state_after(attempt.decision))
        self._memory.posts[key].comment_id = await self._write(key, attempt, priority, post)

    async def _request_reviews(self, steps: list[Step]) -> None:
        """Requests the reviewers that these steps want, and those pending from a comment who are still available."""
        if not (self._memory.requests or steps):
            return
        if (waiting := await self._still_wanted(self._memory.requests)) is None:
            return
        decision = together(step.decision for step in steps)
        requested = ReviewState(self._node, [], self._now).ever_requested
        wanted = [name for name in (*waiting, *decision.requests) if name.lower() not in requested]
        decision.requests = []
        if not (wanted and await self._request(wanted, decision)):
            # One bad login fails the whole request, and GitHub does not say which.
            self._remember(decision)
            self._memory.requests = wanted if len(wanted) > 1 else []
            for login in self._memory.requests:
                await self._request([login], Decision())
        self._memory.requests = []

    async def _request(self, logins: list[str], decision: Decision) -> bool:
        body = {
            "reviewers": [login for login in logins if "/" not in login],
            "team_reviewers": [login.partition("/")[2] for login in logins if "/" in login],
        }
        attempt = Attempt(at=self._now, decision=decision, requests=logins)
        path = f"pulls/{self._node.number}/requested_reviewers"
        send = partial(self._outlet.send, "POST", path, {kind: names for kind, names in body.items() if names})
        with _tolerating_refusal():
            await self._write(REQUESTS, attempt, Priority.WELCOME, send)
            return True
        return False

    async def _react(self) -> None:
        """Adds the reactions that are due. Reacting twice does no harm, so it needs no attempt."""
        for kind, reactions in (("issues", self._memory.reactions), ("pulls", self._memory.inline_reactions)):
            while reactions:
                comment_id, content = reactions[0]
                await self._send_repeatable("POST", f"{kind}/comments/{comment_id}/reactions", {"content": content})
                del reactions[0]

    async def _edit(self, steps: list[Step]) -> None:
        """Makes the steps' edits, each only once. A handler that ran for several events may repeat an edit."""
        has_landed: dict[Edit, bool] = {}
        for step in steps:
            for edit in step.edits:
                if edit not in has_landed:
                    has_landed[edit] = await self._make(edit)
            if all(has_landed[edit] for edit in step.edits):
                self._remember(step.decision)

    async def _make(self, edit: Edit) -> bool:
        """Makes one edit. If its label does not exist yet, notifies maintainers, sets a retry and returns False."""
        with _tolerating_refusal():
            try:
                await self._send(*_as_request(edit, self._node.number))
            except BadRequest as error:
                if "permission to create labels" not in str(error):
                    raise
                again = Timer(self._clock.now() + TRY_A_LABEL_AGAIN_AFTER)
                await self._store_records([Notice(MISSING_LABEL, _missing_label(edit.name)), again])
                return False
        if edit.kind == "add label" and self._storage.known.notices.get(MISSING_LABEL) == _missing_label(edit.name):
            await self._store_records([Notice(MISSING_LABEL, "")])
        return True

    async def _delete_duplicates(self) -> None:
        """Deletes duplicates of Usher's comments, and sets timers to check again if a given-up attempt may yet land."""
        for post in self._memory.posts.values():
            if post.may_land_late and post.comment_id:
                timers = [Timer(self._clock.now() + delay) for delay in LOOK_FOR_DUPLICATES_AFTER]
                await self._storage.record(self._node.number, timers)
                post.may_land_late = False
        for key, found in self._kept.own.items():
            for duplicate in found:
                if duplicate.id != self._memory.posts[key].comment_id:
                    await self._send_repeatable("DELETE", f"issues/comments/{duplicate.id}")

    async def _send_repeatable(self, method: str, path: str, body: object = None) -> None:
        with _tolerating_refusal():
            await self._send(method, path, body)

    async def _send(self, method: str, path: str, body: object) -> None:
        await self._outlet.wait_for_slot(Priority.ROUTINE)
        await self._save()
        await self._outlet.send(method, path, body)

    async def _write(self, key: str, attempt: Attempt, priority: Priority, send: Callable[[], Awaitable[T]]) -> T:
        attempts = self._memory.attempts
        await self._outlet.wait_for_slot(priority)
        attempts[key] = replace(attempt, at=self._clock.now())
        try:
            await self._save()
            reply = await send()
        # After these errors the write has certainly not landed, so there is no attempt to settle later.
        except (Later, BadRequest):
            del attempts[key]
            raise
        self._remember(attempts.pop(key).decision)
        return reply

    def _remember(self, decision: Decision) -> None:
        remember(self._stored, decision)

    async def _save(self) -> None:
        await self._kept.save(self._brought_up_to_date(self._stored))

    def _state_after(self, decision: Decision) -> StoredThread:
        remember(state := copy_of(self._stored), decision)
        return self._brought_up_to_date(state)

    def _brought_up_to_date(self, state: StoredThread) -> StoredThread:
        return replace(state, closed=self._node.closed, asks=ReviewState(self._node, state.asks, self._now).asks)


def _missing_label(name: str) -> str:
    return (
        f'The label "{name}" does not exist, and Usher may not create it. '
        "Create it in the repository, or grant the permission `issues: write`."
    )


def _as_request(edit: Edit, number: int) -> tuple[str, str, object]:
    return {
        "add label": ("POST", f"issues/{number}/labels", {"labels": [edit.name]}),
        "remove label": ("DELETE", f"issues/{number}/labels/{quote(edit.name, safe='')}", None),
        "assign": ("POST", f"issues/{number}/assignees", {"assignees": [edit.name]}),
        "unassign": ("DELETE", f"issues/{number}/assignees", {"assignees": [edit.name]}),
        "withdraw request": ("DELETE", f"pulls/{number}/requested_reviewers", {"reviewers": [edit.name]}),
    }[edit.kind]


@contextmanager
def _tolerating_refusal() -> Iterator[None]:
    try:
        yield
    except BadRequest as error:
        if not is_final(error):
            raise
        log.warning("GitHub refused a write", extra={"status": int(error.status_code), "cause": str(error)})
