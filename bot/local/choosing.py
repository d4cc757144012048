"""Choosing reviewers for a command, with the facts from a checkout and, if there is one, from the database."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from bot.config.policy import Policy
from bot.history.identity import Contact
from bot.local.checkout import read_files
from bot.local.config import LoadSchema, read_policy
from bot.local.learning import Learned
from bot.owners.ownership import Ownership, find_owners, owner_files
from bot.ranking.experience import Experience
from bot.ranking.proposal import Proposal
from bot.records.preferences import WhyNot
from bot.reviewers.pick import ONLY_ON_GITHUB, Choice
from bot.reviewers.shortlist import Owners, shortlist
from bot.reviewers.stored_facts import pick_offline
from bot.terminal import note

_STILL_CURRENT = timedelta(days=7)


def policy_for(learned: Learned, checkout: Path | None, load_schema: LoadSchema) -> Policy:
    return read_policy(checkout, learned.stored.config if learned.stored else [], load_schema)


def choose(
    learned: Learned,
    proposal: Proposal,
    checkout: Path | None,
    policy: Policy,
    why_not: Callable[[str], WhyNot | None] = lambda person: None,
) -> Choice:
    paths, place = policy.paths(proposal.files), policy.reviewers.codeowners
    ownership = find_owners(
        paths.counted, read_files(checkout, owner_files(paths.counted, place)) if checkout else {}, place
    )
    for problem in ownership.problems:
        note(problem)
    proposal = replace(proposal, owners=proposal.owners | _owners_by_address(learned, ownership))
    found = shortlist(learned.experience, proposal, policy, Owners(paths, ownership, learned.known_as))
    return pick_offline(found, learned.history, learned.stored, why_not)


def facts_lacked(learned: Learned, checkout: Path | None) -> list[str]:
    """What would count on a real pull request, and is not known here."""
    of_checkout = [] if checkout else ["owner files"] if learned.stored else ["the config", "owner files"]
    of_database = [] if learned.stored else ["the organisation's config", "opt-outs", "absences", "load"]
    return [*of_checkout, *of_database, *ONLY_ON_GITHUB]


def ranking_time(experience: Experience) -> datetime:
    """The time to rank at: now, or the end of an old history, in which by now everyone would look equally inactive."""
    now, end = datetime.now(UTC), experience.newest
    return end if end and not timedelta() <= now - end <= _STILL_CURRENT else now


def _owners_by_address(learned: Learned, ownership: Ownership) -> dict[str, float]:
    owners: dict[str, float] = {}
    for address, share in ownership.emails.items():
        person = learned.person(Contact("", address))
        if person and learned.experience.last_active(person):
            owners[person] = max(share, owners.get(person, 0))
        else:
            note(f"The owner {address} is nobody in this history, and is left out.")
    return owners
