"""The one function that ranks reviewers: by the trained network, and then by owner files."""

from typing import NamedTuple

from bot.history.machines import is_machine
from bot.ranking.experience import Experience
from bot.ranking.network import Weights, calibration_terms, chances, forward, packaged_weights
from bot.ranking.proposal import Proposal
from bot.ranking.signals import gather

# These are the chances that a sole owner reviews just because they are the owner. They are set, not trained.
_OWNER_OF_KNOWN_PATHS, _OWNER_OF_NEW_PATHS = 0.15, 0.6
_ENOUGH_REVIEWS = 3  # reviews of the paths at which an owner's chance is half way between those two


class Candidate(NamedTuple):
    person: str
    probability: float  # that they will be among the reviewers


def rank(experience: Experience, proposal: Proposal, weights: Weights | None = None) -> list[Candidate]:
    """The candidates, best first. The author and machines are never among them."""
    people, path_reviews = score(experience, proposal, weights)
    if proposal.owners:
        people = _with_owners(people, experience, proposal, path_reviews)
    return list(map(Candidate._make, sorted(people.items(), key=lambda pair: -pair[1])))


def score(experience: Experience, proposal: Proposal, weights: Weights | None) -> tuple[dict[str, float], float]:
    """Each candidate's chance by the history alone, and roughly how many recent reviews these paths have had."""
    if not (evidence := gather(experience, proposal)):
        return {}, 0
    weights = weights or packaged_weights()
    terms = calibration_terms(forward(weights, evidence.signals)[0], evidence.usual_reviewers)
    names = map(experience.names.__getitem__, evidence.people.tolist())
    return dict(zip(names, chances(terms, weights["calibration"])[:, 0].tolist(), strict=True)), evidence.path_reviews


def _with_owners(
    people: dict[str, float], experience: Experience, proposal: Proposal, path_reviews: float
) -> dict[str, float]:
    """Adds the owners to the people's chances.

    The fewer reviews these paths have had, the more an owner file counts, and the less general activity does.
    """
    author = (proposal.author or "").lower()
    spellings = {owner.lower(): experience.spelling(owner) for owner in proposal.owners}
    shares = {
        spellings[owner.lower()]: min(share, 1)
        for owner, share in proposal.owners.items()
        if share > 0 and owner.lower() not in (author, "") and not is_machine(owner)
    }
    novelty = _ENOUGH_REVIEWS / (_ENOUGH_REVIEWS + path_reviews)
    weight = _OWNER_OF_KNOWN_PATHS + (_OWNER_OF_NEW_PATHS - _OWNER_OF_KNOWN_PATHS) * novelty
    left = 1 - _OWNER_OF_NEW_PATHS * novelty * max(shares.values(), default=0)
    people = {person: chance * left for person, chance in people.items()}
    crowd = max(sum(shares.values()), 1) ** 0.7
    return people | {owner: _either(people.get(owner, 0), weight * share / crowd) for owner, share in shares.items()}


def _either(chance: float, other: float) -> float:
    return 1 - (1 - chance) * (1 - other)
