"""Applies the effects that handlers collected, in a way that is safe to repeat.

What a handler decided is remembered only once its write has landed, so a retry decides again from the present state.
Each write is stored as an attempt before it is sent. If no reply comes, the next run waits for it and looks for it: it
then either counts as landed or is given up, and a twin that lands later still is deleted.
"""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import msgspec
import structlog
from gidgethub import BadRequest
from msgspec.structs import replace
from sqlalchemy import Connection

from bot.dispatch import sticky
from bot.dispatch.outlet import is_final
from bot.dispatch.thread import Step, Thread
from bot.errors import Later
from bot.records.memory import Ask, Attempt, Decision, OwnComment
from bot.store import forgotten, threads
from bot.store.pacing import Priority
from bot.store.threads import StoredThread

TIME_TO_LAND = timedelta(seconds=30)  # twice the time that a request is given
LOOK_FOR_TWINS_AFTER = (timedelta(minutes=1), timedelta(minutes=15))
_REQUESTS = "(requests)"  # the key of their attempt
_WELCOMING_SECTIONS = {sticky.GREETING, "ccs", "paths"}

log = structlog.get_logger()


class Writer:
    def __init__(self, thread: Thread, stored: StoredThread) -> None:
        self._thread = thread
        self._services = thread.services
        self._memory = thread.memory
        self._stored = stored
        self._asks = list(stored.asks)

    def settle_attempts(self) -> None:
        """Before the handlers run, so that they start from what really happened. Raises Later while that is unknown."""
        thread, memory = self._thread, self._memory
        for key, found in thread.own_comments.items():
            post = memory.posts.setdefault(key, OwnComment())
            post.comment_id = post.comment_id or found[0].id
        for key, attempt in list(memory.attempts.items()):
            if self._has_landed(key, attempt):
                self._remember(attempt.decision)
            elif thread.now < attempt.at + TIME_TO_LAND:
                raise Later(attempt.at + TIME_TO_LAND, "a write may yet land")
            elif key != _REQUESTS:
                memory.posts.setdefault(key, OwnComment()).may_land_late = True
            del memory.attempts[key]
        thread.notes, thread.asks = dict(memory.notes), list(self._asks)

    async def apply(self) -> None:
        """The welcome goes first. What needs no write is remembered whatever becomes of the rest."""
        thread = self._thread
        if thread.chores:
            await self._services.database.write(lambda connection: [chore(connection) for chore in thread.chores])
        editing = [step for step in thread.steps if step.sections]
        requesting = [step for step in thread.steps if step.decision.requests and not (step.sections or step.comments)]
        for step in thread.steps:
            if not (step.sections or step.comments or step.decision.requests):
                self._remember(step.decision)
        try:
            if not (thread.project.is_archived or thread.node.locked):
                await self._write_sticky(editing)
                await self._request_reviews(requesting)
                await self._post_comments()
                await self._request_reviews([])  # for the comments that were just posted
                await self._react()
                await self._delete_twins()
        finally:
            await self._save()

    def _has_landed(self, key: str, attempt: Attempt) -> bool:
        if key == _REQUESTS:
            return any(login.lower() in self._thread.node.ever_requested for login in attempt.requests)
        post, comment = self._memory.posts.get(key, OwnComment()), self._thread.sticky_comment()
        if attempt.sections and comment:
            written = sticky.parse(comment.body)
            return any(_checksum(written.get(name, "")) == checksum for name, checksum in attempt.sections.items())
        return post.deleted or (bool(post.comment_id) and not attempt.sections)

    async def _write_sticky(self, steps: list[Step]) -> None:
        if not steps:
            return
        thread, post = self._thread, self._memory.posts.setdefault(sticky.STICKY, OwnComment())
        comment, sections = thread.sticky_comment(), {k: text for step in steps for k, text in step.sections.items()}
        before = sticky.parse(comment.body) if comment else {}
        edits = {key: text for key, text in sections.items() if text.strip() != before.get(key, "")}
        decision = _together(step.decision for step in steps if not step.comments)
        post.deleted |= bool(post.comment_id) and not comment
        if post.deleted or not edits:
            return self._remember(decision)
        attempt = Attempt(at=thread.now, decision=decision, sections={key: _checksum(edits[key]) for key in edits})
        body = sticky.render(before | edits)
        priority = Priority.WELCOME if _WELCOMING_SECTIONS & edits.keys() else Priority.ROUTINE
        if comment:
            await self._write(
                sticky.STICKY, attempt, priority, "PATCH", f"issues/comments/{comment.id}", {"body": body}
            )
        else:
            await self._post(sticky.STICKY, attempt, priority, body)

    async def _post_comments(self) -> None:
        for step in self._thread.steps:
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

    async def _post(self, key: str, attempt: Attempt, priority: Priority, body: str) -> None:
        thread, post = self._thread, self._memory.posts[key]
        reply = await self._write(key, attempt, priority, "POST", f"issues/{thread.number}/comments", {"body": body})
        post.comment_id = reply["id"] if reply else 0

    async def _request_reviews(self, steps: list[Step]) -> None:
        """Those that these steps want, and those that came with a comment, unless they may no longer be asked."""
        thread, decision = self._thread, _together(step.decision for step in steps)
        if not (self._memory.requests or steps) or (thread.is_draft and not thread.node.closed):
            return
        waiting = [] if thread.node.closed else self._memory.requests
        free = await thread.people.available(
            [name for name in waiting if "/" not in name], for_request=True, new_work=False
        )
        wanted = [*(name for name in waiting if name in free or "/" in name), *decision.requests]
        wanted = [name for name in wanted if name.lower() not in thread.node.ever_requested]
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
            await self._write(_REQUESTS, attempt, Priority.WELCOME, "POST", path, {k: v for k, v in body.items() if v})
            return True
        return False

    async def _react(self) -> None:
        """Reacting twice does no harm, so it needs no attempt."""
        while reactions := self._memory.reactions:
            comment_id, content = reactions[0]
            await self._send_repeatable("POST", f"issues/comments/{comment_id}/reactions", {"content": content})
            del reactions[0]

    async def _delete_twins(self) -> None:
        for key, found in self._thread.own_comments.items():
            for twin in found:
                if twin.id != self._memory.posts[key].comment_id:
                    await self._send_repeatable("DELETE", f"issues/comments/{twin.id}")

    async def _send_repeatable(self, method: str, path: str, body: object = None) -> None:
        await self._thread.act.wait_for_turn(Priority.ROUTINE)
        await self._save()
        with _tolerating_refusal():
            await self._thread.act.send(method, path, body)

    async def _write(self, key: str, attempt: Attempt, priority: Priority, method: str, path: str, body: object) -> Any:
        thread, attempts = self._thread, self._memory.attempts
        await thread.act.wait_for_turn(priority)
        if method == "POST" and self._memory.posts.get(key, OwnComment()).may_land_late:
            for delay in LOOK_FOR_TWINS_AFTER:
                await self._services.database.write(thread.add_timer, thread.now + delay)
        attempts[key] = replace(attempt, at=self._services.clock.now())
        await self._save()
        try:
            reply = await thread.act.send(method, path, body)
        except (Later, BadRequest):  # it certainly did not land
            del attempts[key]
            raise
        self._remember(attempts.pop(key).decision)
        return reply

    def _remember(self, decision: Decision) -> None:
        self._memory.notes |= decision.notes
        self._memory.requests += decision.requests
        self._memory.reactions += decision.reactions
        asked = {ask.person_id for ask in self._asks}
        self._asks += [ask for ask in decision.asks if ask.person_id not in asked]

    async def _save(self) -> None:
        old, thread = self._stored, self._thread
        new = StoredThread(
            version=old.version,
            title=thread.node.title,
            head=thread.watched_head,
            closed=thread.node.closed,
            memory=msgspec.json.encode(self._memory),
            asks=self._asks_as_they_stand(),
        )
        nothing_to_keep = not old.version and replace(new, title="", closed=False) == old
        if self._services.dry_run or nothing_to_keep or new == old:
            return

        def save(connection: Connection) -> bool:
            kept = forgotten.load(connection).from_thread(new)
            return threads.save(connection, thread.repository.id, thread.number, old, kept, thread.now)

        if not await self._services.database.write(save):
            # The other may have finished this job long ago, and nobody would look for a twin that we just posted.
            soon = self._services.clock.now() + timedelta(seconds=5)
            await self._services.database.write(thread.add_timer, soon)
            raise Later(soon, "another worker has taken this over")
        self._stored = replace(new, version=old.version + 1)

    def _asks_as_they_stand(self) -> list[Ask]:
        node, now = self._thread.node, self._thread.now
        requested = {who.id for who in node.requested}
        reviewed = {who.id for who, _ in node.submitted_reviews}
        if node.merged_by and node.merged_by != node.author:
            reviewed.add(node.merged_by.id)
        withdrawn, asked = node.withdrawn, {ask.person_id for ask in self._asks}
        others = [
            Ask(person_id=who.id, login=who.login, kind="requested", asked_at=now)
            for who in node.requested
            if who.is_person and who.id not in asked
        ]

        def as_it_stands(ask: Ask) -> Ask:
            if ask.person_id in requested and not node.closed:
                return replace(ask, state="waiting")
            if ask.person_id in reviewed:
                return replace(ask, state="reviewed")
            return replace(ask, state="over" if node.closed or ask.person_id in withdrawn else "waiting")

        return [as_it_stands(ask) for ask in (*self._asks, *others)]


def _together(decisions: Iterable[Decision]) -> Decision:
    total = Decision()
    for decision in decisions:
        total.notes |= decision.notes
        total.asks += decision.asks
        total.requests += decision.requests
        total.reactions += decision.reactions
    return total


def _checksum(section: str) -> int:
    return zlib.crc32(section.strip().encode())


@contextmanager
def _tolerating_refusal() -> Iterator[None]:
    try:
        yield
    except BadRequest as error:
        if not is_final(error):
            raise
        log.warning("GitHub refused a write", status=int(error.status_code), cause=str(error))
