"""Owners who have gone quiet, and who reviews their paths now. For `usher check-config`."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from bot.config.policy import Policy
from bot.history.accounts import is_login
from bot.owners.ownership import governing_rules
from bot.owners.rules import Rule, TooMuchWork
from bot.ranking.experience import Experience
from bot.ranking.proposal import Proposal
from bot.reviewers.shortlist import Owners, shortlist

_SAMPLE = 50
_STEPS = 5_000_000  # a whole repository gets more than one change does
_REPLACEMENTS = 2


class StaleOwner(NamedTuple):
    file: str
    line: int
    login: str
    last_active: datetime | None  # None: unknown to the history, perhaps renamed or a stranger
    replacements: list[str]

    def __str__(self) -> str:
        state = f"was last active on {self.last_active:%Y-%m-%d}" if self.last_active else "is not in the history"
        advice = f"; consider {' or '.join(self.replacements)}" if self.replacements else ""
        return f"{self.file}, line {self.line}: {self.login} {state}{advice}"


def stale_owners(
    files: Mapping[str, str],
    paths: list[str],
    experience: Experience,
    policy: Policy,
) -> list[StaleOwner]:
    """The inactive owners. `paths` are all the tracked ones, and `files` holds all their owner files."""
    codeowners, inactive_days = policy.reviewers.codeowners, policy.reviewers.inactive_days
    if experience.newest is None:
        return []
    governed: dict[Rule, list[str]] = defaultdict(list)
    for _, chains in governing_rules(paths, files, codeowners, [], _STEPS):
        with suppress(TooMuchWork):  # `find_owners` has fewer steps, so it has said so already
            for path, chain in chains:
                for rule in (rule for rules in chain for rule in rules):
                    governed[rule].append(path)
    retired = {person for rule in governed for person in rule.emeritus}
    stale = []
    for rule, owned in governed.items():
        logins = [owner for owner in dict.fromkeys(rule.owners) if is_login(owner) and owner not in rule.emeritus]
        if idle := [login for login in logins if not experience.is_active(login, inactive_days)]:
            proposal = Proposal(at=experience.newest, files=owned[:: 1 + len(owned) // _SAMPLE])
            owners = Owners(policy.paths(proposal.files))
            active = shortlist(experience, proposal, policy._replace(suggests=True), owners).candidates
            others = [each.person for each in active if each.person.lower() not in {*logins, *retired}][:_REPLACEMENTS]
            stale += [StaleOwner(rule.file, rule.line, login, experience.last_active(login), others) for login in idle]
    return sorted(stale, key=lambda owner: (owner.file, owner.line))
