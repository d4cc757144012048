"""What the database knows that bears on choosing reviewers, for when GitHub is not asked."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from bot.config.loading import Source
from bot.records.asks import Workload
from bot.records.preferences import WhyNot
from bot.store import preferences, repositories, threads
from bot.store.repositories import StoredRepository


class StoredFacts(NamedTuple):
    config: list[Source]  # as last read
    unavailable: dict[int, tuple[str, WhyNot]]
    workload: list[Workload]
    installed_at: datetime | None

    def unavailable_among(self, names: Iterable[str], history_names: Mapping[int, str]) -> dict[str, WhyNot]:
        """Those of these names who are unavailable, under their login or under the history's name for their account."""
        by_name = {
            name.lower(): why
            for account, (login, why) in self.unavailable.items()
            for name in (login, history_names.get(account, login))
        }
        return {name: by_name[name.lower()] for name in names if name.lower() in by_name}


def stored_facts(connection: Connection, repository: StoredRepository, now: datetime) -> StoredFacts:
    account_id = repository.account_id
    if not account_id:  # imported ahead of its installation, but its owner may be known
        owner = f"{repository.full_name.partition('/')[0].lower()}/"
        every = repositories.every(connection)
        account_id = max(each.account_id for each in every if each.full_name.lower().startswith(owner))
    return StoredFacts(
        [Source(*each) for each in repository.good_config.items()],
        preferences.unavailable(connection, account_id, now),
        threads.workload(connection, repository.id, now),
        repository.installed_at,
    )
