"""Reading a newcomer's other pull requests, to find whether this one must wait in line for reviewers."""

from datetime import datetime

from bot.dispatch.facts import Facts
from bot.github.nodes import ThreadNode
from bot.github.remote import PastPull, Remote
from bot.records.memory import Memory
from bot.review.newcomers import KEPT_AFTER_THE_AUTHORS_CLOSE, Line, Position, place_kept_until, position_of

_IN_A_QUERY = 20


async def read_line(facts: Facts, remote: Remote, memory: Memory, *, has_had_asks: bool) -> Line:
    """Finds whether the author's other pull requests fill all the places that `reviewers.newcomer_pulls` allows.

    This takes no request for an author whom the history knows, and one request for a newcomer with few pull requests.
    """
    places = facts.config.policy.reviewers.newcomer_pulls
    is_among_the_first = memory.earlier_pulls is not None and memory.earlier_pulls < places
    if (has_had_asks and is_among_the_first) or not await facts.is_by_a_newcomer():
        return Line()
    others = (await facts.authors_other_pulls()).pulls
    if any(each.merged for each in others):
        return Line()
    memory.earlier_pulls = sum(each.number < facts.number for each in others)
    numbers = _open_or_just_closed(others, facts.now)
    if len(numbers) < places:
        return Line()
    ahead = await _pulls_ahead(facts, remote, numbers, Position(not has_had_asks, facts.number), places)
    if len(ahead) < places or await facts.has_write_access(facts.author):
        return Line()
    moves_at = min(filter(None, map(place_kept_until, ahead)), default=None)
    return Line(True, [each.number for each in ahead if not each.closed], moves_at)


def _open_or_just_closed(pulls: list[PastPull], now: datetime) -> list[int]:
    """The numbers of the pull requests that may hold a place, oldest first."""
    lately = now - KEPT_AFTER_THE_AUTHORS_CLOSE
    return sorted(each.number for each in pulls if each.is_open or (each.closed_at and each.closed_at > lately))


async def _pulls_ahead(
    facts: Facts, remote: Remote, numbers: list[int], own: Position, places: int
) -> list[ThreadNode]:
    """The pull requests in `numbers` that come before `own` in the line. Reading stops once they fill the places."""
    ahead = []
    for start in range(0, len(numbers), _IN_A_QUERY):
        for other in await remote.other_pulls(numbers[start : start + _IN_A_QUERY]):
            position = position_of(other, facts.config, facts.known.installed_at, facts.now)
            if position and position < own:
                ahead.append(other)
        if len(ahead) >= places:
            break
    return ahead
