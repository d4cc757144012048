"""The dashboard's pages. Each needs the password; only the retry button changes anything."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from sqlalchemy import Connection

from bot.dispatch.markup import code
from bot.errors import BadInput
from bot.evaluation.waiting import waiting_times, waiting_times_of_merges
from bot.github.hosts import site_of
from bot.history.accounts import under_latest_logins
from bot.jobs.services import Services
from bot.jobs.settings import GITHUB_FAILURES, check_settings
from bot.jobs.threads import open_context
from bot.pages.responses import message, page
from bot.records.queue import HEADINGS
from bot.records.waits import WaitLog
from bot.store import overview, preferences, repositories
from bot.store.database import DatabaseDown
from bot.store.repositories import StoredRepository
from bot.text.references import typed_number
from bot.waits_reader import read_waits
from bot.web.backtests import Backtests
from bot.web.guard import Guard
from bot.web.metrics import expose
from bot.web.queue_page import MOST_IN_ONE_QUEUE, QueuePage
from bot.web.readings import Readings
from bot.web.trial import try_out, typed_paths

WINDOW = timedelta(days=30)
MOST_REPOSITORIES = 100
MOST_JOBS = 20
MOST_PEOPLE = 25
THREADS_A_PAGE = 15
MOST_WAIT_LOGS = 16  # of up to a megabyte each
MOST_CHANGES = 20_000  # for the waiting times
SECONDS_FOR_GITHUB = 2
_PAST_EVERY_NUMBER = 10**18

RepositoryPage = Callable[[web.Request, StoredRepository], Awaitable[web.Response]]


class _RateLimit(msgspec.Struct):
    limit: int
    remaining: int
    reset: datetime


class Dashboard:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._guard = Guard(services.environment, services.clock)
        self._backtests = Backtests(services.database)
        self._queue_page = QueuePage(services)
        self._waits: Readings[WaitLog] = Readings(services, self._read_waits, MOST_WAIT_LOGS)
        # Pages read one by one, so that they never take every database connection from intake.
        self._reading = asyncio.Lock()

    def add_to(self, app: web.Application) -> None:
        place = r"/repositories/{id:-?[0-9]{1,18}}"
        routes: list[tuple[Callable[[str, Handler], web.RouteDef], str, Handler]] = [
            (web.get, "/", self._front_page),
            (web.get, "/metrics", lambda request: expose(self._services)),
            (web.get, "/queue", self._one_queue),
            (web.post, "/retry", self._retry),
            (web.get, place, self._about(self._activity)),
            (web.get, f"{place}/queue", self._about(self._queue)),
            (web.get, f"{place}/waiting", self._about(self._waiting)),
            (web.get, f"{place}/backtest", self._about(self._backtest)),
            (web.get, f"{place}/try", self._about(self._try)),
            (web.post, f"{place}/try", self._about(self._try)),
        ]
        app.add_routes(route(path, self._guard.around(_unless_down(handler))) for route, path, handler in routes)
        app.on_cleanup.append(self._close)

    async def _close(self, app: web.Application) -> None:
        await asyncio.gather(self._backtests.close(), self._queue_page.readings.close(), self._waits.close())

    def _about(self, show: RepositoryPage) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            if repository := await self._services.database.read(repositories.by_id, int(request.match_info["id"])):
                return await show(request, repository)
            return message(404, "No such repository", "The App may have been removed from it.")

        return handle

    async def _page(self, template: str, /, **values: Any) -> web.Response:
        """Renders a page in a thread, since compiling a template takes far longer than a delivery."""
        services = self._services
        values |= {"now": services.clock.now(), "days": WINDOW.days, "token": self._guard.form_token}
        values |= {"site": site_of(services.environment.gh_api_url), "dry_run": services.dry_run}
        return await asyncio.to_thread(page, template, **values)

    async def _read(self, query: Callable[[Connection], dict[str, Any]]) -> dict[str, Any]:
        async with self._reading:
            return await self._services.database.read_much(query)

    async def _front_page(self, request: web.Request) -> web.Response:
        search, now = request.query.get("q", "").strip(), self._services.clock.now()

        def read(connection: Connection) -> dict[str, Any]:
            every = repositories.every(connection)
            matching = [each for each in every if search.lower() in each.full_name.lower()]
            troubled = overview.troubled_repositories(connection)
            in_need = {each.id for each in every if each.notices or each.suspended or each.id in troubled}
            shown = sorted(matching, key=lambda each: each.id not in in_need)[:MOST_REPOSITORIES]
            ids = [each.id for each in shown]
            return {
                "names": {each.id: each.full_name for each in every},
                "in_need": len(in_need),
                "troubled": troubled,
                "matching": len(matching),
                "repositories": shown,
                "sizes": overview.history_sizes(connection, ids),
                "outcomes": overview.outcomes(connection, ids, now - WINDOW),
                "backlog": overview.backlog(connection, now),
                "jobs": overview.troubled_jobs(connection, None, MOST_JOBS),
            }

        return await self._page("home.html", search=search, **await self._read(read))

    async def _activity(self, request: web.Request, repository: StoredRepository) -> web.Response:
        since, typed = self._services.clock.now() - WINDOW, request.query.get("number", "").strip()
        number = typed_number(typed)
        before = number + 1 if number else typed_number(request.query.get("before", "")) or _PAST_EVERY_NUMBER
        rate_limits, _ = await asyncio.gather(self._rate_limits(repository), self._renew_notices(repository))

        def read(connection: Connection) -> dict[str, Any]:
            threads = overview.recent_threads(connection, repository.id, before, THREADS_A_PAGE + 1)
            threads = [each for each in threads if not typed or each.number == number]
            return {
                "repository": repositories.by_id(connection, repository.id) or repository,
                "threads": threads[:THREADS_A_PAGE],
                "has_older": len(threads) > THREADS_A_PAGE,
                "size": overview.history_sizes(connection, [repository.id])[repository.id],
                "outcomes": overview.outcomes(connection, [repository.id], since)[repository.id],
                "people": overview.people(connection, repository.id, since, MOST_PEOPLE),
                "jobs": overview.troubled_jobs(connection, repository.id, MOST_JOBS),
                "absent": preferences.unavailable(connection, repository.account_id, self._services.clock.now()),
            }

        limit = self._services.environment.usher_history_limit
        figures = await self._read(read)
        return await self._page(
            "activity.html", typed=typed, number=number, rate_limits=rate_limits, history_limit=limit, **figures
        )

    async def _renew_notices(self, repository: StoredRepository) -> None:
        """Checks the settings again if there are notices, since the visitor may just have fixed their cause."""
        if repository.notices:
            await self._read_settings(repository)

    async def _read_settings(self, repository: StoredRepository) -> None:
        if repository.installed_at:
            with suppress(TimeoutError, *GITHUB_FAILURES):
                async with asyncio.timeout(SECONDS_FOR_GITHUB):
                    await check_settings(self._services, repository)

    async def _queue(self, request: web.Request, repository: StoredRepository) -> web.Response:
        view = await self._queue_page.view([repository], request.query)
        return await self._page("queue.html", repository=repository, view=view, url=request.rel_url, headings=HEADINGS)

    async def _one_queue(self, request: web.Request) -> web.Response:
        """Shows one queue for all the repositories that the App serves, or for those of one owner."""
        every = await self._services.database.read_much(repositories.every)
        by_owner = defaultdict[str, list[StoredRepository]](list)
        for repository in (each for each in every if each.installed_at and not each.suspended):
            by_owner[repository.full_name.partition("/")[0].lower()].append(repository)
        owner = request.query.get("owner", "").strip().lower()
        wanted = by_owner.get(owner, []) if owner else [each for own in by_owner.values() for each in own]
        view = await self._queue_page.view(wanted[:MOST_IN_ONE_QUEUE], request.query)
        values = {"owners": sorted(by_owner), "owner": owner, "left_out": len(wanted[MOST_IN_ONE_QUEUE:])}
        return await self._page("one_queue.html", view=view, url=request.rel_url, headings=HEADINGS, **values)

    async def _waiting(self, request: web.Request, repository: StoredRepository) -> web.Response:
        live = await self._waits.of(repository)

        def read(connection: Connection) -> dict[str, Any]:
            if live.found:
                return {"waiting": waiting_times(live.found, repository.installed_at)}
            if live.is_reading and not live.problem:
                return {"waiting": None}
            changes = under_latest_logins(overview.newest_changes(connection, repository.id, MOST_CHANGES))
            return {"waiting": waiting_times_of_merges(changes, repository.installed_at)}

        return await self._page("waiting.html", repository=repository, live=live, **await self._read(read))

    async def _read_waits(self, repository: StoredRepository, before: WaitLog | None) -> WaitLog:
        context, _ = await open_context(self._services, repository, [])
        return await read_waits(context.remote, before)

    async def _rate_limits(self, repository: StoredRepository) -> dict[str, _RateLimit]:
        """The rate limits from GitHub, which counts every process's requests and does not charge for this one."""
        if repository.installation_id:
            with suppress(TimeoutError, *GITHUB_FAILURES, KeyError, ValueError):
                async with asyncio.timeout(SECONDS_FOR_GITHUB):
                    reply = await self._services.github.installation(repository.installation_id).getitem("/rate_limit")
                kinds = {"REST": "core", "GraphQL": "graphql"}
                return {k: msgspec.convert(reply["resources"][v], _RateLimit, strict=False) for k, v in kinds.items()}
        return {}

    async def _backtest(self, request: web.Request, repository: StoredRepository) -> web.Response:
        # No delivery reports a change to the config, so read it, except when the waiting page reloads itself.
        if "again" not in request.query:
            await self._read_settings(repository)
            renewed = await self._services.database.read(repositories.by_id, repository.id)
            repository = renewed or repository
        made = await self._backtests.of(repository, self._services.stored_config(repository).policy)
        return await self._page("backtest.html", repository=repository, made=made)

    async def _try(self, request: web.Request, repository: StoredRepository) -> web.Response:
        form = await request.post()
        typed = {name: str(form.get(name, "")).strip() for name in ("paths", "title", "author")}
        trial, refusal = None, ""
        if request.method == "POST":
            try:
                paths = typed_paths(typed["paths"])
                trial = await try_out(self._services, repository, paths, typed["title"], typed["author"])
            except BadInput as error:
                refusal = str(error)
        status = 400 if refusal else 200
        return await self._page(
            "try.html", status=status, repository=repository, typed=typed, trial=trial, code=code, refusal=refusal
        )

    async def _retry(self, request: web.Request) -> web.Response:
        services, form = self._services, await request.post()
        guid, everything, back = form.get("guid"), "all" in form, str(form.get("repository", ""))
        await services.database.write(
            services.runner.retry_parked, lambda job: everything or job.guid == guid, services.clock.now()
        )
        return web.Response(status=303, headers={"Location": f"/repositories/{back}" if back.isdecimal() else "/"})


def _unless_down(handler: Handler) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            return await handler(request)
        except DatabaseDown:
            return message(503, "The database is down", "Deliveries that fail meanwhile are asked for again later.")

    return handle
