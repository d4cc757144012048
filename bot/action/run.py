"""One run of the Action: an event's thread, or a sweep of all that has changed or fallen due."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from datetime import timedelta
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from gidgethub import BadRequest

from bot.action import sweep
from bot.action.cache import read_cache, write_cache
from bot.action.due import Reason, last_seen_from, waits_for_someone_absent
from bot.action.inputs import Inputs
from bot.action.posting import Overtaken
from bot.action.remote import TokenRemote
from bot.action.report import Report, describe_write
from bot.action.sharing import LeftToTheApp
from bot.action.storage import ActionStorage
from bot.clock import Clock
from bot.dispatch import pipeline
from bot.dispatch.caches import Caches
from bot.dispatch.feature import TIMER, Event, Feature, schema_of, switched_on
from bot.dispatch.missed_events import SWEEP, sweep_payload
from bot.dispatch.notices import check_repository
from bot.dispatch.repository import Context, RepositoryFacts
from bot.errors import BadInput, Later
from bot.github.client import QueryRefused
from bot.github.payloads import Payload
from bot.github.remote import Gone
from bot.github.token import TokenClient
from bot.github.transport import Reply, Transport, Unavailable
from bot.records.preferences import absence
from bot.writing.own_comments import TIME_TO_LAND
from bot.writing.steps import OtherTimer

T = TypeVar("T")

# Every other run waits for this one, so a run has to be short.
LONGEST_RUN = timedelta(minutes=5)
# A sweep starts less urgent work only for this long, since GitHub bills every minute that has begun.
TIME_FOR_WHAT_CAN_WAIT = timedelta(seconds=45)
# The limit for one run. A comment takes two writes, and GitHub allows 500 an hour.
MOST_WRITES = 200
# An event's run also answers the missed commands on up to this many other threads.
MOST_OTHER_THREADS = 5
PAUSES = (2, 8, 20)  # seconds, before each further try
LONGEST_WAIT = timedelta(minutes=1)  # for a rate limit
MOST_WAITS = 5  # for one piece of work
_TIMER = Event(TIMER, TIMER, Payload())
_READ_ONLY_EVENTS = ("pull_request", "pull_request_review", "pull_request_review_comment")


class Failed(Exception):
    """GitHub failed, so some of the work is left for the next run."""


class Run:
    def __init__(
        self, inputs: Inputs, features: tuple[Feature, ...], transport: Transport, clock: Clock, folder: Path | None
    ) -> None:
        self._inputs = inputs
        self._features = features
        self._transport = transport
        self._clock = clock
        self._folder = folder
        self._started_at = clock.now()
        self._cache = read_cache(folder, inputs.repository)
        self._report = Report()
        self._client = TokenClient(self._request, inputs.api_url, clock, inputs.token, inputs.graphql_url)
        self._caches = Caches(clock)
        self._caches.queues.update(self._cache.queues)
        self._remote = TokenRemote(self._client, inputs, self._caches)
        self._storage = ActionStorage(self._remote, features, self._cache, is_sweep=not inputs.event)
        self._context = Context(self._remote, self._client, self._storage, self._caches, schema_of(features))
        self._number = 0  # of the thread in hand
        self._refused: dict[str, None] = {}  # the permissions that writes lacked
        self._failure = ""
        # Until this time, a comment that GitHub has neither confirmed nor refused may still appear.
        self._post_may_land_until = self._started_at
        self._stopped_at = ""  # the limit that has left some work to the next sweep

    async def run(self) -> None:
        """Does the work, and writes the summary and the cache. Raises BadInput or Failed only after the summary."""
        progress = self._cache.progress
        try:
            await self._work()
        except Later as limit:
            self._stopped_at = str(limit)
        except Unavailable as error:
            self._failure = str(error)
        except (BadRequest, QueryRefused, Gone) as error:
            if not self._refused:
                raise BadInput(_unreadable(error, self._inputs.repository)) from None
        finally:
            if self._stopped_at:
                self._report.notes.append(f"Stopped at {self._stopped_at}. The next sweep does the rest.")
            problem = self._problem()
            self._report.write(self._inputs.summary_file, self._notices(), problem)
        if self._folder and (not self._inputs.event or self._cache.progress is not progress):
            self._storage.catch_up.leave_in_cache()
            self._cache.queues = dict(self._caches.queues)
            write_cache(self._folder, self._cache)
        if problem:
            raise (BadInput if self._refused else Failed)(problem)

    async def _work(self) -> None:
        event = self._inputs.event
        if not (event and event.payload.thread):
            await self._sweep()
        elif not (event.said and event.said.user and event.said.user.is_machine):
            await self._patiently(partial(self._run_on_thread, event.payload.thread.number, [event]))
            await self._run_on_each(list(self._storage.catch_up.unanswered)[:MOST_OTHER_THREADS])
            await self._move_on_from_the_absent()
        for number, thread in self._storage.threads.items():
            self._number = number
            await self._patiently(thread.write_pending_state)

    async def _sweep(self) -> None:
        """Commands come first, then what is new or has changed, then the board, and last what can wait."""
        storage, cache = self._storage, self._cache
        facts = RepositoryFacts(self._context, await self._patiently(storage.read_overview), self._started_at)
        records = await self._patiently(partial(check_repository, facts, self._features, await self._client.app_name()))
        await storage.record(0, records)
        await self._run_on_each(storage.catch_up.unanswered)
        may_ping = facts.config.may_ping and not facts.known.unread_preferences
        follows = any(feature.follows_every_pull for feature in switched_on(self._features, facts.config))
        due = await self._patiently(
            partial(sweep.find_due, self._remote, storage, cache, may_ping=may_ping, follows_every_pull=follows)
        )
        await self._run_on_each(number for number, reason in due.items() if reason <= Reason.CHANGED)
        # A broken config may have kept a feature from running on a closed pull request. Leaving `swept_at` as it is
        # makes the next sweep list that pull request again.
        if may_ping and not (self._failure or self._stopped_at):
            cache.swept_at = self._started_at
        if not (self._remote.is_low_on_requests or self._refused):
            for woken in (each for each in records if isinstance(each, OtherTimer)):
                await self._patiently(partial(self._run_on_thread, woken.number, [_TIMER]))
        await self._run_on_what_can_wait({n: reason for n, reason in due.items() if reason > Reason.CHANGED})
        if self._folder and not (self._remote.is_low_on_requests or self._failure):
            cache.quota_uses = await self._patiently(storage.quotas.for_the_cache)
            await self._patiently(partial(sweep.learn, self._remote, storage, self._started_at))

    async def _run_on_what_can_wait(self, due: dict[int, Reason]) -> None:
        """Reads the less urgent pull requests until the sweep's time is up.

        The first few are read however late it is, or else a sweep that is always busy would never reach them.
        """
        for count, (number, reason) in enumerate(due.items()):
            is_late = self._clock.now() > self._started_at + TIME_FOR_WHAT_CAN_WAIT and count >= MOST_OTHER_THREADS
            if is_late or count >= sweep.MOST_THAT_CAN_WAIT:
                if reason is Reason.TIMER:
                    self._stopped_at = self._stopped_at or "its limit for timers"
                return
            await self._run_on_each([number])

    async def _move_on_from_the_absent(self) -> None:
        """Reads the pull requests that wait for someone who has just opted out or gone away."""
        catch_up, now = self._storage.catch_up, self._clock.now()
        if absences := {each.person_id: each.said_at for each in catch_up.newly_saved if absence(each, now)}:
            pulls = [pull for pull in await self._patiently(self._storage.open_pulls) if not pull.locked]
            last_seen = await sweep.last_seen_of_each(pulls, catch_up, self._cache)
            await self._run_on_each(
                number
                for number, seen in sorted(last_seen.items())
                if seen and number not in self._storage.threads and waits_for_someone_absent(seen, absences)
            )

    async def _run_on_each(self, numbers: Iterable[int]) -> None:
        for number in list(numbers):
            if limit := self._reached_limit():
                self._stopped_at = limit
                return
            try:
                await self._patiently(partial(self._run_on_thread, number, [_TIMER] * (not self._inputs.event)))
            except Unavailable as error:
                # A second failure points to an outage, and not to a problem with one thread.
                if self._failure:
                    raise
                self._failure = str(error)

    def _reached_limit(self) -> str:
        limits = {
            "a refused write": "pull-requests: write" in self._refused,
            "its limit of time": self._clock.now() > self._started_at + LONGEST_RUN,
            "GitHub's limit on writes": self._storage.writes >= MOST_WRITES,
            "the part of the token's budget that is left to other workflows": self._remote.is_low_on_requests,
        }
        return next((limit for limit, is_reached in limits.items() if is_reached), "")

    async def _patiently(self, work: Callable[[], Awaitable[T]]) -> T:
        """Runs `work`, and retries it a few times if GitHub is unavailable or if `Later` asks for a short wait."""
        pauses, waits_left = list(PAUSES), MOST_WAITS
        while True:
            try:
                return await work()
            except Unavailable:
                if not pauses:
                    raise
                await self._client.sleep(pauses.pop(0))
                await self._clock.sleep_until(self._post_may_land_until)
            except Later as limit:
                if not waits_left or limit.at > self._clock.now() + LONGEST_WAIT:
                    raise
                waits_left -= 1
                await self._clock.sleep_until(limit.at)

    async def _run_on_thread(self, number: int, events: list[Event]) -> None:
        storage, at, writes_before = self._storage, self._clock.now(), self._storage.writes
        self._number = number
        missed = Event(SWEEP, SWEEP, sweep_payload(0, self._inputs.repository, number))
        try:
            failures = await pipeline.run(self._context, self._features, self._clock, number, [*events, missed])
        except LeftToTheApp:
            self._report.add(number, "left alone, because Usher's App serves it. This workflow can be removed")
        except Overtaken:
            self._report.add(number, "left to another run, which was first")
        except Gone:
            # Reading the overview fails if the whole repository is out of reach, and not only this thread.
            if not storage.catch_up.has_run:
                await storage.read_overview()
        else:
            for error in failures.values():
                raise error
            thread = storage.threads[number]
            self._report.add_asks(number, (ask for ask in thread.state.asks if ask.asked_at >= at))
            if thread.has_lost_state and events and events[0] is not _TIMER:
                self._report.add(number, "nobody more is asked, because Usher's comment was deleted or overwritten")
            # GitHub's times are whole seconds, so a change in the same second as the read must still count.
            ended_at = self._clock.now() if storage.writes > writes_before else at - timedelta(seconds=1)
            created_at = thread.snapshot.thread.created_at
            self._cache.last_seen[number] = last_seen_from(thread.last_saved, created_at, at, ended_at)
        storage.catch_up.unanswered.pop(number, None)

    def _notices(self) -> dict[str, str]:
        problem = self._storage.catch_up.problem
        return self._storage.notices | ({"preferences": problem} if problem else {})

    async def _request(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
        """Sends a request. Notes each write for the report, and the missing permission if GitHub refuses the write."""
        if is_a_post := method == "POST" and url.endswith("/comments"):
            self._post_may_land_until = self._clock.now() + TIME_TO_LAND
        status, _, content = reply = await self._transport(method, url, headers, body)
        if is_a_post and status < HTTPStatus.INTERNAL_SERVER_ERROR:
            self._post_may_land_until = self._started_at
        if method != "GET" and "/repos/" in (path := urlsplit(url).path):
            what, permission = describe_write(method, path)
            if status < 300:
                self._report.add(self._number, what)
            elif status == HTTPStatus.FORBIDDEN and b"not accessible" in content:
                thread = self._storage.threads.get(self._number)
                is_pull = thread and thread.snapshot.thread.type == "PullRequest"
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
