"""The last step of every write to GitHub: pacing, and the one place where a dry run differs."""

from http import HTTPStatus
from typing import Any

import structlog
from gidgethub import BadRequest

from bot.dispatch.feature import Refusal
from bot.dispatch.markup import code
from bot.dispatch.services import Services
from bot.errors import Later
from bot.github import queries
from bot.github.app import Installation
from bot.github.client import QueryRefused
from bot.github.remote import Remote
from bot.github.transport import Unavailable
from bot.store import pacing

log = structlog.get_logger()


def is_final(error: BadRequest) -> bool:
    """GitHub has said no, as opposed to not having recognised a brand-new token."""
    return error.status_code != HTTPStatus.UNAUTHORIZED


class Outlet:
    """`merge`, `enqueue` and `rerun` act at once, since the reply to a command depends on how they went. GitHub
    itself refuses to do any of them twice."""

    def __init__(self, services: Services, installation: Installation, remote: Remote, number: int) -> None:
        self._services = services
        self._installation = installation
        self._remote = remote
        self._number = number

    async def merge(self, sha: str, title: str, message: str) -> None:
        body = {"sha": sha, "merge_method": "squash", "commit_title": title, "commit_message": message}
        try:
            await self._attempt("PUT", f"pulls/{self._number}/merge", body)
        except Refusal:
            # aiohttp repeats a PUT whose connection drops, and the first may have been the one that merged.
            if not (await self._remote.pull(self._number)).merged:
                raise

    async def rerun(self, run_id: int) -> None:
        await self._attempt("POST", f"actions/runs/{run_id}/rerun-failed-jobs", None)

    async def enqueue(self, node_id: str, sha: str) -> None:
        await self.wait_for_turn()
        if self._goes_out("POST", "graphql", {"enqueuePullRequest": self._number}):
            try:
                await self._installation.query(dict, queries.ENQUEUE, id=node_id, sha=sha)
            except QueryRefused as error:
                raise _refusal(error) from None

    async def wait_for_turn(self) -> None:
        services = self._services
        if services.environment.usher_pace_writes and not services.dry_run:
            now = services.clock.now()
            slot = await services.database.write(pacing.reserve, self._installation.id, now)
            if slot - now > pacing.LONGEST_WAIT:
                self._installation.paced_until = slot
                raise Later(slot, "pacing writes")
            await services.clock.sleep_until(slot)

    async def send(self, method: str, path: str, body: object = None) -> Any:
        """After `wait_for_turn`. None in a dry run."""
        path = f"{self._remote.path}/{path}"
        return await self._installation.send(method, path, body) if self._goes_out(method, path, body) else None

    def _goes_out(self, method: str, path: str, body: object) -> bool:
        if self._services.dry_run:
            log.info("would write", method=method, path=path, body=body)
        return not self._services.dry_run

    async def _attempt(self, method: str, path: str, body: object) -> None:
        await self.wait_for_turn()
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
