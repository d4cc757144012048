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
    """One pull request or issue during one run. Effects are only collected here, and applied after the handlers."""

    def __init__(
        self, context: Context, snapshot: ThreadSnapshot, now: datetime, memory: Memory, effects: Effects
    ) -> None:
        super().__init__(context, snapshot, now, memory.depends_on)
        self.head_moved_at = max(filter(None, (memory.head_moved_at, memory.pushed_at)), default=None)  # by anyone
        self.can_remember = True  # false if state is kept in Usher's comment, and that is not there
        self.has_just_changed = False  # true if a delivery in this run reports a change
        self._memory = memory
        self._stored_asks = effects.asks
        self._effects = effects
        self._review: ReviewState | None = None
        self._turns: dict[ReviewState, Turn] = {}
        self._line: Line | None = None

    @property
    def is_ours(self) -> bool:
        """Whether this thread was opened since Usher was installed, and is not ignored."""
        return self._memory.saw_opening and not self.is_ignored

    @property
    def is_ready(self) -> bool:
        """Whether Usher may act here unprompted: the thread `is_ours`, and is open, unlocked and not a draft."""
        return self.is_ours and self._is_open_for_review

    @property
    def changed_at(self) -> datetime:
        """When the thread was last opened, pushed to, labelled, made ready or freed of a blocker.

        Only a delivery reports other changes, such as an edit. In a run for such a delivery, this is the present time.
        """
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
        """Why Usher asks nobody here, even if a good reviewer is available. Empty if no such cause is known.

        A wait for a blocker is reported only if `turn` has been called in this run.
        """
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
        """Who has been asked, has reviewed or has dropped out, including the asks that this run has logged so far."""
        if not (self._review and self._review.log == self._effects.asks):
            self._review = ReviewState(self.node, self._effects.asks, self.now)
        return self._review

    async def turn(self) -> Turn:
        """What the pull request still needs, and so whose turn it is."""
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
        """Whether this person has the review: they have taken it, are taking part in it, or are waited for."""
        return any(who.id == person.id for group in self.review.holders((await self.turn()).engaged) for who in group)

    @property
    def people(self) -> People:
        """The means to find out who has access here and who may be pinged, and to count pings."""
        # This is not cached, since the reference cycle would hold a whole history in memory until the next full garbage
        # collection.
        return People(self._context, self, self.review.declined, self._effects.cleared)

    @property
    def notes(self) -> dict[str, float]:
        """Numbers that are kept about this thread between runs, by key. For typed data, use `state`."""
        return self._effects.notes

    async def may_ping(self) -> bool:
        """Whether Usher may ping here unprompted.

        It may if the thread `is_ready`, pings are not being held back, and the base branch does not seem to be wrong.
        """
        return self.is_ready and self.people.can_be_pinged and not await self.has_foreign_commits()

    async def may_request(self) -> bool:
        """Whether Usher may act on a person's cc line here. Unlike `may_ping`, this allows a machine's pull request."""
        is_wanted = self._memory.saw_opening and not self.is_ruled_out and self.is_pull and self._is_open_for_review
        return is_wanted and self.people.can_be_pinged and not await self.has_foreign_commits()

    def state(self, kind: type[S]) -> S:
        """Returns a feature's own state, to read or change. Changes are kept once the handler's writes have landed."""
        return self._effects.state(kind)

    def once(self, key: str) -> bool:
        """Returns True the first time that it is called with this key on this thread, and False in all later calls."""
        is_new = key not in self.notes
        self.notes[key] = 1
        return is_new

    def section(self, key: str) -> str:
        """The text of a section of Usher's comment, or "" if there is no such section.

        The text is read from the comment itself, so that what a maintainer took out stays out.
        """
        return self._effects.section(key)

    def set_section(self, key: str, text: str) -> None:
        """Sets a section of Usher's comment, or removes it if the text is empty. A key is lower case and hyphens."""
        if text != self.section(key):
            self._effects.step.sections[key] = text

    def say_once(self, key: str, text: str) -> None:
        """Posts the text as a separate comment, unless a comment with this key has been posted on this thread."""
        self._effects.step.comments.setdefault(key, text)

    def react(self, comment_id: int, content: str, *, is_inline: bool = False) -> None:
        """Adds a reaction, such as "+1", to a comment. Set `is_inline` for a comment in a review thread."""
        decision = self._effects.step.decision
        (decision.inline_reactions if is_inline else decision.reactions).append((comment_id, content))

    def edit(self, kind: EditKind, name: str) -> None:
        """Changes a label, an assignee or a request. A handler that does this should write nothing else."""
        self._effects.step.edits.append(Edit(kind, name))
        # Later handlers must see the label at once, because a label that the Action adds starts no new run.
        if kind == "add label":
            self.node.labels = Page([*(self.node.labels or ()), Label(name)])
            if name not in stage_labels(self.config).values():
                self._turns.clear()

    def was_requested(self, login: str) -> bool:
        """Whether this person or team has ever been requested here, or has reviewed unasked.

        Requesting them again would undo a removal, or pester a reviewer.
        """
        return request_note(login) in self.notes or login.lower() in self.review.ever_requested

    def request_once(self, logins: Iterable[str]) -> None:
        """Requests a review on GitHub from each of these people or teams (org/team), at most once on this thread."""
        self._effects.step.decision.requests += [login for login in logins if self.once(request_note(login))]

    def is_newly_asked(self, person: Account) -> bool:
        """Whether no ask for a review was waiting for this person before this run."""
        return all(
            ask.person_id != person.id or ask.state != "waiting" or ask.kind not in REVIEW_KINDS
            for ask in self._stored_asks
        )

    def log_ask(self, person: Account, kind: AskKind, reason: str = "", probability: float = 0.0) -> Ask:
        """Adds an entry to the thread's log of asks, and returns it. This does not itself ping anyone.

        The log is read for people's load, by `/usher why` and by the dashboard. The ranker never learns from it.
        """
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
        """Schedules a `timer` event on this thread for that moment.

        The event may come sooner, so its handler must check the time and call this again if it is too early.
        """
        self._effects.step.records.append(Timer(moment))

    def wake_other(self, number: int, moment: datetime) -> None:
        """Schedules a `timer` event for that moment on another thread of this repository."""
        self._effects.step.records.append(OtherTimer(number, moment))

    def watch_head(self, *, only_failures: bool = False) -> None:
        """Subscribes this thread to the `status` and `check_run` events of its head commit.

        Those events name no pull request, so they do not arrive otherwise. With `only_failures`, a check that passes
        starts no run, unless another handler watches for that.
        """
        self._effects.step.watched_head = self.node.head_ref_oid
        self._effects.step.watches_passed_checks |= not only_failures

    def set_notice(self, subject: str, text: str) -> None:
        """Shows maintainers a notice on the dashboard, one for each subject. Empty text withdraws the notice."""
        if self.known.notices.get(subject, "") != text:
            self._effects.step.records.append(Notice(subject, text))

    def learn(self, change: Change) -> None:
        """Adds a merged change to the history from which reviewers are chosen."""
        self._effects.step.records.append(change)
