"""The writer in the Action, which keeps the thread's state in Usher's own comment.

Each write of that comment holds the state as it is once that write has landed, so the two cannot come apart. Every
other write is found again, or safely repeated, by a later run.
"""

from contextlib import suppress

from gidgethub import BadRequest
from msgspec.structs import replace

from bot.action.posting import Overtaken, rewrite_and_list
from bot.dispatch import seals, sticky
from bot.dispatch.carried import Carried, carried_in, is_the_apps
from bot.dispatch.effects import Step
from bot.dispatch.own_comments import remember, sticky_among
from bot.dispatch.review import ReviewState
from bot.dispatch.writer import Writer
from bot.github.nodes import Comment
from bot.records.limits import Priority
from bot.records.memory import Attempt, Decision, StoredThread, copy_of

LONGEST_STATE = 20_000  # characters, beside the longest comment
_KEPT_ENTRIES = 200  # of each map in a state that has grown too long


class CommentWriter(Writer):
    async def apply(self, steps: list[Step]) -> None:
        carried = carried_in(self._thread.node.comments, self._thread.number)
        self._written = carried[1].thread if carried else None
        self._has_more_to_write = any(step.comments or step.edits for step in steps)
        await super().apply(steps)

    async def _post(self, key: str, attempt: Attempt, priority: Priority, body: str) -> None:
        """Posts the comment, or takes up one that an earlier run left unsealed, and seals it."""
        thread, number = self._thread, self._thread.number
        await self._outlet.wait_for_turn(priority)
        if not (comment := next(iter(self._unsealed(key)), None)):
            unsealed = {"body": seals.sealed(body, seals.Seal(number))}
            reply = await self._outlet.send("POST", f"issues/{number}/comments", unsealed)
            comment = Comment(id=reply["id"], node_id=reply["node_id"], author=None, body="", created_at=thread.now)
        self._memory.posts[key].comment_id = comment.id
        carries_state = key == sticky.STICKY or not sticky_among(self._own, self._stored)
        comment.body = (
            self._with_seal(comment, attempt, body)
            if carries_state
            else seals.sealed(body, seals.Seal(number, comment.id))
        )
        listed = await rewrite_and_list(
            self._context.remote.client, comment.node_id, comment.body, is_pull=thread.is_pull
        )
        if any(self._is_first(other, comment, key) for other in listed):
            with suppress(BadRequest):
                await self._outlet.send("DELETE", f"issues/comments/{comment.id}")
            raise Overtaken
        self._own.setdefault(key, []).append(comment)
        self._remember(attempt.decision)

    def _is_first(self, other: Comment, ours: Comment, key: str) -> bool:
        number = self._thread.number
        is_same = sticky.key_of(other.body) == key and (
            seals.seal_of(other, number) or seals.is_unsealed(other, number)
        )
        return bool(is_same and other.id < ours.id) or is_the_apps(other, number)

    def _unsealed(self, key: str) -> list[Comment]:
        comments, number = self._thread.node.comments, self._thread.number
        return [each for each in comments if seals.is_unsealed(each, number) and sticky.key_of(each.body) == key]

    def _with_seal(self, comment: Comment, attempt: Attempt, body: str) -> str:
        state, thread = self._state(attempt.decision), self._thread
        if self._has_more_to_write or state.memory.requests or state.memory.reactions or state.memory.inline_reactions:
            state.memory.alarm = thread.now  # so that a sweep comes back if this run is cut off
        state.version, self._written = (self._written.version + 1 if self._written else 1), state
        carried = Carried(state, thread.now, thread.known.installed_at)
        if len(data := seals.encode(carried)) > LONGEST_STATE:
            data = seals.encode(replace(carried, thread=_shortened(state)))
        return seals.sealed(body, seals.Seal(thread.number, comment.id, data))

    def _state(self, decision: Decision) -> StoredThread:
        state, thread = copy_of(self._stored), self._thread
        remember(state, decision)
        state.memory.attempts, state.closed = {}, thread.node.closed
        state.asks = ReviewState(thread.node, state.asks, thread.now).asks
        return state

    async def _delete_duplicates(self) -> None:
        for key, found in self._own.items():
            found += self._unsealed(key)
        await super()._delete_duplicates()

    async def _finish(self) -> None:
        """Writes the state, if it has changed since it was last written."""
        own = (
            each for key, found in self._own.items() for each in found if each.id == self._memory.posts[key].comment_id
        )
        comment = sticky_among(self._own, self._stored) or max(own, key=lambda each: each.id, default=None)
        state, self._has_more_to_write = self._state(Decision()), False
        if comment and not (self._written and replace(state, version=self._written.version) == self._written):
            body = self._with_seal(comment, Attempt(at=self._thread.now, decision=Decision()), comment.body)
            await self._outlet.wait_for_turn(Priority.ROUTINE)
            await self._outlet.send("PATCH", f"issues/comments/{comment.id}", {"body": body})


def _shortened(state: StoredThread) -> StoredThread:
    """Without what only a flood of commands makes long. The newest of it stays."""
    state = copy_of(state)
    for own in state.memory.states.values():
        own |= {
            key: dict(list(value.items())[-_KEPT_ENTRIES:]) for key, value in own.items() if isinstance(value, dict)
        }
    state.memory.notes = dict(list(state.memory.notes.items())[-_KEPT_ENTRIES:])
    state.asks = [replace(ask, reason="") for ask in state.asks[-_KEPT_ENTRIES:]]
    return state
