"""A handler's context: the facts about one pull request or issue, and the effects that it can ask for.

Effects are collected here, and applied together by the writer once every handler has run.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial

import msgspec
from sqlalchemy import Connection

from bot.dispatch import sticky
from bot.dispatch.facts import Facts
from bot.dispatch.feature import TIMER
from bot.dispatch.memory import Memory, Post
from bot.dispatch.outlet import Outlet
from bot.dispatch.people import People
from bot.dispatch.policy import Reviewers
from bot.dispatch.services import Services, thread_key
from bot.github.merged import change_from
from bot.github.nodes import Account, Comment
from bot.github.payloads import Payload, RepositoryPart, ThreadPart
from bot.github.remote import Remote, Sighting
from bot.mentions import asked_in, may_ask_someone, mentioned_in
from bot.store import changes, preferences, repositories
from bot.store.repositories import Repository
from bot.store.threads import Ask, AskKind, StoredThread

_MOST_CC_COMMENTS = 30

decode_memory = msgspec.json.Decoder(Memory).decode


class Thread(Facts):
    def __init__(
        self,
        services: Services,
        repository: Repository,
        remote: Remote,
        now: datetime,
        snapshot: Sighting,
        stored: StoredThread,
    ) -> None:
        super().__init__(services, repository, remote, now, snapshot)
        self.act = Outlet(services, self.installation, remote, self.number)
        self.memory = decode_memory(stored.memory)
        self.asks = list(stored.asks)
        self.watched_head = stored.head
        self.chores: list[Callable[[Connection], object]] = []  # for the database, and all safe to repeat
        self.reactions: list[tuple[int, str]] = []
        self.own_comments: dict[str, list[Comment]] = {}
        for comment in self.node.comments:
            if comment.viewer_did_author and (key := sticky.key_of(comment.body)):
                self.own_comments.setdefault(key, []).append(comment)

    @property
    def people(self) -> People:
        return People(self)  # not kept: a cycle would hold a whole history in memory until the next full collection

    @property
    def notes(self) -> dict[str, float]:
        """Numbers that a feature keeps about this thread."""
        return self.memory.notes

    @property
    def is_ours(self) -> bool:
        """Opened since Usher was installed, and not ignored."""
        return (self.memory.saw_opening or self.node.created_at >= self.repository.since) and not self.is_ignored

    @property
    def is_ready(self) -> bool:
        """For anything unprompted."""
        return self.is_ours and not (self.node.closed or self.node.is_draft or self.node.locked)

    async def may_ping(self) -> bool:
        return self.is_ready and self.config.may_ping and not await self.has_foreign_commits()

    async def named_in_cc_lines(self, *, by_outsiders: bool = True) -> list[str]:
        """By the author or a collaborator, in lower case. The author is the only outsider who ever counts."""
        comments = [(who, said.body) for who, said in self.node.spoken_comments if may_ask_someone(said.body)]
        named: list[str] = []
        for who, text in [(self.author, self.node.body), *comments[-_MOST_CC_COMMENTS:]]:
            is_author = by_outsiders and who == self.author
            if may_ask_someone(text) and (is_author or await self.people.is_collaborator(who)):
                named += asked_in(text)
        return list(dict.fromkeys(name.lower() for name in named if name.lower() != self.author.login.lower()))

    def was_requested(self, login: str) -> bool:
        """By anyone, ever. Asking again would undo a removal, or pester someone who has reviewed."""
        return f"requested:{login.lower()}" in self.notes or login.lower() in self.node.ever_requested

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

    async def yet_to_hear(self, people: Iterable[Account], most: int) -> list[Account]:
        """The first of these whom nothing here has notified."""
        if not (people := [person for person in people if f"told:{person.id}" not in self.notes]):
            return []
        heard = await self.involved() | mentioned_in(self.node.body) | {ask.login.lower() for ask in self.asks}
        if self.settings(Reviewers).notify == "none":
            heard -= {ask.login.lower() for ask in self.asks if ask.kind == "suggested"}
        return [person for person in people if person.login.lower() not in heard][: max(most, 0)]

    def sticky_comment(self) -> Comment | None:
        known = self.memory.posts.get(sticky.STICKY, Post()).comment_id
        if known:
            return next((comment for comment in self.node.comments if comment.id == known), None)
        return next(iter(self.own_comments.get(sticky.STICKY, ())), None)

    def section(self, key: str) -> str:
        """The comment itself is the record, so that what a maintainer took out stays out."""
        if key in self.memory.edits:
            return self.memory.edits[key]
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
            self.memory.edits[key] = text
            self.memory.posts.setdefault(sticky.STICKY, Post())

    def add_to_section(self, key: str, line: str) -> None:
        self.set_section(key, f"{self.section(key)}\n{line}".strip())

    def say_once(self, key: str, text: str) -> None:
        """In a comment of its own."""
        self.memory.posts.setdefault(key, Post(text=text))

    def react(self, comment_id: int, content: str) -> None:
        self.reactions.append((comment_id, content))

    def request_once(self, logins: Iterable[str]) -> None:
        """A formal review request, for people or teams (org/team)."""
        self.memory.requests += [login for login in logins if self.once(f"requested:{login.lower()}")]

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

    def set_preference(self, person: Account, name: str, value: float, said_at: datetime) -> None:
        said = preferences.Preference(person_id=person.id, login=person.login, name=name, value=value, said_at=said_at)
        self.chores.append(partial(preferences.save, account_id=self.repository.account_id, preference=said))

    def set_notice(self, subject: str, text: str) -> None:
        """Tell maintainers on the dashboard. Empty text withdraws it."""
        if self.repository.notices.get(subject, "") != text:
            self.chores.append(
                lambda connection: repositories.set_notice(connection, self.repository.id, subject, text)
            )

    async def learn(self) -> None:
        if change := change_from(self.node, await self.changed_files()):
            self.chores.append(
                lambda connection: changes.save(connection, self.repository.id, [change], from_github=True)
            )

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """A handler that fails leaves no effect behind, so it can simply run again."""
        before = msgspec.json.encode(self.memory), len(self.asks), len(self.chores), len(self.reactions)
        try:
            yield
        except Exception:
            self.memory = decode_memory(before[0])
            del self.asks[before[1] :], self.chores[before[2] :], self.reactions[before[3] :]
            raise
