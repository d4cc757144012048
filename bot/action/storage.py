"""A run's storage in the Action. A thread's own state is in Usher's comment, where the writer puts it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from bot.action.cache import Cache
from bot.action.learning import Learner
from bot.action.preferences import KeptPreferences
from bot.action.remote import TokenRemote
from bot.clock import Clock
from bot.dispatch.carried import carried_in
from bot.dispatch.effects import Notice, Record
from bot.dispatch.invocations import may_hold_commands
from bot.dispatch.storage import Known
from bot.github.nodes import Listed
from bot.jobs.sweep import updated_since
from bot.records.asks import BURST_WINDOW, LOAD_WINDOW, REVIEW_KINDS, Ask, Workload
from bot.records.limits import Priority, Quota
from bot.records.memory import StoredThread
from bot.records.preferences import LIMIT, NO_LIMIT, Preference, WhyNot, absence, unavailable_among
from bot.reviewers.history import History

WRITES_WITHOUT_A_PAUSE = 20  # after these, one a second, which is under GitHub's 80 a minute
LOOK_BACK = timedelta(days=3)  # for commands and closings, when the cache does not say when the last sweep was
_MAY_OPT_OUT = re.compile(r"\b(?:opt.?out|stop|away|limit|unsubscribe)\b", re.IGNORECASE)
MOST_WRITES = 200  # in a run. A comment takes two, and GitHub allows 500 an hour


class ReadFirst(Exception):
    """These threads must be read before anyone is asked on another."""

    def __init__(self, numbers: list[int]) -> None:
        self.numbers = numbers


class OutOfBudget(Exception):
    """The run stops here, and the next sweep does the rest. The message says what has run out."""


class ActionStorage:
    def __init__(self, remote: TokenRemote, cache: Cache, clock: Clock, installed_at: datetime) -> None:
        self.known = Known(0, installed_at, installed_at, True, {}, None, {})
        self.learner, self.kept = Learner(remote, cache, clock), KeptPreferences(remote)
        self.threads: dict[int, StoredThread] = {}  # as this run has left them
        self.notices: dict[str, str] = {}
        self.newly_absent: set[int] = set()
        self._remote, self._cache, self._clock = remote, cache, clock
        self._open_pulls: list[Listed] | None = None
        self._writes = 0
        self._has_looked_for_opt_outs = False

    async def load_thread(self, number: int) -> StoredThread:
        return StoredThread()

    async def load_threads(self, numbers: list[int]) -> dict[int, StoredThread]:
        return {}

    async def save_thread(self, number: int, old: StoredThread, new: StoredThread) -> bool:
        self.threads[number] = new
        return True

    async def record(self, number: int, records: Sequence[Record]) -> None:
        """A timer is the alarm in the thread's state, and merges are read by the next sweep."""
        self.notices |= {each.subject: each.text for each in records if isinstance(each, Notice) and each.text}

    async def history(self) -> History:
        return await self.learner.history()

    async def unavailable(self, person_ids: Collection[int]) -> dict[int, WhyNot]:
        said = [each for each in self.kept.all if each.person_id in person_ids]
        has_limit = any(each.name == LIMIT and each.value != NO_LIMIT for each in said)
        asks = self.asks_on(await self.open_pulls()) if has_limit else {}
        waiting = Counter(who for own in asks.values() for who in {a.person_id for a in own if a.state == "waiting"})
        return {who: why for who, (_, why) in unavailable_among(said, self._clock.now(), waiting.__getitem__).items()}

    async def preferences(self, names: list[str]) -> list[Preference]:
        return [each for each in self.kept.all if each.name in names]

    async def save_preferences(self, said: list[Preference]) -> None:
        if await self.kept.save(said):
            self.newly_absent |= {each.person_id for each in said if absence(each, self._clock.now())}
            await self.wait_to_write(Priority.ROUTINE, timedelta())

    async def adopt_preferences(self, kept: dict[int, list[Preference]]) -> None:
        self.known = self.known._replace(id=self._remote.project.id)
        self.kept.by_comment |= kept  # what this run has saved may not be listed yet
        if not self._has_looked_for_opt_outs:
            self._has_looked_for_opt_outs = True
            if numbers := self._with_unanswered_opt_outs():
                raise ReadFirst(numbers)

    def _with_unanswered_opt_outs(self) -> list[int]:
        """The newest pull requests that seem to have one, because its run failed or is still to come."""
        project, since = self._remote.project, max(self.known.installed_at, self._clock.now() - LOOK_BACK)
        return [
            pull.number
            for pull in project.recent or ()
            if project.thread
            and pull.number != project.thread.number
            and any(
                each.author
                and each.author.is_person
                and each.created_at >= since
                and not each.is_answered
                and may_hold_commands(each.body, "")
                and _MAY_OPT_OUT.search(each.body)
                for each in pull.latest or ()
            )
        ]

    async def workload(self, now: datetime) -> list[Workload]:
        """On the newest pull requests, which come with each thread."""
        found: dict[int, Workload] = {}
        for ask in (ask for asks in self.asks_on(self._remote.project.recent or ()).values() for ask in asks):
            own = found.setdefault(ask.person_id, Workload(ask.person_id, ask.login, 0, 0, 0))
            own.suggested += ask.kind == "suggested"
            own.waiting += ask.state == "waiting"
            own.newly_waiting += ask.state == "waiting" and ask.asked_at >= now - BURST_WINDOW
        return list(found.values())

    async def use_quota(self, quota: Quota, person_id: int, subject: str) -> bool:
        now, start = self._clock.now(), f"{quota.name}:{person_id}:"
        uses = self._cache.quota_uses = {key: end for key, end in self._cache.quota_uses.items() if end > now}
        if start + subject not in uses and sum(key.startswith(start) for key in uses) >= quota.most:
            return False
        uses.setdefault(start + subject, now + quota.period)
        return True

    async def wait_to_write(self, priority: Priority, patience: timedelta) -> None:
        self._writes += 1
        if self._writes > MOST_WRITES:
            raise OutOfBudget("GitHub's limit on writes")
        if self._writes > WRITES_WITHOUT_A_PAUSE:
            await self._remote.client.sleep(1)

    async def has_newer_events(self) -> bool:
        return False

    async def open_pulls(self) -> list[Listed]:
        if self._open_pulls is None:
            self._open_pulls = await updated_since(self._remote, None, "OPEN")
        return self._open_pulls

    def asks_on(self, pulls: Iterable[Listed]) -> dict[int, list[Ask]]:
        """The recent asks for a review, by number. Nothing waits on a closed pull request."""
        found, since = {}, self._clock.now() - LOAD_WINDOW
        for pull in pulls:
            carried = carried_in(pull.comments, pull.number)
            if thread := self.threads.get(pull.number) or (carried[1].thread if carried else None):
                asks = (ask for ask in thread.asks if ask.kind in REVIEW_KINDS and ask.asked_at >= since)
                found[pull.number] = [replace(ask, state="over") if pull.closed else ask for ask in asks]
        return found
