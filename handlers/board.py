"""Keep the queue in one comment on an issue."""

from datetime import UTC, datetime
from typing import Annotated

from bot.dispatch.feature import TIMER, Event, Feature, Need
from bot.dispatch.repository import RepositoryFacts
from bot.dispatch.settings import Settings, about
from bot.dispatch.thread import Thread
from bot.features.queue_text import queue_text
from bot.github.remote import MOST_PULLS
from bot.records.queue import grouped, why_empty
from bot.text.sticky import GREETING
from bot.writing.steps import Notice, OtherTimer, Record

SECONDS_BETWEEN = 900
NEED = Need("board", "The queue, in a comment on an issue", {"issues": "write"})


class Board(Settings):
    """The queue of open pull requests, kept current in one comment."""

    issue: Annotated[int, about("The number of the issue that gets the comment.", ge=0, le=10**9)] = 0


feature = Feature("board", Board, needs=[NEED], off_by_default=True, at_once={}, notices=["board"])


@feature.register_for_repository
async def wake_board(repository: RepositoryFacts) -> list[Record]:
    if await repository.other_thread(issue := repository.settings(Board).issue):
        return [OtherTimer(issue, repository.now)]
    return [Notice("board", f"`board.issue` is {issue}, and there is no such issue.")]


@feature.register_for_moves
@feature.register("pull_request", action="closed")
async def plan_update(event: Event, pull: Thread) -> None:
    """Schedules the board's update for the next quarter of an hour, so that all moves until then share one update."""
    if pull.is_pull and (issue := pull.settings(Board).issue) != pull.number:
        pull.wake_other(
            issue, datetime.fromtimestamp((pull.now.timestamp() // SECONDS_BETWEEN + 1) * SECONDS_BETWEEN, UTC)
        )


@feature.register(TIMER)
async def update(event: Event, issue: Thread) -> None:
    if issue.number != issue.settings(Board).issue:
        return
    issue.set_notice("board", problem := await _problem(issue))
    if not problem:
        queue = await issue.queue()
        text = queue_text(grouped(queue.entries.values()), issue.site, issue.project.name_with_owner)
        text = text or why_empty([queue])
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
