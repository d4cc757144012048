"""Reading the queue of one repository, of several, or of all that an owner has, with the user's token."""

import asyncio
from dataclasses import dataclass, field
from functools import partial

from gidgethub import BadRequest

from bot.config.loading import Schema
from bot.dispatch.config_files import config_files
from bot.errors import BadInput
from bot.github.client import Client, is_final
from bot.github.owners import repositories_with_open_pulls
from bot.github.remote import Remote, assignable_in
from bot.local.github import FAILURES, refusal_of
from bot.local.github_history import cached_merges
from bot.queue_reader import read_queue
from bot.records.queue import Queue
from bot.review.entries import Project
from bot.reviewers.history import History
from bot.sealed.threads import sealed_states
from bot.sealed.trust import Trust
from bot.terminal import note

# This many recent merges are read, to learn who reviews in the repository.
MERGES_FOR_THE_QUEUE = 100
# Reading more repositories at once would run into GitHub's limit on the time that queries take.
AT_ONCE = 3


@dataclass
class Reading:
    """Reads the wanted queues, and keeps what it has read so far, so that it can go on after a rate limit."""

    schema: Schema
    wanted: list[str]  # each is OWNER/NAME or OWNER
    queues: dict[str, Queue] = field(default_factory=dict)  # by the name that GitHub has
    unreadable: dict[str, BadInput] = field(default_factory=dict)
    _left: list[str] | None = None
    _total: int = 0

    async def read_on(self, client: Client) -> None:
        if self._left is None:
            names = [name for each in self.wanted for name in await self._repositories_of(client, each)]
            self._left = list({name.lower(): name for name in names}.values())
            self._total = len(self._left)
        waiting = iter(list(self._left))

        async def read_each() -> None:
            for name in waiting:
                await self._read(client, name)

        for result in await asyncio.gather(*(read_each() for _ in range(AT_ONCE)), return_exceptions=True):
            if result:
                raise result

    async def _repositories_of(self, client: Client, wanted: str) -> list[str]:
        if "/" in wanted:
            return [wanted]
        if (names := await repositories_with_open_pulls(client, wanted)) is None:
            advice = "Give an owner, or a repository as OWNER/NAME"
            self.unreadable[wanted] = BadInput(f"{wanted}: no such user or organisation. {advice}")
        return names or []

    async def _read(self, client: Client, name: str) -> None:
        assert self._left is not None
        remote = Remote(client, name)
        try:
            with cached_merges(name, MERGES_FOR_THE_QUEUE) as merges:
                await merges.read_on(remote)
                queue = await queue_on(remote, self.schema, merges.history())
            self.queues[remote.full_name] = queue
        except FAILURES as error:
            if isinstance(error, BadRequest) and not is_final(error):  # the token itself is refused
                raise
            self.unreadable[name] = refusal_of(name, error)
        self._left.remove(name)
        done = self._total - len(self._left)
        if self._total > AT_ONCE and (done % 10 == 0 or done == 1):
            note(f"{done:,} of {self._total:,} repositories read")


async def queue_on(remote: Remote, schema: Schema, history: History) -> Queue:
    overview = await remote.overview(asToken=True)
    config, project = config_files(overview, schema).config, overview.project
    remote.full_name = project.name_with_owner
    for line in config.problem_lines:
        note(f"{remote.full_name}: the config is not used: {line}")

    def report(count: int) -> None:
        if count % 200 < 50 and count >= 200:
            note(f"{remote.full_name}: {count:,} open pull requests read")

    about = Project(config, assignable_in(overview), history, project.is_private, project.default_branch)
    return await read_queue(remote, about, None, partial(sealed_states, Trust(remote, overview)), on_page=report)
