"""Reading the queue from GitHub: all open pull requests at first, and then those that have changed."""

import asyncio
import zlib
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from functools import partial

from msgspec.structs import replace

from bot.github.merged import OVERLAP
from bot.github.nodes import ThreadNode
from bot.github.paging import each_page
from bot.github.remote import MOST_PULLS, TIME_TO_FIND_CONFLICTS, Remote
from bot.records.memory import StoredThread
from bot.records.queue import Queue
from bot.review.entries import Project, entry_of

PAGE, FIRST_PAGE_OF_CHANGES = 50, 10
MOST_ASKED_AGAIN = 200  # about conflicts
# A conflict does not count as an update, so all are read again after this long for each. That is 4 requests an hour.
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
    queue, unsure, count = replace(queue, read_at=now, entries=dict(queue.entries)), list[ThreadNode](), 0

    async def add(nodes: list[ThreadNode]) -> None:
        stored = await states_of(nodes)
        entries = await asyncio.to_thread(lambda: [entry_of(n, stored.get(n.number), project, now) for n in nodes])
        for node in nodes:
            queue.entries.pop(node.number, None)
        queue.entries |= {entry.number: entry for entry in entries if entry}

    states, first_size = (["OPEN", "CLOSED", "MERGED"], FIRST_PAGE_OF_CHANGES) if before else (["OPEN"], PAGE)
    async for page in each_page(partial(remote.pulls_in_full, states), PAGE, first_size):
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


def _is_due_in_whole(queue: Queue, now: datetime, most: int) -> bool:
    return len(queue.entries) <= most and now >= queue.read_whole_at + len(queue.entries) * KEPT_FOR_EACH
