"""One thread in the Action, whose state is kept in the seals of Usher's comments on it.

Each write of a comment includes the state as it will be once that write has landed, so text and state always agree. A
comment is edited for the state alone only if something has changed that the next run could not work out from GitHub.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta

from gidgethub import BadRequest
from msgspec.structs import replace

from bot.action.catching_up import CatchUp
from bot.action.posting import Overtaken, rewrite_and_list
from bot.action.quotas import Quotas
from bot.action.stored_state import is_worth_a_write, shortened
from bot.errors import Later
from bot.github.nodes import Account, Comment
from bot.github.remote import Remote, ThreadSnapshot
from bot.records.memory import REQUESTS, OwnComment, StoredThread, copy_of
from bot.sealed import seals
from bot.sealed.threads import MARK, Sealed, SealedState, comes_with_the_mark, is_the_apps
from bot.text import sticky
from bot.text.mentions import mentioned_in
from bot.writing.own_comments import note_own_comments, sticky_among
from bot.writing.storage import Send

LONGEST_STATE = 20_000  # characters, which leaves room for the longest visible text
# GitHub records the mentions of an edit 20 to 30 seconds later, and a further edit before that may lose them.
TIME_TO_NOTIFY = timedelta(seconds=35)
_JUST_WRITTEN = timedelta(seconds=2)


class SealedThread:
    def __init__(
        self,
        remote: Remote,
        catch_up: CatchUp,
        quotas: Quotas,
        wait_to_write: Callable[[], Awaitable[None]],
        snapshot: ThreadSnapshot,
        read_at: datetime,
        sealed: Sealed,
        own: list[Comment],
        state: StoredThread,
    ) -> None:
        self._remote = remote
        self._clock = remote.client.clock
        self._catch_up = catch_up
        self._quotas = quotas
        self._wait_to_write = wait_to_write
        self._node = snapshot.thread
        self._read_at = read_at
        self._unsealed = {sticky.key_of(each.body) or "": each for each in reversed(sealed.unsealed)}
        self._bodies = {each.id: each.body for each in own}  # with their seals, as GitHub last showed them
        self._written_at: dict[int, datetime] = {}  # by this run
        self._written = copy_of(sealed.found.state.thread) if sealed.found else None
        self._posted: StoredThread | None = None  # the state in the last comment that this run posted
        self._has_pending_state = False
        self._version = state.version
        self._is_given_up = False
        self._is_marked = any(
            each.content == MARK and each.viewer_has_reacted for each in self._node.reaction_groups or ()
        )
        self._mentioned_at = None
        if sealed.found and sealed.found.state.adds_a_mention:
            self._mentioned_at = sealed.found.comment.last_edited_at
        self.snapshot = snapshot
        self.state = state
        self.last_saved = copy_of(state)  # the state last given to `save`, even if it needed no write
        self.own = note_own_comments((replace(each, body=seals.without_seal(each.body)) for each in own), state.memory)
        # An unsealed comment is a duplicate if a sealed comment has the same key.
        for comment in sealed.unsealed:
            self.own.get(sticky.key_of(comment.body) or "", []).append(comment)
        self.half_posted = self._unsealed.keys() - self.own.keys()
        self.can_keep_state = bool(sealed.found)
        self.has_lost_state = state.memory.posts.get(sticky.STICKY, OwnComment()).deleted

    def is_usher(self, account: Account) -> bool:
        return self._catch_up.trust.is_usher(account)

    def give_up(self) -> None:
        """Saves nothing more, because the thread is going to be read again."""
        self._is_given_up = True

    async def save(self, state: StoredThread) -> None:
        self.last_saved = state
        is_in_the_next_write = bool(state.memory.attempts.keys() - {REQUESTS})
        is_closed_to_writes = self._node.locked or self.snapshot.overview.project.is_archived
        if is_in_the_next_write or is_closed_to_writes or self._is_given_up or not self._written:
            return
        self._has_pending_state = is_worth_a_write(self._written, state, self._node, self._read_at)
        is_in_a_post = self._posted and not is_worth_a_write(self._posted, state, self._node, self._read_at)
        if not (is_in_a_post and self._mentioned_at):
            await self.write_pending_state()

    async def write_pending_state(self) -> None:
        """Writes the last saved state into the comment that holds the state, if that comment is out of date.

        This may have to wait until GitHub has recorded a mention. If a newly posted comment holds the state meanwhile,
        `save` leaves this write to the end of the run.
        """
        if self._has_pending_state and not self._is_given_up and (comment := self._comment_with_state(self.last_saved)):
            if self._mentioned_at:
                await self._clock.sleep_until(self._mentioned_at + TIME_TO_NOTIFY)
            await self._wait_to_write()
            await self._edit(self._send, comment, comment.body, self.last_saved)

    async def post(self, send: Send, key: str, body: str, state: StoredThread) -> int:
        """Posts the comment, or takes up one that an earlier run left unsealed, and seals it."""
        number, is_welcome = self._node.number, key == sticky.STICKY
        marks = comes_with_the_mark(key, self._node) and not self._is_marked
        if holder := self._comment_with_state(state):
            await self._check_unchanged(holder)
        if not (comment := self._unsealed.pop(key, None)):
            reply = await send("POST", f"issues/{number}/comments", {"body": seals.sealed(body, seals.Seal(number))})
            comment = Comment(id=reply["id"], node_id=reply["node_id"], author=None, created_at=self._read_at)
        comment = replace(comment, body=body)
        state.memory.posts[key] = OwnComment(comment_id=comment.id)
        # Sweeps read the state from the welcome. So if this is another comment, the welcome still needs an update.
        holds_the_state = is_welcome or not sticky_among(self.own, state)
        text = self._sealed(comment, body, state, adds_a_mention=False)
        listed = await rewrite_and_list(
            self._remote.client,
            comment.node_id,
            text,
            is_pull=self._node.type == "PullRequest",
            thread_to_mark=self._node.node_id if marks else "",
        )
        await self._give_way_to_an_earlier_one(comment, key, listed)
        self._is_marked |= marks
        self._posted = copy_of(state)
        self._note_write(comment, text, state if holds_the_state or not self._written else self._written)
        self.own.setdefault(key, []).append(comment)
        return comment.id

    async def rewrite(self, send: Send, comment: Comment, body: str, state: StoredThread) -> None:
        if self._mentioned_at and self._clock.now() < self._mentioned_at + TIME_TO_NOTIFY:
            self.give_up()
            raise Later(self._mentioned_at + TIME_TO_NOTIFY, "a mention that GitHub has yet to record")
        await self._edit(send, comment, body, state)

    async def finish(self, send: Send) -> None:
        """Adds Usher's reaction (`MARK`) to a thread that the App, or an older release, greeted without it."""
        if self._written_at and not self._is_marked and sticky_among(self.own, self.state):
            with suppress(BadRequest):
                await self._send("POST", f"issues/{self._node.number}/reactions", {"content": MARK.lower()})

    def _comment_with_state(self, state: StoredThread) -> Comment | None:
        """The comment that holds the state: the welcome, or else the newest."""
        own = (
            each for key, found in self.own.items() for each in found if each.id == state.memory.posts[key].comment_id
        )
        return sticky_among(self.own, state) or max(own, key=lambda each: each.id, default=None)

    async def _edit(self, send: Send, comment: Comment, body: str, state: StoredThread) -> None:
        await self._check_unchanged(comment)
        adds_a_mention = body != comment.body and bool(mentioned_in(body) - mentioned_in(comment.body))
        text = self._sealed(comment, body, state, adds_a_mention=adds_a_mention)
        await send("PATCH", f"issues/comments/{comment.id}", {"body": text})
        comment.body = body
        self._note_write(comment, text, state)
        self._has_pending_state = False
        self._mentioned_at = self._clock.now() if adds_a_mention else None

    async def _check_unchanged(self, comment: Comment) -> None:
        """Raises Later if the comment has changed since it was read.

        Runs can overlap under a workflow with several concurrency groups, and a stale run must overwrite nothing.
        """
        written_at = self._written_at.get(comment.id)
        if written_at and self._clock.now() < written_at + _JUST_WRITTEN:
            return
        body = await self._remote.comment_body(comment.id)
        if body is None or body.split() != self._bodies[comment.id].split():
            self.give_up()
            raise Later(self._clock.now(), "a comment that has changed since it was read")

    def _sealed(self, comment: Comment, body: str, state: StoredThread, *, adds_a_mention: bool) -> str:
        self._version += 1
        notes, number = self._catch_up.notes, self._node.number
        state = replace(state, version=self._version, memory=replace(state.memory, last_read_at=None))
        sealed_state = SealedState(
            state, self._read_at, notes.installed_at, notes, self._quotas.on(number), adds_a_mention
        )
        if len(data := seals.encode(sealed_state)) > LONGEST_STATE:
            data = seals.encode(replace(sealed_state, thread=shortened(state)))
        return seals.sealed(body, seals.Seal(number, comment.id, data))

    def _note_write(self, comment: Comment, text: str, state: StoredThread) -> None:
        self._bodies[comment.id] = text
        self._written_at[comment.id] = self._clock.now()
        self._written = copy_of(state)

    async def _give_way_to_an_earlier_one(self, ours: Comment, key: str, listed: list[Comment]) -> None:
        """Deletes what was just posted if another run, or the App, has posted the same meanwhile."""
        number, trust = self._node.number, self._catch_up.trust
        for other in (each for each in listed if each.id not in self._bodies and each.id != ours.id):
            is_ushers = trust.seal_of(other, number) or trust.is_unsealed(other, number)
            is_earlier = is_ushers and sticky.key_of(other.body) == key and other.id < ours.id
            is_the_apps_reply = self._catch_up.sharing.is_by_the_app(other) and sticky.key_of(other.body) == key
            is_new_to_us = all(each.id != other.id for each in self._node.comments)
            if is_earlier or (is_new_to_us and (is_the_apps_reply or is_the_apps(other, number, trust))):
                self.give_up()
                with suppress(BadRequest):
                    await self._send("DELETE", f"issues/comments/{ours.id}")
                raise Overtaken

    async def _send(self, method: str, path: str, body: object = None) -> None:
        """Sends a write of the storage's own.

        It skips the outlet's last check for news, because it only records what has already happened.
        """
        await self._remote.client.send(method, f"{self._remote.path}/{path}", body)
