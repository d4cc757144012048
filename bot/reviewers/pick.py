"""The second step of choosing: who of a shortlist is asked and told, given who is available and how busy they are."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from bot.ranking.model import Candidate
from bot.records.preferences import WhyNot
from bot.reviewers.load import NEARLY_AS_GOOD, Load, least_loaded_first
from bot.reviewers.reasons import Reason, explain
from bot.reviewers.shortlist import Shortlist

WORTH_A_PING = 0.145  # the chance of reviewing that earns a place after the first
MOST_ALWAYS_TOLD = 30  # with reviewers and subscribers, within the 50 mentions that GitHub notifies
ALWAYS_REASON = "is always told of changes to these paths"
ONLY_ON_GITHUB = ("who has access", "Busy statuses", "teams", "subscriptions outside the config")  # facts that count
_WEAK = 0.5
_MOST_PASSED_OVER = 5


class Choice(NamedTuple):
    shortlist: Shortlist
    reviewers: list[Candidate]
    always: list[str]
    subscribers: list[str]
    passed_over: dict[str, WhyNot]  # those likely enough to have been asked
    why_no_reviewers: str

    @property
    def is_weak(self) -> bool:
        """Whether, between them, the reviewers are expected to give well under one review."""
        return sum(each.probability for each in self.reviewers) < _WEAK

    @property
    def told(self) -> list[str]:
        """Those who are told of the change, without being asked to review it."""
        return [*self.always, *self.subscribers]

    def reason(self, person: str) -> Reason:
        """Why someone is chosen."""
        if Candidate(person, 0.0) in self.reviewers:
            return Reason("is a fallback reviewer here")
        if any(each.person == person for each in self.reviewers):
            return explain(self.shortlist.experience, self.shortlist.proposal, person)
        if person in self.always:
            return Reason(ALWAYS_REASON)
        return Reason("is subscribed to ", self.shortlist.subscribers[person])


def pick(
    shortlist: Shortlist, unavailable: Mapping[str, WhyNot], asked: Collection[str] = (), load: Load | None = None
) -> Choice:
    """Those who were `asked` already count towards the cap. If there are none, someone is always named."""
    taken = {person.lower() for person in asked}
    free = [
        each for each in shortlist.candidates if each.person not in unavailable and each.person.lower() not in taken
    ]
    if free or taken or WhyNot.NOTIFIED in (unavailable.get(each.person) for each in shortlist.candidates):
        reviewers = _likeliest(shortlist, free, len(taken), load)
    else:
        fallback = [name for name in shortlist.fallback if name not in unavailable]
        fallback.sort(key=lambda name: load.open_requests.get(name.lower(), 0) if load else 0)
        reviewers = [Candidate(name, 0.0) for name in fallback[: shortlist.policy.reviewers.max]]
    notified = {each.person.lower() for each in reviewers if shortlist.policy.reviewers.notify != "none"}
    always = to_tell(shortlist.always, unavailable, notified, MOST_ALWAYS_TOLD)
    notified |= {name.lower() for name in always}
    subscribers = to_tell(shortlist.subscribers, unavailable, notified, shortlist.policy.topics.max)
    why_none = shortlist.why_no_reviewers or _why_no_reviewers(shortlist, bool(taken))
    passed_over = _passed_over(shortlist, unavailable, reviewers) if shortlist.policy.reviewers.max else {}
    return Choice(shortlist, reviewers, always, subscribers, passed_over, "" if reviewers else why_none)


def to_tell(names: Iterable[str], unavailable: Mapping[str, WhyNot], notified: Collection[str], most: int) -> list[str]:
    """The first of these who may be told, and whose names in lower case are not among the `notified`."""
    free = (name for name in names if not (name in unavailable and unavailable[name].bars_telling))
    return [name for name in free if name.lower() not in notified][: max(most, 0)]


def _likeliest(shortlist: Shortlist, free: list[Candidate], taken: int, load: Load | None) -> list[Candidate]:
    bar = WORTH_A_PING * (2 if taken else 1)  # adding to people whom a human picked takes a stronger case
    worth_it = max(sum(each.probability >= bar for each in free), 0 if taken else 1)
    if (wanted := min(shortlist.policy.reviewers.max - taken, worth_it, len(free))) <= 0:
        return []
    contenders = [each for each in free if each.probability >= NEARLY_AS_GOOD * free[wanted - 1].probability]
    if load and len(contenders) > wanted:
        free = least_loaded_first(contenders, load, shortlist.recent_reviews)
    return sorted(free[:wanted], key=lambda candidate: -candidate.probability)


def _passed_over(shortlist: Shortlist, unavailable: Mapping[str, WhyNot], chosen: list[Candidate]) -> dict[str, WhyNot]:
    bar = min(WORTH_A_PING, chosen[-1].probability if chosen else 0)
    reasons = {**shortlist.ruled_out, **unavailable}
    likely = [person for person, chance in shortlist.ranked if chance >= bar and person in reasons]
    return {person: reasons[person] for person in likely[:_MOST_PASSED_OVER]}


def _why_no_reviewers(shortlist: Shortlist, has_asked: bool) -> str:
    if not shortlist.policy.reviewers.max:
        return "`reviewers.max` is 0"
    if has_asked:
        return "others have been asked already"
    if not len(shortlist.experience) and not shortlist.ranked:
        return "the history is empty, and no owner file names anyone"
    return "no available reviewer was found"
