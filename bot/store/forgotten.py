"""The people whom `usher forget` has erased, and leaving them out of what is stored."""

import re
from typing import Any, NamedTuple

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
        stored = Decision(notes=memory.notes, states=memory.states, asks=thread.asks, requests=memory.requests)
        logins = self.logins | {ask.login.lower() for ask in thread.asks if ask.person_id in self.ids}
        for decision in (stored, *(attempt.decision for attempt in memory.attempts.values())):
            self._erase_from(
                decision, logins | {ask.login.lower() for ask in decision.asks if ask.person_id in self.ids}
            )
        for attempt in memory.attempts.values():
            attempt.requests = [login for login in attempt.requests if login.lower() not in logins]
        thread.asks, memory.notes = stored.asks, stored.notes
        memory.states, memory.requests = stored.states, stored.requests
        return thread

    def _erase_from(self, decision: Decision, logins: set[str]) -> None:
        requested = set(map(request_note, logins))
        decision.notes = self._without_ids({key: note for key, note in decision.notes.items() if key not in requested})
        decision.states = self._without_ids(decision.states)
        decision.requests = [login for login in decision.requests if login.lower() not in logins]
        decision.asks = [ask for ask in decision.asks if not self.has(ask.login, ask.person_id)]
        for ask in decision.asks:
            if ask.kind == "passed" and logins & set(re.findall(r"[\w-]+", ask.reason.lower())):
                ask.reason = "handed it over"

    def _without_ids(self, value: Any) -> Any:
        """The value without the keys and list items that contain a forgotten account's id.

        Features keep what they know of a person under that id, which may be part of a longer key.
        """
        if isinstance(value, dict):
            return {key: self._without_ids(each) for key, each in value.items() if not self._names_an_id(key)}
        if isinstance(value, list):
            return [self._without_ids(each) for each in value if not self._names_an_id(each)]
        return value

    def _names_an_id(self, value: object) -> bool:
        return isinstance(value, (str, int)) and any(int(each) in self.ids for each in re.findall(r"\d+", f"{value}"))


def load(connection: Connection) -> Forgotten:
    rows = _ALL.rows(connection, {})
    return Forgotten({row["login"] for row in rows}, {row["person_id"] for row in rows} - {0})


def add(connection: Connection, login: str, ids: set[int]) -> None:
    insert_new(connection, forgotten, [{"login": login, "person_id": person_id} for person_id in ids or {0}])
