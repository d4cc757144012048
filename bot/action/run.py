"""One run of the Action: an event's thread, or a sweep of all that has changed or fallen due."""

from collections.abc import Awaitable, Callable, Container, Iterable, Mapping
from datetime import datetime, timedelta
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from gidgethub import BadRequest

from bot.action.cache import Look, read_cache, write_cache
from bot.action.due import needs_a_look
from bot.action.inputs import Inputs
from bot.action.posting import Overtaken
from bot.action.remote import TokenRemote
from bot.action.report import Report, describe_write
from bot.action.storage import LOOK_BACK, ActionStorage, OutOfBudget, ReadFirst
from bot.action.writer import CommentWriter
from bot.clock import Clock
from bot.dispatch import pipeline
from bot.dispatch.caches import Caches
from bot.dispatch.carried import carried_in
from bot.dispatch.effects import OtherTimer
from bot.dispatch.feature import TIMER, Event, Feature, schema_of
from bot.dispatch.missed_events import SWEEP
from bot.dispatch.notices import look_at_repository
from bot.dispatch.own_comments import LeftToTheApp
from bot.dispatch.repository import Context, read_repository
from bot.errors import BadInput, Later
from bot.github.client import QueryRefused
from bot.github.payloads import Payload
from bot.github.remote import Gone
from bot.github.token import TokenClient
from bot.github.transport import Reply, Transport, Unavailable
from bot.jobs.sweep import spoken_to, sweep_payload, updated_since

T = TypeVar("T")

LONGEST_SWEEP = timedelta(minutes=10)
KEPT_FOR_OTHERS = 0.2  # of the hour's requests, which all the repository's workflows share
MOST_COMMENTS = 200  # the newest; commands on greeted pull requests are found without these
PAUSES = (2, 8, 20)  # seconds, before each further try
LONGEST_WAIT = timedelta(minutes=1)  # for a rate limit
_TIMER = Event(TIMER, TIMER, Payload())
_OVERLAP = timedelta(minutes=5)
_READ_ONLY_EVENTS = ("pull_request", "pull_request_review", "pull_request_review_comment")


class Failed(Exception):
    """GitHub failed, so some of the work is left for the next run."""


