"""The last step of a handler's write to GitHub: pacing, and a last check for news. A dry run stops here."""

from collections.abc import Callable, Collection
from datetime import timedelta
from typing import Any

import msgspec
from gidgethub import BadRequest

from bot.clock import Clock
from bot.errors import Later
from bot.github import queries
from bot.github.client import QueryRefused, is_final
from bot.github.remote import Remote
from bot.github.transport import Unavailable
from bot.records.limits import Priority
from bot.writing.steps import Action, Enqueue, Merge, Rerun
from bot.writing.storage import Storage

# The longest that a write waits for its slot. If the wait would be longer, the write is decided again later.
PATIENCE = timedelta(seconds=2)


class Write(msgspec.Struct):
    method: str
    path: str
    body: Any


InsteadOfWriting = Callable[[Write], None]  # is given each write of a dry run


class ActionRefused(Exception):
    """GitHub will not carry out a command's action. The message is GitHub's."""


class Outlet:
    def __init__(
        self,
        remote: Remote,
        storage: Storage,
        clock: Clock,
        number: int,
        cleared: Collection[int],
        instead: InsteadOfWriting | None,
    ) -> None:
        self._remote = remote
        self._storage = storage
        self._clock = clock
        self._number = number
        self._cleared = cleared
        self._instead = instead

    async def wait_for_slot(self, priority: Priority) -> None:
        await self._storage.wait_to_write(priority, PATIENCE)

    async def send(self, method: str, path: str, body: object = None) -> Any:
        """Makes a write, after `wait_for_slot`. Returns GitHub's answer, or None in a dry run."""
        path = f"{self._remote.path}/{path}"
        return await self._remote.client.send(method, path, body) if await self._goes_out(method, path, body) else None

    async def perform(self, action: Action) -> None:
        """Carries out a command's action at once, since its reply depends on it. Raises ActionRefused."""
        # A merge does not wait for a slot: if there is none at once, the merge is decided again later.
        is_rerun = isinstance(action, Rerun)
        await self._storage.wait_to_write(
            *((Priority.ROUTINE, PATIENCE) if is_rerun else (Priority.WELCOME, timedelta()))
        )
        try:
            await self._send_action(action)
        except (BadRequest, QueryRefused) as error:
            if "Base branch was modified" in str(error):
                raise Unavailable(str(error)) from None
            if isinstance(error, BadRequest) and not is_final(error):
                raise
            # aiohttp repeats a PUT whose connection drops, so the first try may already have merged the pull request.
            if not (isinstance(action, Merge) and (await self._remote.pull(self._number)).merged):
                raise ActionRefused(str(error)) from None

    async def _send_action(self, action: Action) -> None:
        match action:
            case Merge(sha, title, message):
                body = {"sha": sha, "merge_method": "squash", "commit_title": title, "commit_message": message}
                await self.send("PUT", f"pulls/{self._number}/merge", body)
            case Rerun(run_id):
                await self.send("POST", f"actions/runs/{run_id}/rerun-failed-jobs")
            case Enqueue(node_id, sha):
                if await self._goes_out("POST", "graphql", {"enqueuePullRequest": self._number}):
                    await self._remote.client.query(dict, queries.ENQUEUE, id=node_id, sha=sha)

    async def _goes_out(self, method: str, path: str, body: object) -> bool:
        """Whether to really send a write: False in a dry run. Raises Later if news could change the decision."""
        unavailable = await self._storage.unavailable(self._cleared) if self._cleared else {}
        if any(why.bars_telling for why in unavailable.values()) or await self._storage.is_out_of_date():
            raise Later(self._clock.now(), "deciding again")
        if self._instead:
            self._instead(Write(method, path, body))
        return not self._instead
