"""Which pull requests a sweep has to read, judged by GitHub's list of them and by what was last seen of each."""

from datetime import datetime, timedelta
from enum import IntEnum
from typing import NamedTuple

from bot.action.cache import LastSeen
from bot.github.nodes import Listed
from bot.records.memory import StoredThread
from bot.sealed.threads import Found

# A check's result does not show in the list of pull requests, so sweeps keep reading one for this long after a push.
CHECKS_FOLLOWED_FOR = timedelta(days=1)


class Reason(IntEnum):
    """Why a pull request is read. The first two cannot wait, and the others share the time that is left."""

    NEW = 1
    CHANGED = 2
    TIMER = 3
    MAY_HAVE_CHANGED = 4


class Situation(NamedTuple):
    """What holds for all the pull requests of one sweep."""

    now: datetime
    served_since: datetime
    # The App has greeted these pull requests since `served_since`, so they are served even if they were opened before.
    greeted_by_the_app: set[int]
    # An earlier sweep has most likely dealt with whatever changed before this time.
    changes_since: datetime
    may_ping: bool
    absences: dict[int, datetime]  # when each person who is opted out or away said so
    just_closed: set[int]
    # If this is set, a pull request from before `served_since` is read too, provided that it was updated since this
    # time.
    older_ones_count_since: datetime | None


def last_seen_from(state: StoredThread, created_at: datetime, at: datetime, ended_at: datetime) -> LastSeen:
    memory = state.memory
    has_more_to_write = memory.is_unfinished or memory.attempts or memory.requests or memory.reactions
    return LastSeen(
        at=at.replace(microsecond=0),
        ended_at=ended_at,
        alarm=memory.alarm,
        head=memory.seen_head,
        conflicts=bool(memory.conflicting_head),
        is_held=bool(memory.held_since),
        is_unfinished=bool(has_more_to_write or memory.inline_reactions),
        follows_checks_until=(memory.head_moved_at or created_at) + CHECKS_FOLLOWED_FOR if state.head else None,
        waits_for=[ask.person_id for ask in state.asks if ask.state == "waiting" and ask.kind != "passed_over"],
        waits_for_threads=memory.waits_for,
    )


def last_seen_of(pull: Listed, found: Found | None, cached: LastSeen | None) -> LastSeen | None:
    """Returns what was last seen of a pull request, from the cache or from its seal, whichever is newer.

    Only the cache knows of runs that wrote nothing, and only the seal knows of runs that could not save the cache.
    """
    if not found:
        return cached
    comment, sealed_state = found
    if cached and cached.at >= sealed_state.looked_at.replace(microsecond=0):
        return cached
    return last_seen_from(sealed_state.thread, pull.created_at, sealed_state.looked_at, comment.written_at)


def reason_to_read(pull: Listed, seen: LastSeen | None, mergeable: str, situation: Situation) -> Reason | None:
    """Returns why a sweep should read this pull request, or None if it need not.

    `mergeable` is GitHub's word on conflicts, or UNKNOWN if no feature watches them.
    """
    if pull.locked or not (seen or _is_served(pull, situation)):
        return None
    if seen and not _has_changed(pull, seen):
        return _reason_to_read_unchanged(pull, seen, mergeable, situation)
    if pull.updated_at < situation.changes_since:
        return Reason.MAY_HAVE_CHANGED
    is_new = not (seen or pull.closed or pull.is_draft)
    return Reason.NEW if is_new else Reason.CHANGED


def _is_served(pull: Listed, situation: Situation) -> bool:
    """Whether Usher should act on a pull request even if no run has seen it before."""
    if pull.created_at >= situation.served_since or pull.number in situation.greeted_by_the_app:
        return True
    return bool(situation.older_ones_count_since and pull.updated_at >= situation.older_ones_count_since)


def _reason_to_read_unchanged(pull: Listed, seen: LastSeen, mergeable: str, situation: Situation) -> Reason | None:
    """Returns why to read a pull request that shows no update since it was last seen, or None if there is no need."""
    if not situation.may_ping:
        return None
    if pull.closed:
        return Reason.MAY_HAVE_CHANGED if seen.is_unfinished else None
    conflicts_have_changed = mergeable != "UNKNOWN" and seen.conflicts != (mergeable == "CONFLICTING")
    is_set_free = not situation.just_closed.isdisjoint(seen.waits_for_threads)
    if seen.is_held or conflicts_have_changed or is_set_free or waits_for_someone_absent(seen, situation.absences):
        return Reason.CHANGED
    if seen.alarm and seen.alarm <= situation.now:
        return Reason.TIMER
    follows_checks = seen.follows_checks_until and seen.at < seen.follows_checks_until
    return Reason.MAY_HAVE_CHANGED if seen.is_unfinished or follows_checks else None


def waits_for_someone_absent(seen: LastSeen, absences: dict[int, datetime]) -> bool:
    """Whether someone whom the pull request waits for has opted out or gone away since it was last read."""
    return any(person_id in absences and absences[person_id] >= seen.at for person_id in seen.waits_for)


def _has_changed(pull: Listed, seen: LastSeen) -> bool:
    """Whether the pull request has changed since it was last read.

    Its update time is not enough: Usher's own last write moves that too, and so hides what happened during that run.
    """
    times = [each.created_at for each in pull.latest if not each.viewer_did_author]
    times += [each.submitted_at for each in pull.reviews or () if each.submitted_at]
    return pull.updated_at > seen.ended_at or any(at >= seen.at for at in times) or pull.head_ref_oid != seen.head
