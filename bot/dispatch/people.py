"""Who may be pinged. Every name that Usher mentions or requests has passed through `check`."""

import math
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

from bot.dispatch.facts import Facts
from bot.dispatch.repository import Context
from bot.github.nodes import Account, Profile
from bot.records.asks import REVIEW_KINDS
from bot.records.limits import Quota
from bot.records.preferences import AWAY_UNTIL, OPTED_OUT, Preference, WhyNot, free_since, subscription
from bot.review.approvals import writers_among
from bot.review.state import ReviewState, account_of
from bot.reviewers.history import REPEAT_REVIEWS
from bot.reviewers.load import Load, load_of
from bot.text.remarks import reviewers_remark

MOST_LOOKED_UP = 100
NEWCOMERS_SHARE = 0.5  # of the daily limit
# This share applies instead when a maintainer has asked for the ping on a newcomer's pull request.
SHARE_FOR_A_MAINTAINER = 1.0
_A_DAY = timedelta(days=1)


class Availability(NamedTuple):
    """The result of `People.check`, by the names that were asked about. Someone at their limit is in both fields."""

    accounts: dict[str, Account]
    unavailable: dict[str, WhyNot]


class People:
    """Answers questions about people for one thread: their access, their preferences and their limits on pings."""

    def __init__(self, context: Context, facts: Facts, declined: Mapping[int, WhyNot], cleared: set[int]) -> None:
        self._context = context
        self._facts = facts
        self._declined = declined
        # Everyone found free to ping is added to this set, so that the writer can check them again before it writes.
        self._cleared = cleared

    @property
    def can_be_pinged(self) -> bool:
        """Whether Usher may ping anyone at all.

        It may not while the config or some preferences cannot be read, since either may rule someone out.
        """
        return self._facts.config.may_ping and not self._facts.known.unread_preferences

    async def is_anyone_unavailable(self, person_ids: Collection[int]) -> bool:
        """Whether any of these people has opted out, is away or is at their limit. This asks GitHub nothing."""
        return bool(await self._context.storage.unavailable(person_ids))

    async def came_back_after(self, people: list[Account], at: datetime) -> list[Account]:
        """The people in this list whose opt-out or absence ended after `at`. A return alone is no reason for a ping."""
        said = await self._context.storage.preferences([OPTED_OUT, AWAY_UNTIL]) if people else []
        back = {each.person_id for each in said if free_since(each) > at.timestamp()}
        return [person for person in people if person.id in back]

    async def collaborators(self) -> dict[str, Account]:
        """The collaborators that GitHub lists, by login in lower case."""
        return (await self._facts.collaborators()).by_login

    async def is_collaborator(self, person: Account) -> bool:
        """Whether this person is a collaborator on the repository, with or without write access."""
        return await self._facts.is_collaborator(person)

    async def can_write(self, person: Account) -> bool:
        """Whether this person has write access now. It always asks GitHub, and trusts no cache and no payload."""
        return await self._context.remote.can_write(person.login)

    async def writers(self, review: ReviewState) -> set[int]:
        """The ids of the collaborators with write access, including any in this review whom GitHub's list leaves out.

        If the list does not show who can write, a collaborator is taken to be a writer unless their review shows
        otherwise. GitHub is then asked only where the answer matters: about someone who has approved in a comment or
        could let a waiting pull request through, and about the author under `reviewers.require_labels`.
        """
        facts, listed = self._facts, await self._facts.collaborators()
        if listed.writers is not None:
            return set(listed.writers)
        speakers = {each.who: None for each in facts.node.remarks if each.who != facts.author and each.who.is_person}
        others = [*review.takers, *review.requested, *map(account_of, review.waiting), *speakers]
        collaborators = {
            *listed.by_id,
            *[who.id for who in others if who.is_person and await self.is_collaborator(who)],
        }
        writers = writers_among(facts.node, listed, collaborators)
        may_wait = bool(speakers) and (facts.config.policy.reviewers.require_labels or await facts.is_by_a_newcomer())
        for who, _, text, kind in facts.node.remarks:
            is_unsure = who in speakers and who.id in writers and who not in review.reviewers
            matters = is_unsure and (may_wait or reviewers_remark(text, kind).meaning.approves)
            if matters and not await facts.has_write_access(who):
                writers.remove(who.id)
        if facts.config.policy.reviewers.require_labels:
            writers.discard(facts.author.id)
            writers |= {facts.author.id} if await facts.has_write_access(facts.author) else set()
        return writers

    async def insiders(self, people: Iterable[Account]) -> set[int]:
        """The ids of the insiders among these people. An insider is a collaborator or a repeated past reviewer."""
        ids = {person.login.lower(): person.id for person in people if person.is_person}
        return {account.id for account in (await self.insiders_by_name(ids, ids)).values()}

    async def involved(self, review: ReviewState) -> set[str]:
        """The logins and teams, in lower case, that were asked for a review here, or have taken or given one."""
        logins = [who.login for who in (*review.requested, *review.reviewers, *review.takers) if not who.is_machine]
        logins += [ask.login for ask in review.asks if ask.kind in REVIEW_KINDS]
        return {login.lower() for login in logins} | set(await self._facts.named_in_cc_lines())

    async def subscriptions(self, topics: Iterable[str]) -> list[tuple[str, Preference]]:
        """Who has subscribed to or unsubscribed from these topics, as pairs of topic and preference, oldest first.

        A collaborator appears under their current login.
        """
        names = {subscription(self._facts.known.id, topic): topic for topic in topics}
        found = await self._context.storage.preferences(list(names))
        by_id = (await self._facts.collaborators()).by_id if found else {}
        for said in found:
            said.login = by_id[said.person_id].login if said.person_id in by_id else said.login
        return [(names[said.name], said) for said in found]

    async def load(self, names: Mapping[int, str]) -> Load:
        """How often each person has been asked lately, and how many asks still wait for them.

        `names` gives what the history calls each account id.
        """
        return load_of(await self._context.storage.workload(self._facts.now), names)

    async def within_quota(
        self, people: Iterable[Account], quota: Quota, subject: str, asked_at: datetime | None = None
    ) -> list[Account]:
        """Counts one use of the quota for each of these people who has a use left, and returns those people.

        `subject` names the use, and counts only once on this thread. `asked_at` is the time of the comment that asks
        for the use, if there is one.
        """
        storage, number = self._context.storage, self._facts.number
        return [person for person in people if await storage.use_quota([quota], person.id, number, subject, asked_at)]

    async def count_pings(
        self, people: Iterable[Account], subject: str, *further_limits: Quota, newcomers_share: float = NEWCOMERS_SHARE
    ) -> list[Account]:
        """Counts a ping for each of these people who is within their daily limit, and returns those people.

        `subject` names the ping, and counts only once on this thread. Threads that newcomers have opened get only a
        share of the limit, so that a flood leaves room for everyone else.
        """
        if not (people := list(people)):
            return []
        most, storage = self._facts.config.policy.reviewers.daily_limit, self._context.storage
        limits = [Quota("pings", most, _A_DAY), *further_limits]
        if await self._facts.is_by_a_newcomer():
            limits.append(Quota("pings for newcomers", math.ceil(most * newcomers_share), _A_DAY))
        return [who for who in people if await storage.use_quota(limits, who.id, self._facts.number, subject, None)]

    async def available(self, names: Iterable[str], *, new_work: bool = True, **options: Any) -> dict[str, Account]:
        """The accounts of the named people who may be pinged, by name. `options` are passed to `check`.

        Someone at their own limit of open requests is left out only if the ping is for `new_work`.
        """
        if not self.can_be_pinged:
            return {}
        accounts, unavailable = await self.check(names, **options)
        return {name: account for name, account in accounts.items() if not (new_work and name in unavailable)}

    async def reachable(self, people: Iterable[Account]) -> list[Account]:
        """The people whom Usher may address, out of these who are in the thread already. The author can be one."""
        ids = {person.login.lower(): person.id for person in people}
        found = await self.available(
            ids, ids=ids, willing=[self._facts.author.id], new_work=False, even_the_author=True
        )
        return list(found.values())

    async def why_not(self, people: list[Account]) -> dict[Account, WhyNot]:
        """Maps each of these people who cannot be asked for a review to the reason."""
        ids = {who.login.lower(): who.id for who in people}
        unavailable = (await self.check(ids, ids=ids, to_ping=False)).unavailable if ids else {}
        return {who: unavailable[who.login.lower()] for who in people if who.login.lower() in unavailable}

    async def check(
        self,
        names: Iterable[str],
        *,
        ids: Mapping[str, int] = {},
        willing: Collection[int] = (),
        for_request: bool = False,
        even_the_author: bool = False,
        to_ping: bool = True,
    ) -> Availability:
        """Finds the account behind each name, or why it may not be pinged here. No account is returned twice.

        `ids` gives account ids that are already known, by name in lower case. In a public repository, the ids in
        `willing` need not be insiders. `for_request` accepts only collaborators, since GitHub takes a review request
        for nobody else. The author is refused unless `even_the_author` is set. With `to_ping`, the accounts that are
        found are checked again just before each write.
        """
        never = self._facts.config.policy.reviewers.never
        why_not = {name: WhyNot.NEVER if name.lower() in never else WhyNot.NOT_AN_INSIDER for name in names}
        allowed = [name for name in why_not if name.lower() not in never]
        insiders = await self.insiders_by_name(allowed, ids, willing, for_request)
        insiders = dict(islice(insiders.items(), MOST_LOOKED_UP))
        obstacles = await self._known_obstacles(insiders.values(), even_the_author)
        accounts = await self._pingable_accounts(insiders, obstacles, why_not)
        if to_ping:
            self._cleared.update(accounts)
        return Availability(dict(accounts.values()), why_not)

    async def _known_obstacles(self, people: Collection[Account], even_the_author: bool) -> dict[int, WhyNot]:
        """The reasons not to ask someone that need no request to GitHub, by account id."""
        by_id = await self._context.storage.unavailable([account.id for account in people]) if people else {}
        by_id |= self._declined
        if not even_the_author:
            by_id[self._facts.author.id] = WhyNot.AUTHOR
        return by_id

    async def _pingable_accounts(
        self, insiders: dict[str, Account], obstacles: dict[int, WhyNot], why_not: dict[str, WhyNot]
    ) -> dict[int, tuple[str, Account]]:
        """The name and current account of each insider who may be pinged, by account id.

        It updates `why_not` for these insiders: a name gets its real reason, or is removed if there is none.
        """
        never = self._facts.config.policy.reviewers.never
        barred = {account_id for account_id, why in obstacles.items() if why.bars_telling}
        profiles = await self._profiles([account for account in insiders.values() if account.id not in barred])
        accounts: dict[int, tuple[str, Account]] = {}
        for name, known in insiders.items():
            profile = profiles.get(known.id)
            account = Account(id=known.id, login=profile.login) if profile else Account()
            if known.id in barred:
                why_not[name] = obstacles[known.id]
            elif account.login.lower() in never:
                why_not[name] = WhyNot.NEVER
            elif profile and self._is_busy(profile):
                why_not[name] = WhyNot.BUSY
            elif account.is_person and known.id not in accounts:
                accounts[known.id] = name, account
                del why_not[name]
                if known.id in obstacles:
                    why_not[name] = obstacles[known.id]
        return accounts

    async def insiders_by_name(
        self,
        names: Collection[str],
        ids: Mapping[str, int] = {},
        willing: Collection[int] = (),
        for_request: bool = False,
    ) -> dict[str, Account]:
        """The accounts of the insiders among these names, by name. The arguments are those of `check`.

        An insider is a collaborator or, in a public repository, a repeated past reviewer. Any other name is left out,
        since it may be a stranger's.
        """
        if not names:
            return {}
        by_login, by_id, history = (
            await self.collaborators(),
            (await self._facts.collaborators()).by_id,
            await self._facts.history(),
        )
        outsiders_can_review = not (self._facts.project.is_private or for_request)
        insiders = {}
        for name in names:
            login = name.lower()
            account_id = ids.get(login) or (by_login[login].id if login in by_login else history.ids.get(login, 0))
            if account_id in by_id:
                insiders[name] = by_id[account_id]
            elif outsiders_can_review and (account_id in willing or history.reviews[account_id] >= REPEAT_REVIEWS):
                insiders[name] = Account(id=account_id, login=name)
            elif (found := await self._facts.unlisted_collaborator(name)) and account_id in (0, found.id):
                insiders[name] = found
        return insiders

    async def _profiles(self, accounts: list[Account]) -> dict[int, Profile | None]:
        cache, remote, scope = self._context.caches.profiles, self._context.remote, self._context.credentials.id
        known = {each.id: cache[key] for each in accounts if (key := (scope, each.id)) in cache}
        if missing := [account for account in accounts if account.id not in known]:
            for account, profile in zip(missing, await remote.profiles([a.login for a in missing]), strict=True):
                # If the account was renamed or deleted, its old login may be someone else's now.
                if not profile or profile.id != account.id:
                    login = await remote.login_of(account.id)
                    profile = (await remote.profiles([login]))[0] if login else None
                known[account.id] = cache[scope, account.id] = profile
        return known

    def _is_busy(self, profile: Profile) -> bool:
        status = profile.status
        if not status or not status.indicates_limited_availability:
            return False
        return not status.expires_at or status.expires_at > self._facts.now
