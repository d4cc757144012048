"""Applies the effects that handlers collected, in a way that is safe to repeat.

What a handler decided is remembered only once its write has landed, so a retry decides again from the present state.
Each write is stored as an attempt before it is sent. If no reply comes, the next run waits for it and looks for it: it
then either counts as landed or is given up, and a duplicate that lands later still is deleted.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any
from urllib.parse import quote

from gidgethub import BadRequest
from msgspec.structs import replace

from bot.clock import Clock
from bot.dispatch import seals, sticky
from bot.dispatch.effects import Edit, Record, Step, Timer, merged
from bot.dispatch.outlet import Outlet
from bot.dispatch.own_comments import REQUESTS, OwnComments, checksum, remember, sticky_among
from bot.dispatch.repository import Context
from bot.dispatch.review import ReviewState
from bot.dispatch.thread import Thread
from bot.errors import Later
from bot.github.client import is_final
from bot.github.nodes import Comment
from bot.records.limits import Priority
from bot.records.memory import Attempt, Decision, OwnComment, StoredThread, copy_of

LOOK_FOR_DUPLICATES_AFTER = (timedelta(minutes=1), timedelta(minutes=15))
_WELCOMING_SECTIONS = {sticky.GREETING, "ccs", "paths"}

log = logging.getLogger(__name__)  # not structlog, which the Action does without


class Writer:
    """`saved` is the thread as it is in storage, and `stored` a copy of it that has been brought up to date."""

    def __init__(
        self,
        thread: Thread,
        context: Context,
        outlet: Outlet,
        clock: Clock,
        own: OwnComments,
        saved: StoredThread,
        stored: StoredThread,
    ) -> None:
        self._thread, self._context, self._outlet, self._clock, self._own = thread, context, outlet, clock, own
        self._storage = context.storage
        self._saved, self._stored, self._memory = saved, stored, stored.memory

    async def apply(self, steps: list[Step]) -> None:
        """Writes the welcome first. What needs no write is remembered whatever becomes of the rest."""
        await self._store_records(steps)
        for step in steps:
            self._stored.head = step.watched_head or self._stored.head
            if not (step.sections or step.comments or step.edits or step.decision.requests):
                self._remember(step.decision)
        try:
            if not (self._thread.project.is_archived or self._thread.node.locked):
                await self._write_sticky([step for step in steps if step.sections])
                await self._request_reviews(
                    [s for s in steps if s.decision.requests and not (s.sections or s.comments)]
                )
                await self._post_comments(steps)
                await self._request_reviews([])  # for the comments that were just posted
                await self._react()
                await self._edit([step for step in steps if step.edits])
                await self._delete_duplicates()
                await self._finish()
        finally:
            await self._save()

    async def _store_records(self, steps: list[Step]) -> None:
        """Stores what is not for GitHub. Only the earliest timer is set, unless an earlier one is already."""
        wanted = [record for step in steps for record in step.records]
        records: list[Record] = [record for record in wanted if not isinstance(record, Timer)]
        timer = min((record for record in wanted if isinstance(record, Timer)), default=None)
        if timer and not (self._memory.alarm and self._memory.alarm <= timer.at):
            self._memory.alarm, records = timer.at, [*records, timer]
        if records:
            await self._storage.record(self._thread.number, records)

    async def _write_sticky(self, steps: list[Step]) -> None:
        if not steps:
            return
        thread, post = self._thread, self._memory.posts.setdefault(sticky.STICKY, OwnComment())
        comment, sections = (
            sticky_among(self._own, self._stored),
            {k: text for step in steps for k, text in step.sections.items()},
        )
        before = sticky.parse(comment.body) if comment else {}
        edits = {key: text for key, text in sections.items() if text.strip() != before.get(key, "")}
        decision = _together(step.decision for step in steps if not step.comments)
        post.deleted |= bool(post.comment_id) and not comment
        if post.deleted or not edits:
            return self._remember(decision)
        attempt = Attempt(at=thread.now, decision=decision, sections={key: checksum(edits[key]) for key in edits})
        body = sticky.render(before | edits)
        priority = Priority.WELCOME if _WELCOMING_SECTIONS & edits.keys() else Priority.ROUTINE
        if comment:
            await self._rewrite(comment, attempt, priority, body)
        else:
            await self._post(sticky.STICKY, attempt, priority, body)

    async def _post_comments(self, steps: list[Step]) -> None:
        for step in steps:
            for place, (key, text) in enumerate(step.comments.items(), 1):
                post = self._memory.posts.setdefault(key, OwnComment())
                decision = step.decision if place == len(step.comments) else Decision()
                if not (post.comment_id or post.deleted):
                    attempt = Attempt(at=self._thread.now, decision=decision)
                    with _tolerating_refusal():
                        await self._post(key, attempt, Priority.ROUTINE, sticky.with_key(text, key))
                        continue
                    post.deleted = True
                self._remember(decision)

    async def _rewrite(self, comment: Comment, attempt: Attempt, priority: Priority, body: str) -> None:
        comment.body = self._with_seal(comment, attempt, body)
        await self._write(
            sticky.STICKY, attempt, priority, "PATCH", f"issues/comments/{comment.id}", {"body": comment.body}
        )

    def _with_seal(self, comment: Comment, attempt: Attempt, body: str) -> str:
        """A comment that the Action posted is marked as taken over, so that the Action leaves the thread alone."""
        seal = seals.Seal(self._thread.number, comment.id, seals.TAKEN_OVER)
        return seals.sealed(body, seal) if sticky.SEAL.search(comment.body) else body

    async def _finish(self) -> None:
        comment, attempt = sticky_among(self._own, self._stored), Attempt(at=self._thread.now, decision=Decision())
        if comment and (seal := sticky.SEAL.search(comment.body)) and seal[3] != seals.TAKEN_OVER:
            body = {"body": self._with_seal(comment, attempt, comment.body)}
            await self._send_repeatable("PATCH", f"issues/comments/{comment.id}", body)

    async def _post(self, key: str, attempt: Attempt, priority: Priority, body: str) -> None:
        thread, post = self._thread, self._memory.posts[key]
        reply = await self._write(key, attempt, priority, "POST", f"issues/{thread.number}/comments", {"body": body})
        post.comment_id = reply["id"] if reply else 0

    async def _request_reviews(self, steps: list[Step]) -> None:
        """Requests those that these steps want, and those that came with a comment and are still available."""
        thread, decision = self._thread, _together(step.decision for step in steps)
        if not (self._memory.requests or steps) or (thread.is_draft and not thread.node.closed):
            return
        waiting = [] if thread.node.closed else self._memory.requests
        free = await thread.people.available(
            [name for name in waiting if "/" not in name], for_request=True, new_work=False
        )
        wanted = [*(name for name in waiting if name in free or "/" in name), *decision.requests]
        wanted = [name for name in wanted if name.lower() not in thread.review.ever_requested]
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
        attempt = Attempt(at=self._thread.now, decision=decision, requests=logins)
        path = f"pulls/{self._thread.number}/requested_reviewers"
        with _tolerating_refusal():
            await self._write(REQUESTS, attempt, Priority.WELCOME, "POST", path, {k: v for k, v in body.items() if v})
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
        for step in steps:
            for edit in step.edits:
                await self._send_repeatable(*_as_request(edit, self._thread.number))
            self._remember(step.decision)

    async def _delete_duplicates(self) -> None:
        """Also looks again later if an attempt that was given up could still double a comment that has landed."""
        for post in self._memory.posts.values():
            if post.may_land_late and post.comment_id:
                timers = [Timer(self._clock.now() + delay) for delay in LOOK_FOR_DUPLICATES_AFTER]
                await self._storage.record(self._thread.number, timers)
                post.may_land_late = False
        for key, found in self._own.items():
            for duplicate in found:
                if duplicate.id != self._memory.posts[key].comment_id:
                    await self._send_repeatable("DELETE", f"issues/comments/{duplicate.id}")

    async def _send_repeatable(self, method: str, path: str, body: object = None) -> None:
        await self._outlet.wait_for_turn(Priority.ROUTINE)
        await self._save()
        with _tolerating_refusal():
            await self._outlet.send(method, path, body)

    async def _write(self, key: str, attempt: Attempt, priority: Priority, method: str, path: str, body: object) -> Any:
        attempts = self._memory.attempts
        await self._outlet.wait_for_turn(priority)
        attempts[key] = replace(attempt, at=self._clock.now())
        await self._save()
        try:
            reply = await self._outlet.send(method, path, body)
        except (Later, BadRequest):  # it certainly did not land
            del attempts[key]
            raise
        self._remember(attempts.pop(key).decision)
        return reply

    def _remember(self, decision: Decision) -> None:
        remember(self._stored, decision)

    async def _save(self) -> None:
        old, thread, node = self._saved, self._thread, self._thread.node
        asks = ReviewState(node, self._stored.asks, thread.now).asks
        new = replace(self._stored, version=old.version, title=node.title, closed=node.closed, asks=asks)
        if new == old or (not old.version and replace(new, title="", closed=False) == old):
            return
        new.memory.is_issue = not thread.is_pull
        if not await self._storage.save_thread(thread.number, old, new):
            # The other may have finished this job long ago, and nobody would look for a duplicate that we just posted.
            soon = self._clock.now() + timedelta(seconds=5)
            await self._storage.record(thread.number, [Timer(soon)])
            raise Later(soon, "another worker has taken this over")
        self._saved = replace(copy_of(new), version=old.version + 1)


def _as_request(edit: Edit, number: int) -> tuple[str, str, object]:
    return {
        "add label": ("POST", f"issues/{number}/labels", {"labels": [edit.name]}),
        "remove label": ("DELETE", f"issues/{number}/labels/{quote(edit.name, safe='')}", None),
        "assign": ("POST", f"issues/{number}/assignees", {"assignees": [edit.name]}),
        "unassign": ("DELETE", f"issues/{number}/assignees", {"assignees": [edit.name]}),
        "withdraw request": ("DELETE", f"pulls/{number}/requested_reviewers", {"reviewers": [edit.name]}),
    }[edit.kind]


def _together(decisions: Iterable[Decision]) -> Decision:
    total = Decision()
    for decision in decisions:
        total.notes |= decision.notes
        total.states = merged(total.states, decision.states)
        total.asks += decision.asks
        total.requests += decision.requests
        total.reactions += decision.reactions
        total.inline_reactions += decision.inline_reactions
    return total


@contextmanager
def _tolerating_refusal() -> Iterator[None]:
    try:
        yield
    except BadRequest as error:
        if not is_final(error):
            raise
        log.warning("GitHub refused a write", extra={"status": int(error.status_code), "cause": str(error)})
