"""The second step of choosing: who of a shortlist is asked and when, and who is told, by availability and load."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from bot.ranking.model import Candidate
from bot.records.preferences import WhyNot
from bot.reviewers.load import Load, discounts
from bot.reviewers.reasons import Reason, explain
from bot.reviewers.shortlist import Shortlist
from bot.reviewers.timing import Times, due_times, shortest_wait

# A chance of LIKELY is enough to be asked, and a chance below LONG_SHOT is not. In between, a person needs at least
# half of the summed chances of everyone who is below LIKELY.
LIKELY, LONG_SHOT = 0.1, 0.04
# When all reviewers are asked at once, each one after the first needs this chance.
WORTH_A_PING = 0.145
# This leaves room for reviewers and subscribers within the 50 mentions that GitHub notifies.
MOST_ALWAYS_TOLD = 30
ALWAYS_REASON = "is always told of changes to these paths"
# These facts affect the choice, but only GitHub knows them.
ONLY_ON_GITHUB = ("who has access", "Busy statuses", "teams", "subscriptions outside the config")
_WEAK = 0.5
_MOST_PASSED_OVER = 5


class Asked(NamedTuple):
    """What has happened on a pull request so far."""

    waiting: Collection[str] = ()  # the people who hold a place
    times: Times | None = None  # None if nobody has been asked, not even a team
    needs_replacement: bool = False  # someone has dropped out since the last ask
    has_team: bool = False  # a requested team counts towards `min`, but holds no place
    has_guessed: bool = False  # a long shot has been asked already, or none is wanted
    spent: int = 0  # places used up by people whom Usher asked, and who answered or stayed silent
    # True if the review is under way and only missing approvals are sought. `min` then no longer applies.
    is_for_approvals: bool = False


class Planned(NamedTuple):
    person: str
    probability: float
    due: datetime


class Choice(NamedTuple):
    shortlist: Shortlist
    plan: list[Planned]  # whom to ask and when, if nobody answers
    always: list[str]
    subscribers: list[str]
    passed_over: dict[str, WhyNot]  # people who would have been asked, and why they were not
    why_no_reviewers: str

    @property
    def reviewers(self) -> list[Planned]:
        """Those who are asked now."""
        return [each for each in self.plan if each.due <= self.shortlist.proposal.at]

    @property
    def later(self) -> list[Planned]:
        return self.plan[len(self.reviewers) :]

    @property
    def is_weak(self) -> bool:
        """Whether even the likeliest people, available or not, are expected to give well under one review."""
        chances = [each.probability for each in self.shortlist.ranked[:3]]
        return sum(chances[:1]) + sum(chance for chance in chances[1:] if chance >= WORTH_A_PING) < _WEAK

    @property
    def told(self) -> list[str]:
        """Those who are told of the change, without being asked to review it."""
        return [*self.always, *self.subscribers]

    def hours_until(self, planned: Planned) -> float:
        return round((planned.due - self.shortlist.proposal.at).total_seconds() / 3600, 2)

    def reason(self, person: str) -> Reason:
        """Why someone is asked."""
        found = self.shortlist
        if all(each.person != person for each in found.candidates):
            return Reason("is a fallback reviewer here")
        if person in found.pool and not found.experience.review_count(person):
            return Reason("is in the pool of reviewers for these paths")
        return explain(found.experience, found.proposal, person)

    def reason_told(self, person: str) -> Reason:
        if person in self.always:
            return Reason(ALWAYS_REASON)
        return Reason("is subscribed to ", self.shortlist.subscribers[person])


_NOBODY = Asked()


def pick(
    shortlist: Shortlist, unavailable: Mapping[str, WhyNot], asked: Asked = _NOBODY, load: Load | None = None
) -> Choice:
    """Plans whom to ask and when, and whom to tell.

    People whose answer is awaited count towards `reviewers.max`. If nobody has been asked, someone is named at once.
    """
    taken = {person.lower() for person in asked.waiting}

    free, fallback = shortlist.candidates, [Candidate(name, 0.0) for name in shortlist.fallback]
    if unavailable or taken:
        free, fallback = (
            [each for each in group if each.person not in unavailable and each.person.lower() not in taken]
            for group in (free, fallback)
        )
    if load:
        fallback.sort(key=lambda each: load.open_requests.get(each.person.lower(), 0))
    plan_for = _one_by_one if shortlist.policy.reviewers.patience_hours or asked.is_for_approvals else _at_once
    choice = Choice(shortlist, plan_for(shortlist, free, fallback, asked, load), [], [], {}, "")
    notified = {each.person.lower() for each in choice.reviewers if shortlist.policy.reviewers.notify != "none"}
    always = to_tell(shortlist.always, unavailable, notified, MOST_ALWAYS_TOLD)
    notified |= {name.lower() for name in always}
    subscribers = to_tell(shortlist.subscribers, unavailable, notified, shortlist.policy.topics.max)
    return choice._replace(
        plan=choice.reviewers + [each for each in choice.later if each.person not in (*always, *subscribers)],
        always=always,
        subscribers=subscribers,
        passed_over=_passed_over(shortlist, unavailable, choice.reviewers) if shortlist.policy.reviewers.max else {},
        why_no_reviewers="" if choice.reviewers else shortlist.why_no_reviewers or _why_no_reviewers(shortlist, asked),
    )


def to_tell(names: Iterable[str], unavailable: Mapping[str, WhyNot], notified: Collection[str], most: int) -> list[str]:
    """The first `most` names that may be told and are not yet `notified`, which holds names in lower case."""
    free = (name for name in names if not (name in unavailable and unavailable[name].bars_telling))
    return [name for name in free if name.lower() not in notified][: max(most, 0)]


def _one_by_one(
    shortlist: Shortlist, free: list[Candidate], fallback: list[Candidate], asked: Asked, load: Load | None
) -> list[Planned]:
    settings, now, waiting = shortlist.policy.reviewers, shortlist.proposal.at, len(asked.waiting)
    at_once = settings.min
    if asked.times:
        unfilled = 0 if asked.is_for_approvals else settings.min - waiting - asked.has_team
        at_once = max(unfilled, int(asked.needs_replacement))
    least = 1 if asked.is_for_approvals else settings.min
    # These places must be filled, even if only by a long shot.
    needed = max(least - waiting, 0) if not asked.has_guessed else 0
    likely = _without_long_shots(shortlist, free, needed)
    standings = _standings(shortlist, likely, load)
    standings |= {each: LIKELY for each in fallback if all(each.person != other.person for other in likely)}
    order = list(standings)[: max(settings.max - waiting - asked.spent, 0)]
    taken = {person.lower() for person in asked.waiting}
    times = due_times(
        [standings[each] for each in order],
        at_once,
        [each.probability for each in shortlist.ranked if each.person.lower() in taken] if taken else [],
        asked.times or Times(now, now, now),
        shortest_wait(settings.patience_hours, shortlist.experience.usual_hours_to_review),
        len(shortlist.proposal.files),
        may_pair=not (asked.is_for_approvals or shortlist.pool),
    )
    return [Planned(*each, due) for each, due in zip(order, times, strict=True)]


def _at_once(
    shortlist: Shortlist, free: list[Candidate], fallback: list[Candidate], asked: Asked, load: Load | None
) -> list[Planned]:
    least, waiting = shortlist.policy.reviewers.min, len(asked.waiting)
    room = max(
        min(max(shortlist.policy.most_at_once, least), shortlist.policy.reviewers.max - asked.spent) - waiting, 0
    )
    # It takes a stronger case to add to reviewers whom a person has picked.
    bar = WORTH_A_PING * (2 if waiting else 1)
    wanted = max(sum(each.probability >= bar for each in free), least - waiting, asked.needs_replacement)
    likely = _without_long_shots(shortlist, free, 0 if asked.has_guessed else wanted)
    chosen = list(_standings(shortlist, likely, load))[:wanted] if free or waiting else fallback
    return [Planned(*each, shortlist.proposal.at) for each in sorted(chosen[:room], key=lambda each: -each.probability)]


def _without_long_shots(shortlist: Shortlist, free: list[Candidate], needed: int) -> list[Candidate]:
    """Drops the unlikely candidates. The first `needed` stay in any case, and so do owners and a pool's members."""
    listed = {owner.lower() for owner, share in shortlist.proposal.owners.items() if share}

    unlikely = sum(each.probability for each in shortlist.ranked if each.probability < LIKELY)
    least = min(LIKELY, max(LONG_SHOT, unlikely / 2))
    return free[:needed] + [
        each for each in free[needed:] if each.probability >= least or each.person.lower() in listed
    ]