class Run:
    def __init__(
        self, inputs: Inputs, features: tuple[Feature, ...], transport: Transport, clock: Clock, folder: Path | None
    ) -> None:
        self._inputs, self._features, self._transport = inputs, features, transport
        self._clock, self._folder = clock, folder
        self._started_at, self._cache, self._report = clock.now(), read_cache(folder, inputs.repository), Report()
        self._client = TokenClient(self._request, inputs.api_url, clock, inputs.token, inputs.graphql_url)
        self._caches = Caches(clock)
        self._remote = TokenRemote(self._client, inputs, self._caches)
        self._storage = ActionStorage(self._remote, self._cache, clock, self._started_at)
        self._context = Context(self._remote, self._client, self._storage, self._caches, schema_of(features))
        self._caches.queues.update(self._cache.queues)
        self._number = 0  # of the thread in hand
        self._refused: dict[str, None] = {}  # the permissions that writes lacked
        self._failure = ""

    async def run(self) -> None:
        """Raises BadInput or Failed, once the summary is written."""
        progress = self._cache.progress
        try:
            await self._work()
        except (Later, OutOfBudget) as limit:
            self._report.notes.append(f"Stopped at {limit}. The next sweep does the rest.")
        except Unavailable as error:
            self._failure = str(error)
        except (BadRequest, QueryRefused, Gone) as error:
            if not self._refused:
                raise BadInput(_unreadable(error, self._inputs.repository)) from None
        finally:
            problem = self._problem()
            self._report.write(self._inputs.summary_file, self._storage.notices, problem)
        if self._folder and (not self._inputs.event or self._cache.progress is not progress):
            self._cache.queues = dict(self._caches.queues)
            write_cache(self._folder, self._cache)
        if problem:
            raise (BadInput if self._refused else Failed)(problem)

    async def _work(self) -> None:
        event, storage = self._inputs.event, self._storage
        if event and event.said and event.said.user and event.said.user.is_machine:
            return
        installed_at = self._cache.installed_at = await self._patiently(self._installed_at)
        storage.known = storage.known._replace(installed_at=installed_at, remembers_since=installed_at)
        if event and event.payload.thread:
            await self._patiently(partial(self._look, event.payload.thread.number, [event]))
        else:
            await self._look_at_each(*await self._patiently(partial(self._find_due, installed_at)))
            self._cache.swept_at = self._cache.swept_at if self._failure else self._started_at
            await self._patiently(self._look_at_repository)
        while absent := storage.newly_absent:
            storage.newly_absent = set()
            asks = storage.asks_on(await storage.open_pulls()).items()
            await self._look_at_each(
                n for n, own in asks if any(a.person_id in absent and a.state == "waiting" for a in own)
            )

    async def _look_at_repository(self) -> None:
        """Reports what is wrong with the settings, and updates the board."""
        records = await look_at_repository(await read_repository(self._context))
        await self._storage.record(0, records)
        woken = [each.number for each in records if isinstance(each, OtherTimer)]
        await self._look_at_each(woken, woken)

    async def _installed_at(self) -> datetime:
        """When the workflow reached the default branch. Failing that, the earliest that any run has known."""
        if known := self._cache.installed_at or await self._remote.added_at(self._inputs.workflow_path):
            return known
        pulls = [] if self._inputs.event else await self._storage.open_pulls()
        carried = (found[1].installed_at for pull in pulls if (found := carried_in(pull.comments, pull.number)))
        return min(carried, default=self._started_at.replace(microsecond=0))

    async def _find_due(self, installed_at: datetime) -> tuple[list[int], set[int]]:
        """The threads to read, and those of them that have been greeted.

        Commands go first, so that an opt-out counts before anyone is asked. Greetings come next.
        """
        cache, now = self._cache, self._clock.now()
        since = max(installed_at, cache.swept_at - _OVERLAP if cache.swept_at else now - LOOK_BACK)
        spoken = await spoken_to(self._remote, since, await self._client.app_name(), MOST_COMMENTS)
        pulls = [*await self._storage.open_pulls(), *await updated_since(self._remote, since, "CLOSED", "MERGED")]
        due = [pull for pull in pulls if needs_a_look(pull, cache.looks.get(pull.number), installed_at, since, now)]
        cache.looks = {
            pull.number: cache.looks[pull.number] for pull in pulls if pull.number in cache.looks and not pull.closed
        }
        greeted = {pull.number for pull in due if carried_in(pull.comments, pull.number)}
        due.sort(key=lambda pull: (pull.closed, pull.number in greeted, pull.number))
        if self._folder:
            await self._storage.learner.catch_up()
        return list(dict.fromkeys([*spoken, *(pull.number for pull in due)])), greeted

    async def _look_at_each(self, numbers: Iterable[int], with_timers: Container[int] = ()) -> None:
        for number in list(numbers):
            if self._refused or self._clock.now() > self._started_at + LONGEST_SWEEP:
                raise OutOfBudget("a refused write" if self._refused else "its limit of time")
            if any(each.remaining < KEPT_FOR_OTHERS * each.limit for each in self._client.rate_limits.values()):
                raise OutOfBudget("the part of the token's budget that is left to other workflows")
            try:
                await self._patiently(partial(self._look, number, [_TIMER] * (number in with_timers)))
            except Unavailable as error:
                if self._failure:  # so it is an outage, and not that one thread
                    raise
                self._failure = str(error)

    async def _patiently(self, work: Callable[[], Awaitable[T]]) -> T:
        """Tries again after a failure, or a short wait for a rate limit."""
        for pause in PAUSES:
            try:
                return await work()
            except Unavailable:
                await self._client.sleep(pause)
            except Later as limit:
                if limit.at > self._clock.now() + LONGEST_WAIT:
                    raise
                await self._clock.sleep_until(limit.at)
        return await work()

    async def _look(self, number: int, events: list[Event]) -> None:
        storage, self._number, at = self._storage, number, self._clock.now()
        sweep = Event(SWEEP, SWEEP, sweep_payload(0, self._inputs.repository, number, storage.known.installed_at))
        try:
            failures = await pipeline.run(
                self._context, self._features, self._clock, number, [*events, sweep], writer=CommentWriter
            )
        except ReadFirst as first:
            await self._look_at_each(first.numbers)
            await self._look(number, events)
        except LeftToTheApp:
            self._report.add(number, "left alone, because Usher's App serves it. This workflow can be removed")
        except Overtaken:
            self._report.add(number, "left to another run, which was first")
        except Gone:
            if not self._remote.project.id:
                raise
        else:
            for error in failures.values():
                raise error
            thread = storage.threads.get(number)
            self._report.add_asks(number, (ask for ask in thread.asks if ask.asked_at >= at) if thread else ())
            self._cache.looks[number] = Look(at.replace(microsecond=0), thread.memory.alarm if thread else None)

    async def _request(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
        """Notes each write, and each that the token may not make."""
        status, _, content = reply = await self._transport(method, url, headers, body)
        if method != "GET" and "/repos/" in (path := urlsplit(url).path):
            what, permission = describe_write(method, path)
            if status < 300:
                self._report.add(self._number, what)
            elif status == HTTPStatus.FORBIDDEN and b"not accessible" in content:
                is_pull = (thread := self._remote.project.thread) and thread.type == "PullRequest"
                is_elsewhere = path.endswith("/comments") and f"/issues/{self._number}/" not in path
                self._refused[permission if is_pull and not is_elsewhere else "issues: write"] = None
        return reply

    def _problem(self) -> str:
        if self._refused and self._inputs.event_name in _READ_ONLY_EVENTS:
            return (
                f"The token may not write. On `{self._inputs.event_name}` it is read-only for a fork's pull request: "
                "use the triggers and permissions that `usher init` writes"
            )
        if self._refused:
            return f"The token may not write. Add `{'` and `'.join(self._refused)}` to the workflow's permissions"
        return self._failure and f"{self._failure}. The next sweep does what is left"


def _unreadable(error: Exception, repository: str) -> str:
    if isinstance(error, BadRequest) and error.status_code == HTTPStatus.UNAUTHORIZED:
        return "GITHUB_TOKEN: GitHub does not accept it. Give the action a token that has not expired"
    return (
        f"The token may not read {repository}. Give the workflow the permissions `contents: read`, `issues: write` "
        "and `pull-requests: write`"
    )
