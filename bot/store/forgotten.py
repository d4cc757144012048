"""The people whom `usher forget` has erased, and leaving them out of what is stored."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from bot.history.accounts import with_people_renamed
from bot.history.change import Change
from bot.records.memory import Decision, StoredThread, copy_of, request_note
from bot.store.prepared import Prepared
from bot.store.sql import insert_new
from bot.store.tables import forgotten

_ALL = Prepared(select(forgotten))


class Forgotten(NamedTuple):
    logins: set[str]  # in lower case
    ids: set[int]

    def has(self, name: str, account_id: int | None) -> bool:
        return name.lower() in self.logins or account_id in self.ids

    def from_change(self, change: Change) -> Change:
        """The change without these people."""
        names = [name for name in change.people() if self.has(name, change.ids.get(name))] if self.logins else []
        return with_people_renamed(change, dict.fromkeys(names))

    def from_thread(self, thread: StoredThread) -> StoredThread:
        """The thread without these people."""
        if not self.logins:
            return thread
        memory = (thread := copy_of(thread)).memory
        stored = Decision(notes=memory.notes, asks=thread.asks)
        for decision in (stored, *(attempt.decision for attempt in memory.attempts.values())):
            logins = self.logins | {ask.login for ask in decision.asks if ask.person_id in self.ids}
            for note in decision.notes.keys() & map(request_note, logins):
                del decision.notes[note]
            decision.asks = [ask for ask in decision.asks if not self.has(ask.login, ask.person_id)]
        thread.asks = stored.asks
        return thread


def load(connection: Connection) -> Forgotten:
    rows = _ALL.rows(connection, {})
    return Forgotten({row["login"] for row in rows}, {row["person_id"] for row in rows} - {0})


def add(connection: Connection, login: str, ids: set[int]) -> None:
    insert_new(connection, forgotten, [{"login": login, "person_id": person_id} for person_id in ids or {0}])
