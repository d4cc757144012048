"""What has been learned from each repository's changes. It saves learning them again, and can always be rebuilt."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from bot.reviewers.history import History
from bot.reviewers.stored_history import load_history, store_history
from bot.store import changes, repositories
from bot.store.prepared import Prepared
from bot.store.repositories import StoredRepository
from bot.store.sql import upsert
from bot.store.tables import histories

_OF_AN_EPOCH = Prepared(
    select(histories).where(histories.c.repository_id == bindparam("id"), histories.c.epoch >= bindparam("epoch"))
)


class HistoryAt(NamedTuple):
    """A history, with the epoch and the revision of the changes that it was learned from."""

    epoch: int
    revision: int
    history: History


def load(connection: Connection, repository: StoredRepository) -> HistoryAt | None:
    """The stored history, which may lack the latest merges. None if there is none that can still be used."""
    for row in _OF_AN_EPOCH.rows(connection, {"id": repository.id, "epoch": repository.epoch}):
        if history := load_history(row["history"]):
            return HistoryAt(row["epoch"], row["revision"], history)
    return None


def learn(connection: Connection, repository: StoredRepository) -> HistoryAt:
    """Learns from all of the repository's changes, which takes about a second for each 10,000."""
    rows = changes.revised(connection, repository.id, -1, repository.revision)
    return HistoryAt(repository.epoch, repository.revision, History.of_merges(rows))


def save(connection: Connection, repository_id: int, learned: HistoryAt) -> None:
    """Stores a learned history, unless the epoch has changed meanwhile: it may then name someone who was forgotten."""
    repository = repositories.locked(connection, repository_id)
    if repository and repository.epoch == learned.epoch:
        row = learned._asdict() | {"repository_id": repository_id, "history": store_history(learned.history)}
        upsert(connection, histories, ("repository_id",), row)
