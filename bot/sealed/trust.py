"""Whose seals are believed. Usher may have had other tokens than today's, but a stranger must not pass for one."""

from collections.abc import Iterable

from bot.github.nodes import Account, Comment, Overview
from bot.github.remote import Remote
from bot.github.token import WORKFLOWS_LOGIN
from bot.sealed.seals import Seal, claimed_seal

MOST_LOOKED_UP = 15  # people in one run, so that strangers with made-up seals cannot use up its requests


class Trust:
    """Believes Apps, today's token, people with write access, and those whom Usher is known to have written as."""

    def __init__(self, remote: Remote, overview: Overview | None = None) -> None:
        self._remote = remote
        self._has_seen_homes = False
        self._looked_up: set[int] = set()
        self.accounts: set[Account] = set()  # under which Usher has written
        if overview:
            self.note_overview(overview)

    def note_overview(self, overview: Overview) -> None:
        """Only a maintainer can label an issue, so whoever opened a home for preferences was acting as Usher."""
        self._has_seen_homes = True
        self.accounts |= {home.author for home in (overview.homes.page if overview.homes else ()) if home.author}

    async def examine(self, comments: Iterable[Comment], number: int) -> None:
        """Finds out about everyone who shows a seal here. `seal_of` and `is_unsealed` go by what this has found."""
        for comment in comments:
            who = comment.author
            if not who or who in self.accounts or not claimed_seal(comment, number):
                continue
            if who.type == "Bot" or comment.viewer_did_author or await self._is_maintainer(who):
                self.accounts.add(who)

    async def examine_person(self, who: Account) -> None:
        """Finds out about someone who shows another sign of having been Usher."""
        if await self._is_maintainer(who):
            self.accounts.add(who)

    def is_usher(self, account: Account | None) -> bool:
        if account is None:
            return False
        if account.type == "Bot":
            return account.login == WORKFLOWS_LOGIN or account in self.accounts
        return any(account.id == known.id for known in self.accounts)

    def seal_of(self, comment: Comment, number: int) -> Seal | None:
        seal = claimed_seal(comment, number)
        return seal if seal and seal.comment_id and self.is_usher(comment.author) else None

    def is_unsealed(self, comment: Comment, number: int) -> bool:
        """Whether it may be Usher's, from a run that has not sealed it. Nothing that it says can be believed."""
        return claimed_seal(comment, number) == Seal(number) and self.is_usher(comment.author)

    async def _is_maintainer(self, who: Account) -> bool:
        if who.id in self._looked_up or len(self._looked_up) >= MOST_LOOKED_UP:
            return False
        if self.is_usher(who) or await self._remote.can_write(who.login):
            return True
        if not self._has_seen_homes:
            self.note_overview(await self._remote.overview(asToken=True))
        self._looked_up.add(who.id)
        return self.is_usher(who)
