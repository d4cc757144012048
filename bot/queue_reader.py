"""Reading the queue from GitHub: all open pull requests at first, and then those that have changed."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from msgspec.structs import replace

from bot.github.client import NoDiff
from bot.github.merged import OVERLAP
from bot.github.nodes import Account, Page, ThreadNode
from bot.github.paging import each_page
from bot.github.remote import MOST_PULLS, TIME_TO_FIND_CONFLICTS, Remote
from bot.owners.kubernetes import OWNERS
from bot.owners.ownership import owner_files
from bot.records.memory import StoredThread
from bot.records.queue import Queue
from bot.review.approvals import Areas, wants_code_owners
from bot.review.entries import Project, entry_of
from bot.review.gate import is_ruled_out
from bot.surroundings import read_areas, read_surroundings

PAGE, FIRST_PAGE = 50, 10
# At most this many pull requests are asked about again because GitHub had not yet worked out their conflicts.
MOST_ASKED_AGAIN = 200
# A new conflict does not count as an update, so the whole queue is read again now and then: after this long times the
# number of its entries. That comes to 4 requests an hour.
KEPT_FOR_EACH = timedelta(seconds=18)

StatesOf = Callable[[list[ThreadNode]], Awaitable[dict[int, StoredThread]]]


async def read_queue(
    remote: Remote,
    project: Project,
    before: Queue | None,
    states_of: StatesOf,
    most: int = MOST_PULLS,
    on_page: Callable[[int], None] = lambda count: None,
) -> Queue:
    clock = remote.client.clock
    now, checksum = clock.now(), zlib.crc32(ascii(project.config.good_texts).encode())
    if before and (before.config_checksum != checksum or _is_due_in_whole(before, now, most)):
        before = None
    queue = before or Queue(read_at=now, read_whole_at=now, config_checksum=checksum)
    queue, unsure, count = (
        replace(queue, read_at=now, entries=dict(queue.entries), ignored=set(queue.ignored)),
        list[ThreadNode](),
        0,
    )
    owners = _Owners(remote, project)

    async def add(nodes: list[ThreadNode]) -> None:
        for node in nodes:
            queue.entries.pop(node.number, None)
            queue.ignored.discard(node.number)
        queue.ignored |= {
            node.number for node in nodes if not node.closed and is_ruled_out(node, project.config.policy)
        }
        nodes = [node for node in nodes if not (node.closed or node.number in queue.ignored)]
        stored = await states_of(nodes)
        around = await read_surroundings(remote, nodes, project.config.policy.reviewers, project.default_branch)
        areas = [await owners.areas_of(node) for node in nodes]
        facts = zip(nodes, around, areas, strict=True)
        entries = await asyncio.to_thread(
            lambda: [entry_of(node, stored.get(node.number), project, now, *near, own) for node, near, own in facts]
        )
        queue.entries |= {entry.number: entry for entry in entries}

    async for page in _pages(remote, ["OPEN", "CLOSED", "MERGED"] if before else ["OPEN"]):
        await add(nodes := [n for n in page if not before or (n.updated_at or now) >= before.read_at - OVERLAP])
        if found := [node for node in nodes if node.is_unsure_of_conflicts][: MOST_ASKED_AGAIN - len(unsure)]:
            unsure, asked_at = unsure + found, clock.now()
        if len(nodes) < len(list(page)):
            break
        if (count := count + len(nodes)) >= most and page.page_info.more:
            queue.is_cut = True
            break
        on_page(count)
    if unsure:
        await clock.sleep_until(asked_at + TIME_TO_FIND_CONFLICTS)
        answers = await remote.mergeable([node.number for node in unsure])
        await add([replace(node, mergeable=answer) for node, answer in zip(unsure, answers, strict=True)])
    return queue


def _pages(remote: Remote, states: list[str]) -> AsyncIterator[Page[ThreadNode]]:
    """Yields pages of pull requests, no larger than needed, since GitHub charges for the size that is asked for."""
    count, left = 0, FIRST_PAGE

    async def read(size: int, after: str | None) -> Page[ThreadNode]:
        nonlocal left, count
        page = await remote.pulls_in_full(states, min(size, left), after)
        count += len(page.nodes)
        left = max(page.total_count - count, FIRST_PAGE)
        return page

    return each_page(read, PAGE)


class _Owners:
    """Reads each owner file once. A pull request's paths are read only if the repository's root has such a file."""

    def __init__(self, remote: Remote, project: Project) -> None:
        self._remote = remote
        self._policy = project.config.policy
        self._branch = project.default_branch
        self._texts: dict[str, str | None] = {}
        self._members: dict[str, list[Account] | None] = {}

    async def areas_of(self, node: ThreadNode) -> Areas:
        return await read_areas(node, self._policy.reviewers, partial(self._paths_and_files, node), self._members_of)

    async def _paths_and_files(self, node: ThreadNode) -> tuple[list[str], dict[str, str]]:
        place = self._policy.reviewers.codeowners
        at_the_root = await self._read(owner_files([OWNERS], place))
        if not (at_the_root if wants_code_owners(node, self._policy.reviewers) else OWNERS in at_the_root):
            return [], {}
        with suppress(NoDiff):
            paths = self._policy.paths([file.filename for file in await self._remote.files(node.number)]).counted
            return paths, await self._read(owner_files(paths, place))
        return [], {}

    async def _read(self, names: list[str]) -> dict[str, str]:
        if missing := [name for name in names if name not in self._texts]:
            self._texts |= await self._remote.texts(self._branch, missing)
        return {name: text for name in names if (text := self._texts[name]) is not None}

    async def _members_of(self, team: str) -> list[Account] | None:
        if team not in self._members:
            self._members[team] = await self._remote.team_members(team)
        return self._members[team]


def _is_due_in_whole(queue: Queue, now: datetime, most: int) -> bool:
    return len(queue.entries) <= most and now >= queue.read_whole_at + len(queue.entries) * KEPT_FOR_EACH
