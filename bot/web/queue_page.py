"""What the dashboard's queue shows of one repository or of many: the counts, a look-up, and one page of entries."""

import asyncio
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from bot.features.own_queue import waiting_for
from bot.github.nodes import Account
from bot.jobs.services import Services
from bot.jobs.settings import GITHUB_FAILURES, facts_of
from bot.jobs.threads import open_context
from bot.records.queue import Entry, Group, Groups, Queue, grouped, joined, why_empty
from bot.store.repositories import StoredRepository
from bot.text.references import typed_number
from bot.web.readings import FRESH_FOR, Live, Readings

ENTRIES_A_PAGE = 50
MOST_IN_ONE_QUEUE = 1000  # repositories
MANY_ARE_FRESH_FOR = timedelta(minutes=15)
SECONDS_FOR_A_TEAM = 2


class QueueView(NamedTuple):
    readings: dict[str, Live[Queue]]  # by the repository's name
    counts: dict[Group, int]  # of all matching entries, on every page
    shown: Groups
    page: int
    pages: int
    remarks: list[str]


class QueuePage:
    def __init__(self, services: Services) -> None:
        self._services = services
        self.readings: Readings[Queue] = Readings(services, self._read, MOST_IN_ONE_QUEUE)

    async def view(self, repositories: list[StoredRepository], query: Mapping[str, str]) -> QueueView:
        """Builds a page of the queue. The query has `group`, `page` and `for` (a login, a team or a pull request)."""
        fresh_for = MANY_ARE_FRESH_FOR if len(repositories) > 1 else FRESH_FOR
        lives = await self.readings.of_each(repositories, fresh_for)
        readings = {repository.full_name: live for repository, live in zip(repositories, lives, strict=True)}
        queues = {name: live.found for name, live in readings.items() if live.found}
        entries, remarks = await self._look_up(query.get("for", "").strip(), queues, repositories)
        groups = grouped(entries)
        wanted = [each for group, own in groups.items() if query.get("group", group) == group for each in own]
        pages = max(math.ceil(len(wanted) / ENTRIES_A_PAGE), 1)
        page = min(typed_number(query.get("page", "")) or 1, pages)
        shown = grouped(wanted[(page - 1) * ENTRIES_A_PAGE : page * ENTRIES_A_PAGE])
        counts = {group: len(own) for group, own in groups.items()}
        return QueueView(readings, counts, shown, page, pages, list(filter(None, remarks)))

    async def _look_up(
        self, typed: str, queues: dict[str, Queue], repositories: list[StoredRepository]
    ) -> tuple[list[Entry], list[str]]:
        """The entries that were asked for, and what there is to say about them."""
        entries = joined(queues)
        if not typed:
            return entries, ["" if entries else why_empty(queues.values())]
        if number := typed_number(typed):
            # A pull request's URL names its repository as well as its number.
            named = [name for name in queues if re.search(rf"(?:^|/){re.escape(name)}[/#]", typed, re.IGNORECASE)]
            if "/" in typed and not named:
                return [], ["That pull request is of a repository which this queue does not show."]
            found = [each for each in entries if each.number == number and each.repository in (named or queues)]
            return found, ["" if found else f"#{number} is not in the queue. It may be closed, or ignored."]
        own = await waiting_for(typed, entries, lambda team: self._members_of(team, repositories))
        return own.entries, ["" if own.entries else own.why_empty(typed), own.caveat]

    async def _members_of(self, team: str, repositories: list[StoredRepository]) -> list[Account] | None:
        owner = f"{team.partition('/')[0]}/"
        if repository := next((each for each in repositories if each.full_name.lower().startswith(owner)), None):
            context, _ = await open_context(self._services, repository, [])
            with suppress(TimeoutError, *GITHUB_FAILURES):
                async with asyncio.timeout(SECONDS_FOR_A_TEAM):
                    return await context.members_of(team)
        return None

    async def _read(self, repository: StoredRepository, before: Queue | None) -> Queue:
        return await (await facts_of(self._services, repository)).queue()
