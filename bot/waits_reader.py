"""Reading from GitHub how long pull requests have waited: two years' worth at first, and later only what changed."""

import asyncio
from collections.abc import Callable
from datetime import datetime, timedelta

from msgspec.structs import replace

from bot.github.merged import OVERLAP
from bot.github.nodes import ThreadNode
from bot.github.paging import each_page
from bot.github.remote import MOST_PULLS, Remote
from bot.records.waits import WaitLog
from bot.review.first_review import wait_of
from bot.text import sticky

PAGE = 50
LONGEST_PAST = timedelta(days=25 * 31)
REPORT_EVERY = 500  # pull requests


async def read_waits(
    remote: Remote, before: WaitLog | None, on_progress: Callable[[int], None] = lambda count: None
) -> WaitLog:
    now = remote.client.clock.now()
    log = replace(before, read_at=now, waits=dict(before.waits)) if before else WaitLog(read_at=now)
    since, count = before.read_at - OVERLAP if before else now - LONGEST_PAST, 0
    async for page in each_page(remote.pulls_with_first_reviews, PAGE):
        await asyncio.to_thread(_add, log, nodes := list(page))
        oldest = min((node.updated_at or now for node in nodes), default=now)
        if (count + len(nodes)) // REPORT_EVERY > count // REPORT_EVERY:
            on_progress(count + len(nodes))
        count += len(nodes)
        if before and oldest < since:
            break
        if page.page_info.more and (oldest < since or count >= MOST_PULLS):
            # Every pull request that was opened after `oldest` was also updated after it, and so has been read.
            log.whole_since = oldest
            break
    return log


def _add(log: WaitLog, nodes: list[ThreadNode]) -> None:
    for node in nodes:
        if wait := wait_of(node):
            log.waits[node.number] = wait
        else:
            log.waits.pop(node.number, None)
        if greeted_at := _greeted_at(node):
            log.first_greeted_at = min(greeted_at, log.first_greeted_at or greeted_at)


def _greeted_at(node: ThreadNode) -> datetime | None:
    by_bots = (each for each in node.comments if each.author and each.author.type == "Bot")
    return node.created_at if any(sticky.key_of(each.body) == sticky.STICKY for each in by_bots) else None
