"""A sweep: finding the pull requests that changed unreported or have fallen due, and learning the latest merges."""

import random
from collections.abc import Iterable
from datetime import datetime, timedelta

from bot.action.cache import Cache, LastSeen
from bot.action.catching_up import CatchUp
from bot.action.due import Reason, Situation, last_seen_of, reason_to_read
from bot.action.remote import TokenRemote
from bot.action.storage import ActionStorage
from bot.github.nodes import Listed
from bot.github.remote import TIME_TO_FIND_CONFLICTS
from bot.jobs.unread import OVERLAP
from bot.records.preferences import absence
from bot.sealed.threads import is_the_apps
from bot.sealed.trust import Trust

# How far back to search for changes, if the cache does not say when the last sweep was.
LOOK_BACK = timedelta(days=3)
# A sweep reads at most this many of the less urgent pull requests, to stay within the token's budget.
MOST_THAT_CAN_WAIT = 60
_CONFLICTS_IN_A_QUERY = 100
# A run that an event has started waits for the sweep. So history is read in short stretches, while nothing happens.
A_STRETCH, ALL_STRETCHES = timedelta(seconds=30), timedelta(minutes=8)


async def find_due(
    remote: TokenRemote, storage: ActionStorage, cache: Cache, *, may_ping: bool, follows_every_pull: bool
) -> dict[int, Reason]:
    """The pull requests to read, in the order in which to read them."""
    now = remote.client.clock.now()
    catch_up = storage.catch_up
    known = storage.known
    since = cache.swept_at - OVERLAP if cache.swept_at else catch_up.previous_search_at - LOOK_BACK
    closed = await remote.pulls("CLOSED", "MERGED", since=max(since, known.installed_at))
    pulls = [*await storage.open_pulls(), *closed]
    _forget_all_but(pulls, cache)
    last_seen = await last_seen_of_each(pulls, catch_up, cache)
    welcomed = _welcomed_by_the_app(pulls, catch_up.trust)
    if catch_up.sharing.is_app_there(known.installed_at, now):
        pulls = [pull for pull in pulls if pull.number not in welcomed]
    by_the_app = {number for number, at in welcomed.items() if at >= known.remembers_since}
    situation = Situation(
        now=now,
        served_since=known.remembers_since,
        greeted_by_the_app=by_the_app,
        changes_since=since,
        may_ping=may_ping,
        absences=absences(storage, now),
        just_closed={pull.number for pull in closed},
        older_ones_count_since=known.installed_at if follows_every_pull else None,
    )
    due = _reasons_to_read(pulls, last_seen, {}, situation)
    # GitHub works out conflicts only when asked. Asking about all at once saves a wait for each pull request.
    seen_and_open = [pull.number for pull in pulls if last_seen[pull.number] and not pull.closed]
    if follows_every_pull:
        due = _reasons_to_read(pulls, last_seen, await _mergeable(remote, seen_and_open), situation)
    else:
        await _mergeable(remote, [number for number in seen_and_open if number in due])
    return _in_order(due, now)


async def last_seen_of_each(pulls: list[Listed], catch_up: CatchUp, cache: Cache) -> dict[int, LastSeen | None]:
    """Returns what was last seen of each pull request, by number."""
    return {
        pull.number: last_seen_of(pull, await catch_up.found_on(pull), cache.last_seen.get(pull.number))
        for pull in pulls
    }


def _forget_all_but(pulls: list[Listed], cache: Cache) -> None:
    """Drops from the cache what was last seen of any other pull request."""
    cache.last_seen = {pull.number: cache.last_seen[pull.number] for pull in pulls if pull.number in cache.last_seen}


def _welcomed_by_the_app(pulls: list[Listed], trust: Trust) -> dict[int, datetime]:
    """Returns the time of the App's welcome on each pull request that has one, by number."""
    return {
        pull.number: comment.created_at
        for pull in pulls
        for comment in pull.comments
        if is_the_apps(comment, pull.number, trust)
    }


def _reasons_to_read(
    pulls: list[Listed], last_seen: dict[int, LastSeen | None], mergeable: dict[int, str], situation: Situation
) -> dict[int, Reason]:
    reasons = {}
    for pull in pulls:
        if reason := reason_to_read(pull, last_seen[pull.number], mergeable.get(pull.number, "UNKNOWN"), situation):
            reasons[pull.number] = reason
    return reasons


def absences(storage: ActionStorage, now: datetime) -> dict[int, datetime]:
    """When each person who is opted out or away said so."""
    return {each.person_id: each.said_at for each in storage.catch_up.kept.all if absence(each, now)}


async def _mergeable(remote: TokenRemote, numbers: list[int]) -> dict[int, str]:
    async def ask(numbers: list[int]) -> dict[int, str]:
        found: dict[int, str] = {}
        for start in range(0, len(numbers), _CONFLICTS_IN_A_QUERY):
            batch = numbers[start : start + _CONFLICTS_IN_A_QUERY]
            found |= zip(batch, await remote.mergeable(batch), strict=True)
        return found

    answers = await ask(numbers)
    if unknown := [number for number, answer in answers.items() if answer == "UNKNOWN"]:
        await remote.client.sleep(TIME_TO_FIND_CONFLICTS.total_seconds())
        answers |= await ask(unknown)
    return answers


def _in_order(due: dict[int, Reason], now: datetime) -> dict[int, Reason]:
    """Sorts the pull requests by urgency.

    If too many can wait, those are shuffled, so that each is read sooner or later even if the cache is always lost.
    """
    numbers = sorted(due)
    can_wait = [number for number in numbers if due[number] > Reason.CHANGED]
    if len(can_wait) > MOST_THAT_CAN_WAIT:
        random.Random(now.timestamp()).shuffle(can_wait)
    cannot_wait = [number for number in numbers if due[number] <= Reason.CHANGED]
    return {number: due[number] for number in sorted([*cannot_wait, *can_wait], key=due.__getitem__)}


async def learn(remote: TokenRemote, storage: ActionStorage, started_at: datetime) -> None:
    """Reads merges until there are no more, the time is up, or someone may be waiting for a run."""
    clock = remote.client.clock
    merges = storage.merges
    await storage.read_merges(A_STRETCH)
    while merges.is_behind and clock.now() < started_at + ALL_STRETCHES and not remote.is_low_on_requests:
        overview = await remote.overview(withActivity=True)
        lists = filter(None, (overview.active_pulls, overview.active_issues))
        if _has_news((thread for each in lists for thread in each.page), started_at):
            break
        read_before = merges.kept.progress.read
        await storage.read_merges(A_STRETCH)
        # Nothing was read, so GitHub is failing or has asked for a pause.
        if merges.kept.progress.read == read_before:
            break
    # Learn from the merges now, so that no pull request has to wait for that later.
    merges.history()


def _has_news(threads: Iterable[Listed], since: datetime) -> bool:
    return any(
        thread.created_at > since
        or any(each.created_at > since and not each.viewer_did_author for each in thread.latest)
        for thread in threads
    )
