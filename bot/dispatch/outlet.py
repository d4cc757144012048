"""The last step of every write to GitHub: pacing, a last look for news, and the one place where a dry run differs."""

from datetime import datetime, timedelta
from http import HTTPStatus
from typing import Any

import structlog
from gidgethub import BadRequest
from sqlalchemy import Connection

from bot.dispatch.feature import TIMER, Refusal
from bot.dispatch.markup import code
from bot.errors import Later
from bot.github import queries
from bot.github.client import QueryRefused
from bot.github.payloads import decode_payload
from bot.github.remote import Remote
from bot.github.transport import Unavailable
from bot.jobs.services import Services
from bot.store import inbox, pacing, preferences
from bot.store.inbox import Job
from bot.store.pacing import Priority
from bot.store.repositories import StoredRepository

# The longest that a decided write waits for its turn. After a longer wait it is decided again.
PATIENCE = timedelta(seconds=2)

log = structlog.get_logger()


def is_final(error: BadRequest) -> bool:
    """GitHub has said no, as opposed to not having recognised a brand-new token."""
    return error.status_code != HTTPStatus.UNAUTHORIZED


class NoTurn(Later):
    """The job must wait for a turn to write. It will reserve one before it asks GitHub anything."""

    def __init__(self, slot: pacing.Slot, now: datetime) -> None:
        super().__init__(max(now, slot.at - slot.priority.booking), "pacing writes")
        self.priority = slot.priority


class Outlet:
    """`merge`, `enqueue` and `rerun` act at once, since the reply to a command depends on how they went. GitHub
    itself refuses to do any of them twice."""

    def __init__(self, services: Services, repository: StoredRepository, remote: Remote, jobs: list[Job]) -> None:
        payload = decode_payload(jobs[-1].payload)
        assert payload.thread
        self.cleared: set[int] = set()  # the accounts that this run has found free to ping
        self._services = services
        self._repository = repository
        self._installation = services.github.installation(repository.installation_id)
        self._remote = remote
        self._jobs = jobs
        self._number = payload.thread.number
        self._caused_by = payload.sender.id if payload.sender else 0
        self._has_turn = False

    async def merge(self, sha: str, title: str, message: str) -> None:
        body = {"sha": sha, "merge_method": "squash", "commit_title": title, "commit_message": message}
        try:
            await self.wait_for_turn(Priority.WELCOME, patience=timedelta())
            await self._attempt("PUT", f"pulls/{self._number}/merge", body)
        except Refusal:
            # aiohttp repeats a PUT whose connection drops, and the first may have been the one that merged.
            if not (await self._remote.pull(self._number)).merged:
                raise

    async def rerun(self, run_id: int) -> None:
        await self.wait_for_turn(Priority.ROUTINE)
        await self._attempt("POST", f"actions/runs/{run_id}/rerun-failed-jobs", None)

    async def enqueue(self, node_id: str, sha: str) -> None:
        await self.wait_for_turn(Priority.WELCOME, patience=timedelta())
        if await self._goes_out("POST", "graphql", {"enqueuePullRequest": self._number}):
            try:
                await self._installation.query(dict, queries.ENQUEUE, id=node_id, sha=sha)
            except QueryRefused as error:
                raise _refusal(error) from None

    async def reserve_awaited_turn(self) -> None:
        """Before GitHub is read, so that waiting costs no queries and the decision is fresh."""
        if all(job.priority for job in self._jobs):
            await self._reserve(Priority(max(job.priority for job in self._jobs)), None)
            self._has_turn = True

    async def wait_for_turn(self, priority: Priority, patience: timedelta = PATIENCE) -> None:
        """Raises NoTurn if the wait is too long."""
        if not self._has_turn:
            await self._reserve(priority, patience)
        self._has_turn = False

    async def send(self, method: str, path: str, body: object = None) -> Any:
        """After `wait_for_turn`. None in a dry run."""
        path = f"{self._remote.path}/{path}"
        return await self._installation.send(method, path, body) if await self._goes_out(method, path, body) else None

    async def _reserve(self, priority: Priority, patience: timedelta | None) -> None:
        services, now = self._services, self._services.clock.now()
        if services.environment.usher_pace_writes and not services.dry_run:
            slot = await services.database.write(
                pacing.reserve, self._installation.id, now, priority, self._caused_by, patience
            )
            if not slot.is_reserved:
                raise NoTurn(slot, now)
            await services.clock.sleep_until(slot.at)

    def _has_news(self, connection: Connection) -> bool:
        now, known = self._services.clock.now(), {job.guid for job in self._jobs}
        due = inbox.due(connection, self._jobs[0].key, now)
        if any(job.guid not in known and job.event != TIMER and not (job.attempts or job.priority) for job in due):
            return True
        said = preferences.of_people(connection, self._repository.account_id, [*self.cleared]) if self.cleared else []
        return any(each.rules_out_pings(now) for each in said)

    async def _goes_out(self, method: str, path: str, body: object) -> bool:
        """False in a dry run. Raises Later if something has come in that could change the decision."""
        if await self._services.database.read(self._has_news):
            raise Later(self._services.clock.now(), "deciding again")
        if self._services.dry_run:
            log.info("would write", method=method, path=path, body=body)
        return not self._services.dry_run

    async def _attempt(self, method: str, path: str, body: object) -> None:
        try:
            await self.send(method, path, body)
        except BadRequest as error:
            if "Base branch was modified" in str(error):
                raise Unavailable(str(error)) from None
            if is_final(error):
                raise _refusal(error) from None
            raise


def _refusal(error: Exception) -> Refusal:
    return Refusal(f"GitHub refused: {code(str(error), 300)}")
