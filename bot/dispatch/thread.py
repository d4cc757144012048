"""A handler's context: the facts about one pull request or issue, and the effects that it can ask for."""

from collections.abc import Iterable
from datetime import datetime

from bot.dispatch.effects import Effects, Notice, S, Timer
from bot.dispatch.facts import Context, Facts
from bot.dispatch.people import People
from bot.dispatch.review import ReviewState
from bot.github.nodes import Account
from bot.github.remote import ThreadSnapshot
from bot.history.change import Change
from bot.records.asks import Ask, AskKind
from bot.records.memory import Memory, request_note


class Thread(Facts):
    def __init__(
        self, context: Context, snapshot: ThreadSnapshot, now: datetime, memory: Memory, effects: Effects
    ) -> None:
        super().__init__(context, snapshot, now)
        self.pushed_at = memory.pushed_at  # last, by a person
        self.head_moved_at = max(filter(None, (memory.head_moved_at, memory.pushed_at)), default=None)  # by anyone
        self.is_ours = memory.saw_opening and not self.is_ignored  # opened since Usher was installed
        self.is_ready = self.is_ours and not (self.node.closed or self.is_draft or self.node.locked)
        self._effects = effects

    @property
    def review(self) -> ReviewState:
        return ReviewState(self.node, self._effects.asks, self.now)

    @property
    def people(self) -> People:
        # Not kept: a cycle would hold a whole history in memory until the next full collection.
        return People(self._context, self, self.review.removed, self._effects.cleared)

    @property
    def notes(self) -> dict[str, float]:
        """Numbers kept about this thread. `state` does the same with types."""
        return self._effects.notes

    async def may_ping(self) -> bool:
        return self.is_ready and self.config.may_ping and not await self.has_foreign_commits()

    def state(self, kind: type[S]) -> S:
        """A feature's own state. Changes to it are kept once the handler's writes have landed."""
        return self._effects.state(kind)

    def once(self, key: str) -> bool:
        """True the first time that this thread is asked."""
        is_new = key not in self.notes
        self.notes[key] = 1
        return is_new

    def section(self, key: str) -> str:
        """A section's text, read from the comment itself so that what a maintainer took out stays out."""
        return self._effects.section(key)

    def set_section(self, key: str, text: str) -> None:
        """Sets a section of Usher's comment, or removes it if the text is empty. A key is lower case and hyphens."""
        if text != self.section(key):
            self._effects.step.sections[key] = text

    def say_once(self, key: str, text: str) -> None:
        """Posts a comment of its own, unless one with this key has been posted."""
        self._effects.step.comments.setdefault(key, text)

    def react(self, comment_id: int, content: str) -> None:
        self._effects.step.decision.reactions.append((comment_id, content))

    def was_requested(self, login: str) -> bool:
        """Whether anyone has ever requested them. Asking again would undo a removal, or pester a reviewer."""
        return request_note(login) in self.notes or login.lower() in self.review.ever_requested

    def request_once(self, logins: Iterable[str]) -> None:
        """Makes a formal review request, of people or teams (org/team)."""
        self._effects.step.decision.requests += [login for login in logins if self.once(request_note(login))]

    def log_ask(self, person: Account, kind: AskKind, reason: str = "", probability: float = 0.0) -> None:
        """Adds to the log of asks, which load, `why` and the dashboard read. The ranker never learns from it."""
        ask = Ask(
            person_id=person.id,
            login=person.login,
            kind=kind,
            reason=reason,
            probability=probability,
            asked_at=self.now,
        )
        self._effects.step.decision.asks.append(ask)

    def wake_at(self, moment: datetime) -> None:
        """Brings a `timer` event then or sooner, so its handler looks at the time and asks again."""
        self._effects.step.records.append(Timer(moment))

    def watch_head(self) -> None:
        """Brings the `status` and `check_run` events of the head commit, which name no pull request."""
        self._effects.step.watched_head = self.node.head_ref_oid

    def set_notice(self, subject: str, text: str) -> None:
        """Tells maintainers on the dashboard. Empty text withdraws the notice."""
        if self.known.notices.get(subject, "") != text:
            self._effects.step.records.append(Notice(subject, text))

    def learn(self, change: Change) -> None:
        self._effects.step.records.append(change)
