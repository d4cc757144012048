"""What the database knows that bears on choosing reviewers, for when GitHub is not asked."""

from datetime import datetime

from sqlalchemy import Connection

from bot.config.loading import Source
from bot.reviewers.stored_facts import StoredFacts
from bot.store import preferences, repositories, threads
from bot.store.repositories import StoredRepository


def stored_facts(connection: Connection, repository: StoredRepository, now: datetime) -> StoredFacts:
    account_id = repository.account_id
    if not account_id:
        # The repository was imported before being installed. Another of the owner's repositories may give the account.
        owner = f"{repository.full_name.partition('/')[0].lower()}/"
        every = repositories.every(connection)
        account_id = max(each.account_id for each in every if each.full_name.lower().startswith(owner))
    return StoredFacts(
        [Source(*each) for each in repository.good_config.items()],
        preferences.unavailable(connection, account_id, now),
        threads.workload(connection, repository.id, now),
        repository.installed_at,
    )
