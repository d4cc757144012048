"""Coming back to a pull request whose blocker can end without any event on that pull request."""

from datetime import timedelta

from bot.dispatch.thread import Thread
from bot.records.blockers import Kind
from bot.review.blockers import Turn

# The pause before the next run grows with the wait, from the first of these to the second.
SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(minutes=10), timedelta(days=1)
GIVE_UP_AFTER = timedelta(days=180)  # without a move
# A ping that someone's daily limit has held back is tried again after this long.
WAIT_FOR_THE_LIMIT = timedelta(hours=6)


def watch_blockers(pull: Thread, turn: Turn) -> None:
    """Arranges another run for when a blocker may have ended, by watching the checks and setting a timer.

    The timer makes up for deliveries that never come: in the Action, or in an App that does not hear of checks.
    """
    if turn.of_kind(Kind.FAILING_CHECKS, Kind.RUNNING_CHECKS):
        pull.watch_head()
    if pull.now >= turn.moved_at + GIVE_UP_AFTER:
        return
    unheard = turn.of_kind(
        Kind.DEPENDENCY, Kind.REQUIRED_LABEL, Kind.CONFLICTS, Kind.FAILING_CHECKS, Kind.RUNNING_CHECKS
    )
    # A pull request in line is woken when an earlier one closes, so its timer can be slow. Frequent runs would let a
    # flood use up GitHub's rate limit.
    if in_line := turn.of_kind(Kind.NEWCOMER):
        pull.wake_at(in_line[0].may_end_at or pull.now + LONGEST_PAUSE)
    elif unheard:
        waited = pull.now - max(each.since for each in unheard)
        pull.wake_at(pull.now + min(max(waited, SHORTEST_PAUSE), LONGEST_PAUSE))


async def must_wait(pull: Thread) -> bool:
    """Whether the pull request cannot be reviewed yet. If so, handlers registered for moves run again once it can."""
    if not pull.is_pull:
        return False
    if (turn := await pull.turn()).not_reviewable:
        watch_blockers(pull, turn)
    return bool(turn.not_reviewable)
