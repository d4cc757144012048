"""A handler's context: the facts about one pull request or issue, and the effects that it can ask for.

Effects are collected here, and applied together by the writer once every handler has run.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection

from bot.config.policy import Reviewers
from bot.dispatch import sticky
from bot.dispatch.facts import Facts
from bot.dispatch.feature import TIMER
from bot.dispatch.outlet import Outlet
from bot.dispatch.people import People
from bot.github.merged import change_from
from bot.github.nodes import Account, Comment
from bot.github.payloads import Payload, RepositoryPart, ThreadPart
from bot.github.remote import Remote, ThreadSnapshot
from bot.jobs.services import Services, thread_key
from bot.records.memory import Ask, AskKind, Decision, OwnComment, decode_memory, request_note
from bot.store import changes, repositories
from bot.store.installations import LastRead
from bot.store.repositories import StoredRepository
from bot.store.threads import StoredThread
from bot.text.background import without_blocking
from bot.text.holds import is_work_in_progress
from bot.text.mentions import asked_in_thread, may_ask_someone, mentioned_in


class Step(NamedTuple):
    """What one handler wants written, and what is to be remembered once it is."""

    sections: dict[str, str]
    comments: dict[str, str]
    decision: Decision


class Thread(Facts):
    def __init__(
        self,
        services: Services,
        repository: StoredRepository,
        remote: Remote,
        now: datetime,
        snapshot: ThreadSnapshot,
        last_read: LastRead,
        stored: StoredThread,
        outlet: Outlet,
    ) -> None:
        super().__init__(services, repository, remote, now, snapshot, last_read)
        self.act = outlet
        self.memory = decode_memory(stored.memory)
        self.watched_head = stored.head
        self.chores: list[Callable[[Connection], object]] = []  # for the database, and all safe to repeat
        self.steps: list[Step] = []
        self.notes: dict[str, float] = {}  # numbers that features keep; like the asks, with this run's changes
        self.asks: list[Ask] = []
        self._step = Step({}, {}, Decision())
        self.own_comments: dict[str, list[Comment]] = {}
        for comment in self.node.comments:
            if comment.viewer_did_author and (key := sticky.key_of(comment.body)):
                self.own_comments.setdefault(key, []).append(comment)

    @property
    def people(self) -> People:
        # Not kept: a cycle would hold a whole history in memory until the next full collection.
        return People(self, self.act.cleared)

    @property
    def is_new(self) -> bool:
        """Opened since Usher was installed, and not so long ago that it may have been pruned."""
        start = max(self.repository.since, self.repository.pruned_until or self.repository.since)
        return self.memory.saw_opening or self.node.created_at >= start

    @property
    def is_ours(self) -> bool:
        return self.is_new and not self.is_ignored

    @property
    def is_draft(self) -> bool:
        """A draft, or a pull request whose title says that it is work in progress."""
        return self.node.is_draft or (self.is_pull and is_work_in_progress(self.node.title))

    @property
    def is_ready(self) -> bool:
        """For anything unprompted."""
        return self.is_ours and not (self.node.closed or self.is_draft or self.node.locked)

    async def may_ping(self) -> bool:
        return self.is_ready and self.config.may_ping and not await self.has_foreign_commits()

    async def named_in_cc_lines(self, *, by_outsiders: bool = True) -> list[str]:
        """By the author or a collaborator, in lower case. The author is the only outsider who ever counts."""

        async def counts(who: Account) -> bool:
            return (by_outsiders and who == self.author) or await self.people.is_collaborator(who)

        spoken = self.node.spoken_comments
        description = self.node.body if may_ask_someone(self.node.body) and await counts(self.author) else ""
        comments = [said.body for who, said in spoken if may_ask_someone(said.body) and await counts(who)]
        named = await without_blocking([description, *comments], lambda: asked_in_thread(description, comments))
        return list(dict.fromkeys(name.lower() for name in named if name.lower() != self.author.login.lower()))

    async def mentioned_in_description(self) -> set[str]:
        body = self.node.body if "@" in self.node.body else ""
        return await without_blocking([body], lambda: mentioned_in(body, is_description=True))

    def was_requested(self, login: str) -> bool:
        """By anyone, ever. Asking again would undo a removal, or pester someone who has reviewed."""
        return request_note(login) in self.notes or login.lower() in self.node.ever_requested

    async def involved(self) -> set[str]:
        """Those who have been asked for a review by anyone, or have given one: logins and teams, in lower case."""
        reviewers = {who.login.lower() for who, _ in self.node.submitted_reviews}
        return self._awaited() | reviewers | set(await self.named_in_cc_lines())

    async def reviewers_so_far(self) -> set[str]:
        """The involved without passers-by and strangers' handles, which must not take a real reviewer's place."""
        return self._awaited() | await self.people.with_a_tie(await self.involved() - self._awaited())

    def _awaited(self) -> set[str]:
        logins = [account.login for account in self.node.requested if account.type != "Bot"]
        return {login.lower() for login in (*logins, *(ask.login for ask in self.asks if ask.kind == "suggested"))}

    def not_yet_told(self, people: Iterable[Account]) -> list[Account]:
        """Those whom neither Usher nor a request has notified here. What the author wrote plays no part."""
        is_silent = self.settings(Reviewers).notify == "none"
        told = {ask.person_id for ask in self.asks if not (is_silent and ask.kind == "suggested")}
        return [
            person
            for person in people
            if not (person.id in told or f"told:{person.id}" in self.notes or self.was_requested(person.login))
        ]

    def sticky_comment(self) -> Comment | None:
        known = self.memory.posts.get(sticky.STICKY, OwnComment()).comment_id
        if known:
            return next((comment for comment in self.node.comments if comment.id == known), None)
        return next(iter(self.own_comments.get(sticky.STICKY, ())), None)

    def section(self, key: str) -> str:
        """The comment itself is the record, so that what a maintainer took out stays out."""
        for step in (self._step, *reversed(self.steps)):
            if key in step.sections:
                return step.sections[key]
        comment = self.sticky_comment()
        return sticky.parse(comment.body).get(key, "") if comment else ""

    def once(self, key: str) -> bool:
        """True the first time that this thread is asked."""
        is_new = key not in self.notes
        self.notes[key] = 1
        return is_new

    def set_section(self, key: str, text: str) -> None:
        """Empty text takes the section away. A key is lower-case letters and hyphens."""
        if text != self.section(key):
            self._step.sections[key] = text

    def add_to_section(self, key: str, line: str) -> None:
        self.set_section(key, f"{self.section(key)}\n{line}".strip())

    def say_once(self, key: str, text: str) -> None:
        """In a comment of its own."""
        self._step.comments.setdefault(key, text)

    def react(self, comment_id: int, content: str) -> None:
        self._step.decision.reactions.append((comment_id, content))

    def request_once(self, logins: Iterable[str]) -> None:
        """A formal review request, for people or teams (org/team)."""
        self._step.decision.requests += [login for login in logins if self.once(request_note(login))]

    def record_ask(self, person: Account, kind: AskKind, reason: str = "", probability: float = 0.0) -> None:
        """For load, `why` and the dashboard. The ranker never learns from it."""
        if kind == "told":
            self.once(f"told:{person.id}")
        if not self.has_asked(person):
            self.asks.append(
                Ask(
                    person_id=person.id,
                    login=person.login,
                    kind=kind,
                    reason=reason,
                    probability=probability,
                    asked_at=self.now,
                )
            )

    def has_asked(self, person: Account) -> bool:
        return any(ask.person_id == person.id for ask in self.asks)

    def wake_at(self, moment: datetime) -> None:
        """A `timer` event comes then or sooner, so its handler looks at the time and asks again."""
        if not self.memory.alarm or moment < self.memory.alarm:
            self.memory.alarm = moment
            self.chores.append(partial(self.add_timer, moment=moment))

    def add_timer(self, connection: Connection, moment: datetime) -> None:
        repository, key = self.repository, thread_key(self.repository.id, self.number)
        where = RepositoryPart(id=repository.id, full_name=repository.full_name)
        payload = Payload(repository=where, issue=ThreadPart(number=self.number))
        job = self.services.job(f"{key}:{moment.timestamp()}", key, TIMER, payload, repository.installation_id, moment)
        self.services.runner.enqueue(connection, job)

    def watch_head(self) -> None:
        """`status` and `check_run` events name only a commit. They reach the threads that watch it."""
        self.watched_head = self.node.head_ref_oid

    def set_notice(self, subject: str, text: str) -> None:
        """Tell maintainers on the dashboard. Empty text withdraws it."""
        if self.repository.notices.get(subject, "") != text:
            self.chores.append(
                lambda connection: repositories.set_notice(connection, self.repository.id, subject, text)
            )

    async def learn(self) -> None:
        node, files = self.node, await self.changed_files()
        texts = [node.body, *(comment.body for comment in node.comments)]
        if change := await without_blocking(texts, lambda: change_from(node, self.project.name_with_owner, files)):
            self.chores.append(
                lambda connection: changes.save(connection, self.repository.id, [change], from_github=True)
            )

    @contextmanager
    def one_step(self) -> Iterator[None]:
        """Collects one handler's effects. A handler that fails leaves none behind, so it can simply run again."""
        notes, asks, chores, alarm = dict(self.notes), len(self.asks), len(self.chores), self.memory.alarm
        try:
            yield
        except Exception:
            self.notes, self.memory.alarm = notes, alarm
            del self.asks[asks:], self.chores[chores:]
            raise
        else:
            self._step.decision.notes = {key: value for key, value in self.notes.items() if notes.get(key) != value}
            self._step.decision.asks = self.asks[asks:]
            self.steps.append(self._step)
        finally:
            self._step = Step({}, {}, Decision())
