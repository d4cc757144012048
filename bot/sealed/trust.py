"""Whose seals are trusted. Usher may have written under other accounts before, but no stranger may pass for Usher."""

from collections.abc import Iterable

from bot.github.nodes import Account, Comment, Overview
from bot.github.remote import Remote
from bot.github.token import WORKFLOWS_LOGIN
from bot.sealed.seals import Seal, claimed_seal

# A run looks up at most this many people, so that strangers with made-up seals cannot use up its requests.
MOST_LOOKED_UP = 15


class Trust:
    """Believes Apps, today's token, people with write access, and those whom Usher is known to have written as."""

    def __init__(self, remote: Remote, overview: Overview | None = None) -> None:
        self._remote = remote
        self._has_seen_overview = False
        self._looked_up: set[int] = set()
        self.accounts: set[Account] = set()  # under which Usher has written
        if overview:
            self.note_overview(overview)

    def note_overview(self, overview: Overview) -> None:
        """Trusts whoever opened a preferences issue as Usher, since only a maintainer can give an issue its label."""
        self._has_seen_overview = True
        self.accounts |= {issue.author for issue in (overview.homes.page if overview.homes else ()) if issue.author}

    async def examine(self, comments: Iterable[Comment], number: int) -> None:
        """Decides whether to trust each author of a seal here. Call this before `seal_of` and `is_unsealed`."""
        for comment in comments:
            who = comment.author
            if not who or who in self.accounts or not claimed_seal(comment, number):
                continue
            if who.type == "Bot" or comment.viewer_did_author or await self._is_maintainer(who):
                self.accounts.add(who)

    async def examine_person(self, who: Account) -> None:
        """Decides whether to trust a person who shows no seal, but another sign that Usher has used their token."""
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
        """Whether the comment may be Usher's, from a run that has not sealed it. Its text cannot be trusted."""
        return claimed_seal(comment, number) == Seal(number) and self.is_usher(comment.author)

    async def _is_maintainer(self, who: Account) -> bool:
        if who.id in self._looked_up or len(self._looked_up) >= MOST_LOOKED_UP:
            return False
        if self.is_usher(who) or await self._remote.can_write(who.login):
            return True
        if not self._has_seen_overview:
            self.note_overview(await self._remote.overview(asToken=True))
        self._looked_up.add(who.id)
        return self.is_usher(who)