def _standings(shortlist: Shortlist, candidates: list[Candidate], load: Load | None) -> dict[Candidate, float]:
    """Each candidate's chance, discounted for load, in the order in which they are asked."""
    if shortlist.pool:
        return _in_rotation(shortlist, candidates, load or Load({}))
    standings = {each: each.probability for each in candidates}
    if load and len(candidates) > 1:
        factors = discounts([each.person for each in candidates], load, shortlist.recent_reviews)
        standings = {each: standings[each] * factor for each, factor in zip(candidates, factors, strict=True)}
    return dict(sorted(standings.items(), key=lambda pair: -pair[1]))


def _in_rotation(shortlist: Shortlist, members: list[Candidate], load: Load) -> dict[Candidate, float]:
    """Orders a pool's members so that whoever was asked least lately, and longest ago, comes first.

    Members who cover few of the paths come last. Every member is given the chance of the likeliest.
    """

    def place(member: Candidate) -> tuple[float, ...]:
        name = member.person.lower()
        has_a_small_part = shortlist.pool[member.person] < max(shortlist.pool.values()) / 2
        return has_a_small_part, *load.latest_asks.get(name, (0, 0)), load.pings.get(name, 0), -member.probability

    return dict.fromkeys(sorted(members, key=place), max((each.probability for each in members), default=0))


def _passed_over(shortlist: Shortlist, unavailable: Mapping[str, WhyNot], chosen: list[Planned]) -> dict[str, WhyNot]:
    bar = min(WORTH_A_PING, chosen[-1].probability if chosen else 0)
    reasons = {**unavailable, **shortlist.ruled_out}
    likely = [person for person, chance in shortlist.ranked if person in reasons and chance >= bar] if reasons else []
    listed = [name for name in shortlist.listed_but_inactive if name not in shortlist.always]
    passed_over = {person: reasons[person] for person in likely} | dict.fromkeys(listed, WhyNot.INACTIVE)
    return dict(islice(passed_over.items(), _MOST_PASSED_OVER))


def _why_no_reviewers(shortlist: Shortlist, asked: Asked) -> str:
    if not shortlist.policy.reviewers.max:
        return "`reviewers.max` is 0"
    if asked.spent >= shortlist.policy.reviewers.max:
        return f"`reviewers.max` is {shortlist.policy.reviewers.max}"
    if asked.waiting or (asked.times and not (asked.needs_replacement or asked.is_for_approvals)):
        return "others have been asked already"
    if not len(shortlist.experience) and not shortlist.ranked:
        return "the history is empty, and no owner file names anyone"
    return "no available reviewer was found"
