"""A handler's context: the facts about one pull request or issue, and the effects that it can ask for."""

from collections.abc import Iterable
from datetime import datetime

from bot.dispatch.effects import Effects, S
from bot.dispatch.facts import Facts
from bot.dispatch.line import read_line
from bot.dispatch.people import People
from bot.dispatch.repository import Context
from bot.github.nodes import Account, Label, Page
from bot.github.remote import ThreadSnapshot
from bot.history.change import Change
from bot.records.asks import REVIEW_KINDS, Ask, AskKind
from bot.records.memory import Memory, request_note
from bot.review.blockers import Turn, list_blockers, note_waits
from bot.review.gate import why_left_alone
from bot.review.head import note_checks, note_dependencies
from bot.review.inputs import Inputs
from bot.review.labels import free_of_labels_since, stage_labels
from bot.review.newcomers import Line, is_admitted
from bot.review.state import ReviewState
from bot.text.background import without_blocking
from bot.text.remarks import new_among
from bot.text.sticky import STICKY
from bot.writing.steps import Edit, EditKind, Notice, OtherTimer, Timer


class Thread(Facts):
    def __init__(
        self, context: Context, snapshot: ThreadSnapshot, now: datetime, memory: Memory, effects: Effects
    ) -> None:
        super().__init__(context, snapshot, now, memory.depends_on)
        self.head_moved_at = max(filter(None, (memory.head_moved_at, memory.pushed_at)), default=None)  # by anyone
        self.can_remember = True  # false if state is kept in Usher's comment, and that is not there
        self.has_just_changed = False  # true if a delivery tells of a change
        self._memory = memory
        self._stored_asks = effects.asks
        self._effects = effects
        self._review: ReviewState | None = None
        self._turns: dict[ReviewState, Turn] = {}
        self._line: Line | None = None

    @property
    def is_ours(self) -> bool:
        """Whether it was opened since Usher was installed, and is not ignored."""
        return self._memory.saw_opening and not self.is_ignored

    @property
    def is_ready(self) -> bool:
        return self.is_ours and self._is_open_for_review

    @property
    def changed_at(self) -> datetime:
        """When it was last opened, pushed to, labelled or made ready. Only a delivery tells of other changes."""
        stages = {name.lower() for name in stage_labels(self.config).values()}
        times = [
            each.created_at for each in self.node.labelings if each.label and each.label.name.lower() not in stages
        ]
        times += [at for at, _ in self.node.events("ReadyForReviewEvent", "ReopenedEvent")]
        times += [free_of_labels_since(self.node, self.config), self._memory.mended_at]
        return (
            self.now if self.has_just_changed else max(filter(None, (self.node.created_at, self.head_moved_at, *times)))
        )

    async def why_quiet(self) -> str:
        """Why Usher asks nobody here, whoever might fit. Empty if nothing like that is known."""
        if not self.is_pull:
            return ""
        if cause := why_left_alone(self.node, self.config.policy):
            return cause
        causes = {
            "it is locked, or the repository is archived": self.node.locked or self.project.is_archived,
            "the config cannot be read": not self.config.may_ping,
            "some opt-outs may not have been read yet": bool(self.known.unread_preferences),
            "the config switches `reviewers` off": not self.config.policy.suggests,
            "Usher's comment was deleted": self.is_silenced,
        }
        waits = (each for turn in self._turns.values() for each in turn.not_reviewable)
        causes |= {f"it is waiting for {each.reason.render()}": True for each in waits}
        if cause := next((cause for cause, holds in causes.items() if holds), ""):
            return cause
        return "it seems to have the wrong base" if await self.has_foreign_commits() else ""

    @property
    def is_silenced(self) -> bool:
        """Whether someone has deleted Usher's comment."""
        post = self._memory.posts.get(STICKY)
        return bool(post and (post.deleted or (post.comment_id and not self._effects.has_comment)))

    @property
    def has_comment_already(self) -> bool:
        """Whether Usher's comment was there before this run."""
        return self._effects.has_comment

    @property
    def _is_open_for_review(self) -> bool:
        return not (self.node.closed or self.is_draft or self.node.locked)

    @property
    def review(self) -> ReviewState:
        if not (self._review and self._review.log == self._effects.asks):
            self._review = ReviewState(self.node, self._effects.asks, self.now)
        return self._review

    async def turn(self) -> Turn:
        """What it still needs, and so whose turn it is."""
        if (review := self.review) not in self._turns:
            inputs = await self._inputs_of_blockers(review)
            texts = new_among(each.text for each in self.node.remarks)
            self._turns[review] = await without_blocking(texts, lambda: list_blockers(inputs))
            note_waits(self._memory, self._turns[review], inputs)
        return self._turns[review]

    async def _inputs_of_blockers(self, review: ReviewState) -> Inputs:
        speakers = [each.who for each in self.node.remarks if each.who != self.author]
        insiders = review.asked | await self.people.insiders(speakers)
        writers, required = await self.people.writers(review), await self.requirement()
        checks, dependencies, closes = await self.surroundings()
        note_checks(self._memory, self.now, are_failing=bool(checks.failing))
        note_dependencies(self._memory, self.now, dependencies)
        may_be_in_line = self.is_pull and self.is_ready and self.config.policy.suggests
        if self._line is None and may_be_in_line and writers.isdisjoint(who.id for who in review.reviewers):
            has_had_asks = is_admitted(self._effects.sections_at_the_start)
            self._line = await read_line(self, self._remote, self._memory, has_had_asks=has_had_asks)
        known = self.node, review, self._memory, self.config, self.now
        return Inputs(*known, insiders, writers, required, checks, dependencies, closes, self._line or Line())

    async def is_held_by(self, person: Account) -> bool:
        """Whether they have taken the review, are in it, or are waited for."""
        return any(who.id == person.id for group in self.review.holders((await self.turn()).engaged) for who in group)

    @property
    def people(self) -> People:
        # Not kept: a cycle would hold a whole history in memory until the next full collection.
        return People(self._context, self, self.review.declined, self._effects.cleared)

    @property
    def notes(self) -> dict[str, float]:
        """Numbers kept about this thread. `state` does the same with types."""
        return self._effects.notes

    async def may_ping(self) -> bool:
        return self.is_ready and self.people.can_be_pinged and not await self.has_foreign_commits()

    async def may_request(self) -> bool:
        """Whether a person's cc line counts here. It does on a machine's pull request too."""
        is_wanted = self._memory.saw_opening and not self.is_ruled_out and self.is_pull and self._is_open_for_review
        return is_wanted and self.people.can_be_pinged and not await self.has_foreign_commits()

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

    def react(self, comment_id: int, content: str, *, is_inline: bool = False) -> None:
        decision = self._effects.step.decision
        (decision.inline_reactions if is_inline else decision.reactions).append((comment_id, content))

    def edit(self, kind: EditKind, name: str) -> None:
        """Changes a label, an assignee or a request. A handler that does this should write nothing else."""
        self._effects.step.edits.append(Edit(kind, name))
        if kind == "add label":  # later handlers see it at once, because the Action's own labels start no run
            self.node.labels = Page([*(self.node.labels or ()), Label(name)])
            if name not in stage_labels(self.config).values():
                self._turns.clear()

    def was_requested(self, login: str) -> bool:
        """Whether anyone has ever requested them. Asking again would undo a removal, or pester a reviewer."""
        return request_note(login) in self.notes or login.lower() in self.review.ever_requested

    def request_once(self, logins: Iterable[str]) -> None:
        """Makes a formal review request, of people or teams (org/team)."""
        self._effects.step.decision.requests += [login for login in logins if self.once(request_note(login))]

    def is_newly_asked(self, person: Account) -> bool:
        """Whether the ask that waits for them was first seen in this run."""
        return all(
            ask.person_id != person.id or ask.state != "waiting" or ask.kind not in REVIEW_KINDS
            for ask in self._stored_asks
        )

    def log_ask(self, person: Account, kind: AskKind, reason: str = "", probability: float = 0.0) -> Ask:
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
        return ask

    def wake_at(self, moment: datetime) -> None:
        """Brings a `timer` event then or sooner, so its handler looks at the time and asks again."""
        self._effects.step.records.append(Timer(moment))

    def wake_other(self, number: int, moment: datetime) -> None:
        """Brings a `timer` event to another thread."""
        self._effects.step.records.append(OtherTimer(number, moment))

    def watch_head(self, *, only_failures: bool = False) -> None:
        """Brings the `status` and `check_run` events of the head commit, which name no pull request."""
        self._effects.step.watched_head = self.node.head_ref_oid
        self._effects.step.watches_passed_checks |= not only_failures

    def set_notice(self, subject: str, text: str) -> None:
        """Tells maintainers on the dashboard. Empty text withdraws the notice."""
        if self.known.notices.get(subject, "") != text:
            self._effects.step.records.append(Notice(subject, text))

    def learn(self, change: Change) -> None:
        self._effects.step.records.append(change)
