"""The people whom `usher forget` has erased, and leaving them out of what is stored."""

from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from bot.history.accounts import with_people_renamed
from bot.history.change import Change
from bot.records.memory import Decision, decode_memory, request_note
from bot.store.sql import run, run_many
from bot.store.threads import StoredThread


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
        memory = decode_memory(thread.memory)
        stored = Decision(notes=memory.notes, asks=thread.asks)
        for decision in (stored, *(attempt.decision for attempt in memory.attempts.values())):
            logins = self.logins | {ask.login for ask in decision.asks if ask.person_id in self.ids}
            for note in decision.notes.keys() & map(request_note, logins):
                del decision.notes[note]
            decision.asks = [ask for ask in decision.asks if not self.has(ask.login, ask.person_id)]
        return replace(thread, memory=msgspec.json.encode(memory), asks=stored.asks)


def load(connection: Connection) -> Forgotten:
    rows = run(connection, "SELECT login, person_id FROM forgotten").all()
    return Forgotten({login for login, _ in rows}, {person_id for _, person_id in rows})


def add(connection: Connection, login: str, ids: set[int]) -> None:
    sql = "INSERT INTO forgotten (login, person_id) VALUES (:login, :id) ON CONFLICT DO NOTHING"
    run_many(connection, sql, [{"login": login, "id": person_id} for person_id in ids or {0}])
