"""Owners who have gone quiet, and who reviews their paths now. For `usher check-config`."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import NamedTuple

from bot.config.policy import Policy
from bot.history.accounts import is_login
from bot.local.learning import Learned
from bot.owners.ownership import governing_rules
from bot.owners.rules import Rule, TooMuchWork
from bot.ranking.experience import Experience
from bot.ranking.proposal import Proposal
from bot.reviewers.shortlist import Owners, shortlist

_SAMPLE = 50
# Matching owner rules to a whole repository is allowed more steps than matching them to one change.
_STEPS = 5_000_000
_REPLACEMENTS = 2


class StaleOwner(NamedTuple):
    file: str
    line: int
    login: str
    last_active: datetime | None  # None: unknown to the history, perhaps renamed or a stranger
    replacements: list[str]
    # False if the history could hide the owner's work: it lacks reviews, or may know the owner by another name.
    is_certain: bool

    def __str__(self) -> str:
        state = f"was last active on {self.last_active:%Y-%m-%d}" if self.last_active else "is not in the history"
        advice = f"; consider {' or '.join(self.replacements)}" if self.replacements else ""
        return f"{self.file}, line {self.line}: {self.login} {state}{advice}"


def stale_owners(
    files: Mapping[str, str],
    paths: list[str],
    learned: Learned,
    policy: Policy,
) -> list[StaleOwner]:
    """The inactive owners. `paths` are all the tracked paths, and `files` holds the text of all their owner files."""
    inactive_days = policy.reviewers.inactive_days
    if (experience := learned.experience).newest is None:
        return []
    governed = _paths_by_rule(paths, files, policy)
    retired = {person for rule in governed for person in rule.emeritus}
    active = [name for name in experience.names if experience.is_active(name, inactive_days)]

    @cache
    def is_certain(login: str) -> bool:
        has_an_active_lookalike = learned.lookalikes_of(login).keys() & set(active)
        return experience.has_reviews and not learned.may_hide(login) and not has_an_active_lookalike

    stale = []
    for rule, owned in governed.items():
        known_as = _names_in_history(rule, learned)
        idle = [login for login, name in known_as.items() if not experience.is_active(name, inactive_days)]
        others = []
        if any(map(is_certain, idle)):
            proposal = Proposal(at=experience.newest, files=owned[:: 1 + len(owned) // _SAMPLE])
            taken = {*map(str.lower, known_as.values()), *retired}
            others = _replacements(experience, proposal, policy, taken)
        for login in idle:
            last_active = experience.last_active(known_as[login])
            stale.append(StaleOwner(rule.file, rule.line, login, last_active, others, is_certain(login)))
    return sorted(stale, key=lambda owner: (owner.file, owner.line))


def _paths_by_rule(paths: list[str], files: Mapping[str, str], policy: Policy) -> dict[Rule, list[str]]:
    governed: dict[Rule, list[str]] = defaultdict(list)
    for _, chains in governing_rules(paths, files, policy.reviewers.codeowners, [], _STEPS):
        # `find_owners` is allowed fewer steps, so it has already reported this problem.
        with suppress(TooMuchWork):
            for path, chain in chains:
                for rule in (rule for rules in chain for rule in rules):
                    governed[rule].append(path)
    return governed


def _names_in_history(rule: Rule, learned: Learned) -> dict[str, str]:
    """What the history calls each of a rule's owners, by login. Teams and emeritus owners are left out."""
    return {each: learned.known_as(each) for each in rule.owners if is_login(each) and each not in rule.emeritus}


def _replacements(experience: Experience, proposal: Proposal, policy: Policy, taken: set[str]) -> list[str]:
    """The best reviewers for the proposal's files, apart from the lower-case names in `taken`."""
    owners = Owners(policy.paths(proposal.files))
    candidates = shortlist(experience, proposal, policy._replace(suggests=True), owners).candidates
    return [each.person for each in candidates if each.person.lower() not in taken][:_REPLACEMENTS]
