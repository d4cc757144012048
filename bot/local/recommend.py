"""The step that `suggest` and `cc` share: from a proposed change to the people to ask, with reasons."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from bot.config.policy import FALLBACK_REASON
from bot.history.identity import Contact
from bot.local.checkout import read_files
from bot.local.config import Policy
from bot.local.sources import Learned
from bot.owners.ownership import Ownership, find_owners, owner_files
from bot.ranking.experience import Experience
from bot.ranking.model import Candidate, rank
from bot.ranking.proposal import Proposal
from bot.reviewers.choice import choose, eligible
from bot.reviewers.reasons import explain
from bot.terminal import note

_STILL_CURRENT = timedelta(days=7)


class Recommendation(NamedTuple):
    candidate: Candidate
    reason: str


def recommend(
    learned: Learned,
    proposal: Proposal,
    checkout: Path | None,
    policy: Policy,
    may_ask: Callable[[str], bool] = lambda person: True,
) -> list[Recommendation]:
    """The checkout's owner files add to any owners that the proposal already has."""
    experience, settings = learned.experience, policy.reviewers
    paths = policy.ignore.counted(proposal.files)
    if proposal.files and not paths:
        return []
    texts = read_files(checkout, owner_files(paths, settings.codeowners)) if checkout else {}
    ownership = find_owners(paths, texts, settings.codeowners)
    for problem in ownership.problems:
        note(problem)
    proposal = replace(proposal, files=paths, owners=proposal.owners | _owners_in_history(learned, ownership))
    barred = {(learned.person(Contact(login)) or login).lower() for login in (*ownership.emeritus, *settings.never)}
    barred |= {(proposal.author or "").lower(), *learned.unwilling}

    def available(candidates: list[Candidate]) -> list[Candidate]:
        return [each for each in candidates if each.person.lower() not in barred and may_ask(each.person)]

    if ranked := available(eligible(experience, proposal, rank(experience, proposal), settings.inactive_days)):
        chosen = choose(ranked, limit=settings.max)
        return [Recommendation(each, explain(experience, proposal, each.person).render()) for each in chosen]
    fallback = available([Candidate(login, 0.0) for login in settings.fallback])
    return [Recommendation(each, FALLBACK_REASON) for each in fallback[: settings.max]]


def ranking_time(experience: Experience) -> datetime:
    """Now; or for an old history its end, since by now everyone in it would have faded alike."""
    now, end = datetime.now(UTC), experience.newest
    return end if end and not timedelta() <= now - end <= _STILL_CURRENT else now


def _owners_in_history(learned: Learned, ownership: Ownership) -> dict[str, float]:
    owners = {learned.person(Contact(login)): share for login, share in ownership.shares.items()}
    for address, share in ownership.emails.items():
        person = learned.person(Contact("", address))
        if person and learned.experience.last_active(person):
            owners[person] = max(share, owners.get(person, 0))
        else:
            note(f"The owner {address} is nobody in this history, and is left out.")
    return {person: share for person, share in owners.items() if person}
