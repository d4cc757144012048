"""Keep the queue in one comment on an issue. Settings: `board`, in bot/config/policy.py."""

from datetime import UTC, datetime

from bot.config.policy import Board
from bot.dispatch.feature import TIMER, Event, Feature, Need
from bot.dispatch.queue import MOST_PULLS, current_queue
from bot.dispatch.queue_text import queue_text
from bot.dispatch.sticky import GREETING
from bot.dispatch.thread import Thread

SECONDS_BETWEEN = 900
NEED = Need("board", "The queue, in a comment on an issue", {"issues": "write"})

feature = Feature("board", Board, needs=[NEED], off_by_default=True)


@feature.register_for_moves
@feature.register("pull_request", action="closed")
async def plan_update(event: Event, pull: Thread) -> None:
    """On a grid, so that all the moves of a quarter of an hour lead to one update."""
    if pull.is_pull and (issue := pull.board_issue) != pull.number:
        pull.wake_other(
            issue, datetime.fromtimestamp((pull.now.timestamp() // SECONDS_BETWEEN + 1) * SECONDS_BETWEEN, UTC)
        )


@feature.register(TIMER)
async def update(event: Event, issue: Thread) -> None:
    if issue.number != issue.board_issue:
        return
    issue.set_notice("board", problem := await _problem(issue))
    if not problem:
        queue = await current_queue(issue)
        text = queue_text(queue.groups(), issue.site, issue.project.name_with_owner) or "No pull request is open."
        cut = f"\n\nOnly the {MOST_PULLS:,} that were updated last are counted." * queue.is_cut
        issue.set_section(GREETING, f"### Open pull requests, by whose turn it is\n\n{text}{cut}")


async def _problem(issue: Thread) -> str:
    if issue.is_pull:
        return f"`board.issue` is {issue.number}, which is a pull request. Give the number of an issue."
    if issue.node.locked:
        return f"Issue {issue.number} is locked, so the board is not kept current. Unlock it."
    if issue.is_silenced:
        return f"The board on issue {issue.number} was deleted, and is not posted again. Give `board.issue` another."
    return await issue.lacks(NEED)
