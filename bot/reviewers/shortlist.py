"""The first step of choosing: whom the history, the config and the owner files point to."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from bot.config.policy import Paths, Policy
from bot.owners.ownership import Ownership
from bot.owners.topics import topics_of
from bot.ranking.experience import Experience
from bot.ranking.model import Candidate, rank
from bot.ranking.network import Weights
from bot.ranking.proposal import Proposal
from bot.records.preferences import WhyNot
from bot.reviewers.load import recent_reviews

MOST_CANDIDATES, MOST_OF_A_POOL = 20, 60
_LEAST_CHANCE = 0.05  # of someone who has never reviewed
_NEARLY_SURE = 0.99
_THIN_HISTORY = 50  # changes


class Owners(NamedTuple):
    """The people whom the config, owner files and subscriptions name for a change, regardless of history."""

    paths: Paths
    ownership: Ownership = Ownership()
    known_as: Callable[[str], str] = str  # what the history calls the person with a login
    subscribers: Mapping[str, str] | None = None  # each login's topic, if more is known of them than the config says
    volunteers: Collection[str] = ()  # the subscribers who subscribed themselves


@dataclass
class Shortlist:
    """The people who could be asked or told about a change, under the names that the history uses."""

    experience: Experience
    proposal: Proposal
    policy: Policy
    ranked: list[Candidate] = field(default_factory=list)  # everyone, best first
    ruled_out: dict[str, WhyNot] = field(default_factory=dict)
    candidates: list[Candidate] = field(default_factory=list)
    # The pool's members, with their shares of the paths. If there is a pool, every candidate is in it.
    pool: dict[str, float] = field(default_factory=dict)
    fallback: list[str] = field(default_factory=list)
    always: list[str] = field(default_factory=list)
    subscribers: dict[str, str] = field(default_factory=dict)  # best first, each with their topic
    listed_but_inactive: list[str] = field(default_factory=list)  # left out of `fallback` and `subscribers`
    why_no_reviewers: str = ""  # if the config rules out suggestions

    @property
    def names(self) -> list[str]:
        """Everyone whose availability matters. The lists are interleaved, so that a long list crowds out no other."""
        reviewers = [each.person for each in self.candidates]
        rounds = zip_longest(self.always, reviewers, self.fallback, self.subscribers)
        return list(dict.fromkeys(filter(None, chain.from_iterable(rounds))))

    def put_first(self, people: Collection[str]) -> None:
        """Moves any of these people who are candidates to the front, as nearly sure to review."""
        wanted = {person.lower() for person in people}
        first = [Candidate(each.person, _NEARLY_SURE) for each in self.candidates if each.person.lower() in wanted]
        self.candidates = first + [each for each in self.candidates if each.person.lower() not in wanted]

    @cached_property
    def recent_reviews(self) -> Counter[str]:
        return recent_reviews(self.experience, self.proposal.at)


def shortlist(
    experience: Experience, proposal: Proposal, policy: Policy, owners: Owners, weights: Weights | None = None
) -> Shortlist:
    """Ranks the people for a proposal, and sorts them into candidates, fallbacks and people to tell.

    The proposal's files are replaced by the paths that the config does not ignore. Owners from owner files and pools
    are added to the proposal's own.
    """
    paths, ownership, known_as, subscribers, volunteers = owners
    shares = {known_as(login): share for login, share in (ownership.shares | paths.pool).items()}
    proposal = replace(proposal, files=paths.counted, owners=proposal.owners | shares)
    found = Shortlist(experience, proposal, policy, rank(experience, proposal, weights))
    found.pool = {experience.spelling(known_as(login)): share for login, share in paths.pool.items()}
    if cause := _why_nobody(proposal, policy, known_as):
        found.why_no_reviewers = cause
        return found
    barred = {known_as(login).lower(): WhyNot.NEVER for login in policy.reviewers.never}
    barred[(proposal.author or "").lower()] = WhyNot.AUTHOR

    def allowed(logins: Iterable[str]) -> list[str]:
        return [name for name in dict.fromkeys(map(known_as, logins)) if name.lower() not in barred]

    if subscribers is None:
        topics = topics_of(proposal.title, proposal.labels) if policy.topics.teams else []
        subscribers = {login: topic for topic, login in policy.topics.subscriptions() if topic in topics}
    if subscribers:
        places = {each.person.lower(): place for place, each in enumerate(found.ranked)}
        present = _without_inactive(found, allowed(subscribers), keep=allowed(volunteers))
        by_rank = sorted(present, key=lambda name: places.get(name.lower(), len(places)))
        topics_by_name = {known_as(login): topic for login, topic in subscribers.items()}
        found.subscribers = {name: topics_by_name[name] for name in by_rank}
    if not policy.suggests or paths.are_all_ignored:
        found.why_no_reviewers = "the config ignores all of these paths" if policy.suggests else "`reviewers` is off"
        return found
    found.always = allowed(always_told(paths, ownership))
    barred |= {known_as(login).lower(): WhyNot.EMERITUS for login in ownership.emeritus}
    found.fallback = _without_inactive(found, allowed(policy.reviewers.fallback))
    _add_candidates(found, barred)
    return found


def always_told(paths: Paths, ownership: Ownership) -> list[str]:
    """The logins that the config or an OWNERS file wants told of every change to these paths."""
    return [*paths.always_told, *sorted(ownership.required)]


def _why_nobody(proposal: Proposal, policy: Policy, known_as: Callable[[str], str]) -> str:
    if not policy.may_ping:
        return "the config has an error"
    author = (proposal.author or "").lower()
    login = next((each for each in policy.ignore.authors if known_as(each).lower() == author), "")
    is_ignored = policy.ignore.covers(login, proposal.title, proposal.labels, "")
    return "the config ignores this change" if is_ignored else ""


def _without_inactive(found: Shortlist, listed: list[str], keep: Collection[str] = ()) -> list[str]:
    """The `listed` people without the inactive ones, who are noted in `found`.

    A history without reviews cannot show who is inactive, so then everyone stays.
    """
    if not (listed and found.experience.has_reviews):
        return listed
    activity = zip(listed, found.experience.activity(listed, found.policy.reviewers.inactive_days), strict=True)
    inactive = [name for name, (is_active, is_known, _) in activity if is_known and not is_active and name not in keep]
    found.listed_but_inactive += inactive
    return [name for name in listed if name not in inactive]


def _add_candidates(found: Shortlist, barred: Mapping[str, WhyNot]) -> None:
    """Fills in `found.candidates`, leaving out the barred, the inactive, and long shots who have never reviewed.

    An owner whom the history has never seen stays if the history is too thin to judge by. A pool's member whom it has
    never seen always stays.
    """
    experience, days = found.experience, found.policy.reviewers.inactive_days
    has_reviews = experience.has_reviews
    is_thin = len(experience) < _THIN_HISTORY or not has_reviews
    owners = {owner.lower() for owner, share in found.proposal.owners.items() if share}
    activity = experience.activity([each.person for each in found.ranked], days)
    for candidate, (is_active, is_known, has_reviewed) in zip(found.ranked, activity, strict=True):
        person, probability = candidate
        if found.pool and person not in found.pool:
            continue
        is_owner = (name := person.lower()) in owners
        if name in barred:
            found.ruled_out[person] = barred[name]
        elif not (is_active or ((is_thin or found.pool) and is_owner and not is_known)):
            found.ruled_out[person] = WhyNot.INACTIVE
        elif probability >= _LEAST_CHANCE or is_owner or not has_reviews or has_reviewed:
            found.candidates.append(candidate)
            if len(found.candidates) == (MOST_OF_A_POOL if found.pool else MOST_CANDIDATES):
                break
