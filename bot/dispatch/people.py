"""Who may be pinged. Every name that Usher mentions or requests has passed through `available`."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from bot.config.policy import Reviewers
from bot.dispatch.facts import Facts
from bot.github.nodes import Account, Profile
from bot.store import preferences, quotas, threads
from bot.store.preferences import LIMIT, NO_LIMIT, Preference
from bot.store.quotas import Quota

REPEAT_REVIEWS = 2  # this many make a tie to a public repository
MOST_LOOKED_UP = 60


class People:
    def __init__(self, facts: Facts, cleared: set[int]) -> None:
        self._cleared = cleared
        self._facts = facts
        self._services = facts.services
        self._repository = facts.repository

    async def collaborators(self) -> dict[str, Account]:
        """By login in lower case."""
        return (await self._roster())[0]

    async def is_collaborator(self, person: Account) -> bool:
        return person.id in (await self._roster())[1]

    async def with_a_tie(self, names: Iterable[str]) -> set[str]:
        return set(await self._tied(list(names), {}, (), for_request=False))

    async def can_write(self, person: Account) -> bool:
        """Never cached, and never judged by the association that a payload claims."""
        return await self._facts.remote.can_write(person.login)

    async def members_of(self, team: str) -> list[Account]:
        key = (self._repository.installation_id, "team", team)
        return await self._services.caches.recent(key, lambda: self._facts.remote.team_members(team))

    async def subscriptions(self, topics: Iterable[str]) -> list[tuple[str, Preference]]:
        """What people have said of each topic, oldest first, with collaborators under their current logins."""
        names = {preferences.subscription(self._repository.id, topic): topic for topic in topics}
        found = await self._services.database.read(preferences.named, self._repository.account_id, list(names))
        by_id = (await self._roster())[1] if found else {}
        for said in found:
            said.login = by_id[said.person_id].login if said.person_id in by_id else said.login
        return [(names[said.name], said) for said in found]

    async def workload(self, since: datetime) -> tuple[Mapping[int, int], Mapping[int, int]]:
        return await self._services.database.read(threads.workload, self._repository.id, since)

    async def available(
        self,
        names: Iterable[str],
        *,
        ids: Mapping[str, int] | None = None,
        willing: Collection[int] = (),
        for_request: bool = False,
        new_work: bool = True,
        even_the_author: bool = False,
    ) -> dict[str, Account]:
        """The accounts behind those of these names who may be pinged here, in order, each once.

        `ids` gives accounts that are already known, by name in lower case. The `willing` need no tie to a public
        repository. GitHub takes a request only for a collaborator. Personal limits hold back only `new_work`.
        """
        facts = self._facts
        never = facts.settings(Reviewers).never
        left_out = facts.node.withdrawn
        if not even_the_author:
            left_out.add(facts.author.id)
        tied = await self._tied([name for name in names if name.lower() not in never], ids or {}, willing, for_request)
        wanted = [(name, account) for name, account in tied.items() if account.id not in left_out][:MOST_LOOKED_UP]
        unwilling = await self._unwilling([account.id for _, account in wanted], new_work)
        profiles = await self._profiles([account for _, account in wanted if account.id not in unwilling])
        found: dict[int, tuple[str, Account]] = {}
        for name, known in wanted:
            if (profile := profiles.get(known.id)) and not self._is_busy(profile):
                account = Account(id=profile.id, login=profile.login)
                if account.login.lower() not in never and account.is_person:
                    found.setdefault(account.id, (name, account))
        self._cleared.update(found)
        return dict(found.values())

    async def within_quota(self, people: Iterable[Account], quota: Quota, subject: str) -> list[Account]:
        """Those who have a use left, which is now counted. The subject tells one use on this thread from another."""
        account_id, now = self._repository.account_id, self._facts.now
        subject = f"{self._repository.id}:{self._facts.number}:{subject}"
        write = self._services.database.write
        return [person for person in people if await write(quotas.use, quota, account_id, person.id, subject, now)]

    async def _roster(self) -> tuple[dict[str, Account], dict[int, Account]]:
        async def fetch() -> tuple[dict[str, Account], dict[int, Account]]:
            people = [account for account in await self._facts.collaborators() if account.is_person]
            return {person.login.lower(): person for person in people}, {person.id: person for person in people}

        return await self._services.caches.recent((self._repository.id, "collaborators"), fetch)

    async def _tied(
        self, names: list[str], ids: Mapping[str, int], willing: Collection[int], for_request: bool
    ) -> dict[str, Account]:
        """A name that is neither a collaborator's nor known by id is never looked up: it may be a stranger's."""
        if not names:
            return {}
        by_login, by_id = await self._roster()
        history = await self._facts.history()
        outsiders_can_review = not (self._facts.project.is_private or for_request)
        tied = {}
        for name in names:
            login = name.lower()
            account_id = ids.get(login) or (by_login[login].id if login in by_login else history.ids.get(login, 0))
            if account_id in by_id:
                tied[name] = by_id[account_id]
            elif outsiders_can_review and (account_id in willing or history.reviews[account_id] >= REPEAT_REVIEWS):
                tied[name] = Account(id=account_id, login=name)
        return tied

    async def _unwilling(self, person_ids: list[int], new_work: bool) -> set[int]:
        """Read afresh each time: another process may just have stored an opt-out."""
        database, account_id, now = self._services.database, self._repository.account_id, self._facts.now
        unwilling = set()
        for said in await database.read(preferences.of_people, account_id, person_ids) if person_ids else ():
            is_limited = new_work and said.name == LIMIT and said.value != NO_LIMIT
            if said.rules_out_pings(now) or (
                is_limited and await database.read(threads.open_requests, account_id, said.person_id, now) >= said.value
            ):
                unwilling.add(said.person_id)
        return unwilling

    async def _profiles(self, accounts: list[Account]) -> dict[int, Profile | None]:
        cache, remote, installation_id = self._services.caches.profiles, self._facts.remote, self._facts.installation.id
        known = {each.id: cache[key] for each in accounts if (key := (installation_id, each.id)) in cache}
        if missing := [account for account in accounts if account.id not in known]:
            for account, profile in zip(missing, await remote.profiles([a.login for a in missing]), strict=True):
                if not profile or profile.id != account.id:  # renamed or deleted; the login may be someone else's now
                    login = await remote.login_of(account.id)
                    profile = (await remote.profiles([login]))[0] if login else None
                known[account.id] = cache[installation_id, account.id] = profile
        return known

    def _is_busy(self, profile: Profile) -> bool:
        status = profile.status
        if not status or not status.indicates_limited_availability:
            return False
        return not status.expires_at or status.expires_at > self._facts.now
