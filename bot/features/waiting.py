"""Coming back to a pull request when a blocker may have gone that no event on it tells of."""

from datetime import timedelta

from bot.dispatch.thread import Thread
from bot.records.blockers import Kind
from bot.review.blockers import Turn

# The pause before the next look grows with the wait, from the first of these to the second.
SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(minutes=10), timedelta(days=1)
GIVE_UP_AFTER = timedelta(days=180)  # without a move
WAIT_FOR_THE_LIMIT = timedelta(hours=6)  # before a ping is tried again that someone's daily limit has held back


def watch_blockers(pull: Thread, turn: Turn) -> None:
    """The timer is for where deliveries are lacking: in the Action, or in an App that does not hear of checks."""
    if turn.of_kind(Kind.FAILING_CHECKS, Kind.RUNNING_CHECKS):
        pull.watch_head()
    if pull.now >= turn.moved_at + GIVE_UP_AFTER:
        return
    unheard = turn.of_kind(
        Kind.DEPENDENCY, Kind.REQUIRED_LABEL, Kind.CONFLICTS, Kind.FAILING_CHECKS, Kind.RUNNING_CHECKS
    )
    # The close of an earlier pull request brings it back. Looking often would let a flood use up GitHub's requests.
    if in_line := turn.of_kind(Kind.NEWCOMER):
        pull.wake_at(in_line[0].may_end_at or pull.now + LONGEST_PAUSE)
    elif unheard:
        waited = pull.now - max(each.since for each in unheard)
        pull.wake_at(pull.now + min(max(waited, SHORTEST_PAUSE), LONGEST_PAUSE))


async def must_wait(pull: Thread) -> bool:
    """Whether it cannot be reviewed yet. If so, a handler that is registered for moves runs again once it can."""
    if not pull.is_pull:
        return False
    if (turn := await pull.turn()).not_reviewable:
        watch_blockers(pull, turn)
    return bool(turn.not_reviewable)
