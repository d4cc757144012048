"""The part of a queue that waits for one person, by name or as a member of a team."""

from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple

from bot.github.nodes import Account
from bot.records.queue import Entry
from bot.review.blockers import A_TEAM
from bot.terminal import count_of

MOST_TEAMS = 50


class OwnQueue(NamedTuple):
    entries: list[Entry]
    unsure: int  # how many others wait for a team whose members could not be read

    def why_empty(self, name: str) -> str:
        return f"Nothing is waiting for {name}{' by name' if self.unsure else ''}."

    @property
    def caveat(self) -> str:
        pulls = count_of(self.unsure, "pull request")
        return f"Left out: {pulls} with a team whose members could not be read." if self.unsure else ""


async def waiting_for(
    login: str, entries: Iterable[Entry], members_of: Callable[[str], Awaitable[list[Account] | None]]
) -> OwnQueue:
    """The entries that wait for this login, by name or through a team. `login` can be a team too, as org/name."""
    login, entries = login.lower().removeprefix("@"), list(entries)
    teams = set() if "/" in login else {name.lower() for entry in entries for name in entry.people if "/" in name}
    names, unread = {login}, set() if "/" in login else {A_TEAM.login, *teams}
    for team in sorted(teams)[:MOST_TEAMS]:
        if (members := await members_of(team)) is not None:
            unread.remove(team)
            names |= {team} if any(who.login.lower() == login for who in members) else set()
    own, unsure = [], 0
    for entry in entries:
        # Nobody is asked to review their own pull request, even if their team is.
        holders = {name.lower() for name in entry.people if name.lower() == login or entry.author.lower() != login}
        if holders & names:
            own.append(entry)
        elif holders & unread:
            unsure += 1
    return OwnQueue(own, unsure)
