"""Applies the effects that handlers collected, in a way that is safe to repeat.

What was decided is stored before anything is written, so a retry writes the same words. A comment whose reply never
came may still land: it is waited for and looked for before it is posted again, and a late twin is deleted.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import msgspec
import structlog
from gidgethub import BadRequest
from msgspec.structs import replace
from sqlalchemy import Connection

from bot.dispatch import sticky
from bot.dispatch.memory import Post
from bot.dispatch.outlet import is_final
from bot.dispatch.thread import Thread
from bot.errors import Later
from bot.store import threads
from bot.store.threads import Ask, StoredThread

TIME_TO_LAND = timedelta(seconds=30)  # twice the time that a request is given
LOOK_FOR_TWINS_AFTER = (timedelta(minutes=1), timedelta(minutes=15))

log = structlog.get_logger()


class Writer:
    def __init__(self, thread: Thread, stored: StoredThread) -> None:
        self._thread = thread
        self._services = thread.services
        self._stored = stored
        self._undo_to: StoredThread | None = stored  # until something has been written

    async def apply(self) -> None:
        thread = self._thread
        self._bring_asks_up_to_date()
        if thread.chores:  # first, so that an opt-out never waits for a turn to write
            await self._services.database.write(lambda connection: [chore(connection) for chore in thread.chores])
            thread.chores.clear()
        if not (thread.project.is_archived or thread.node.locked):
            for comment_id, content in thread.reactions:
                await thread.act.wait_for_turn()
                with _tolerating_refusal():
                    await thread.act.send("POST", f"issues/comments/{comment_id}/reactions", {"content": content})
            for key in dict.fromkeys([*thread.memory.posts, *thread.own_comments]):
                await self._settle_comment(key, thread.memory.posts.setdefault(key, Post()))
            await self._make_requests()
        await self._save(self._as_decided())

    async def _settle_comment(self, key: str, post: Post) -> None:
        found = self._thread.own_comments.get(key, [])
        if found and not post.comment_id:
            _landed(post, found[0].id)
        for twin in found:
            if twin.id != post.comment_id:
                with _tolerating_refusal():
                    await self._write("DELETE", f"issues/comments/{twin.id}")
        if key == sticky.STICKY:
            await self._settle_sticky(post)
        elif post.text:
            with _tolerating_refusal():
                await self._post(post, sticky.with_key(post.text, key))
            post.text = ""

    async def _settle_sticky(self, post: Post) -> None:
        thread, edits = self._thread, self._thread.memory.edits
        if post.comment_id and edits and not post.deleted:
            comment = thread.sticky_comment()
            body = comment.body if comment else await thread.remote.comment_body(post.comment_id)
            if body is not None and (edited := sticky.render(sticky.parse(body) | edits)) != body:
                await self._write("PATCH", f"issues/comments/{post.comment_id}", {"body": edited})
            post.deleted = body is None
        elif any(edits.values()) and not post.deleted:
            if thread.node.closed or thread.node.is_draft:  # since this was decided: it keeps
                return
            await self._post(post, sticky.render(edits))
        edits.clear()

    async def _post(self, post: Post, body: str) -> None:
        thread, earlier_try = self._thread, post.tried_at
        if earlier_try and thread.now < earlier_try + TIME_TO_LAND:
            raise Later(earlier_try + TIME_TO_LAND, "a comment may yet land")
        if earlier_try:
            for delay in LOOK_FOR_TWINS_AFTER:
                await self._services.database.write(thread.add_timer, thread.now + delay)
        reply = await self._write("POST", f"issues/{thread.number}/comments", {"body": body}, post)
        if reply:
            _landed(post, reply["id"])

    async def _make_requests(self) -> None:
        thread, node = self._thread, self._thread.node
        if node.is_draft or not thread.memory.requests:
            return
        done = node.ever_requested
        wanted = [] if node.closed else [login for login in thread.memory.requests if login.lower() not in done]
        # One bad login fails the whole request, and GitHub does not say which.
        if wanted and not await self._request(wanted) and len(wanted) > 1:
            for login in wanted:
                await self._request([login])
        thread.memory.requests = []

    async def _request(self, logins: list[str]) -> bool:
        body = {
            "reviewers": [login for login in logins if "/" not in login],
            "team_reviewers": [login.partition("/")[2] for login in logins if "/" in login],
        }
        with _tolerating_refusal():
            path = f"pulls/{self._thread.number}/requested_reviewers"
            await self._write("POST", path, {key: value for key, value in body.items() if value})
            return True
        return False

    async def _write(self, method: str, path: str, body: object = None, post: Post | None = None) -> Any:
        await self._thread.act.wait_for_turn()
        post = post or Post()
        earlier_try, post.tried_at = post.tried_at, self._services.clock.now()
        await self._save(self._as_decided())
        undo_to, self._undo_to = self._undo_to, None
        try:
            return await self._thread.act.send(method, path, body)
        except (Later, BadRequest):
            # It certainly did not land. If nothing else has, the retry decides afresh: someone may opt out meanwhile.
            post.tried_at, self._undo_to = earlier_try, undo_to
            await self._save(undo_to or self._as_decided())
            raise

    def _as_decided(self) -> StoredThread:
        thread = self._thread
        memory = msgspec.json.encode(thread.memory)
        return StoredThread(title=thread.node.title, head=thread.watched_head, memory=memory, asks=list(thread.asks))

    async def _save(self, new: StoredThread) -> None:
        old, thread = self._stored, self._thread
        nothing_to_keep = not old.version and replace(new, title="") == old
        if self._services.dry_run or nothing_to_keep or replace(new, version=old.version) == old:
            return

        def save(connection: Connection) -> bool:
            return threads.save(connection, thread.repository.id, thread.number, old, new, thread.now)

        if not await self._services.database.write(save):
            # The other may have finished this job long ago, and nobody would look for a twin that we just posted.
            soon = self._services.clock.now() + timedelta(seconds=5)
            await self._services.database.write(thread.add_timer, soon)
            raise Later(soon, "another worker has taken this over")
        self._stored = replace(new, version=old.version + 1)

    def _bring_asks_up_to_date(self) -> None:
        thread, node = self._thread, self._thread.node
        requested = {who.id for who in node.requested}
        reviewed = {who.id for who, _ in node.submitted_reviews}
        if node.merged_by and node.merged_by != node.author:
            reviewed.add(node.merged_by.id)
        withdrawn = node.withdrawn
        for person in node.requested:
            if person.is_person:
                thread.record_ask(person, "requested")

        def as_it_stands(ask: Ask) -> Ask:
            if ask.person_id in requested and not node.closed:
                return replace(ask, state="waiting")
            if ask.person_id in reviewed:
                return replace(ask, state="reviewed")
            return replace(ask, state="over" if node.closed or ask.person_id in withdrawn else "waiting")

        thread.asks = [as_it_stands(ask) for ask in thread.asks]


def _landed(post: Post, comment_id: int) -> None:
    post.comment_id, post.text, post.tried_at = comment_id, "", None


@contextmanager
def _tolerating_refusal() -> Iterator[None]:
    try:
        yield
    except BadRequest as error:
        if not is_final(error):
            raise
        log.warning("GitHub refused a write", status=int(error.status_code), cause=str(error))
