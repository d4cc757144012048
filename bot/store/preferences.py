"""What people have said about being asked. It belongs to the account, so it outlives any installation."""

from datetime import datetime

import msgspec
from sqlalchemy import Connection

from bot.store.sql import fetch, run

OPTED_OUT = "opted_out"  # 1 or 0
AWAY_UNTIL = "away_until"  # a time
LIMIT = "limit"  # open requests, or NO_LIMIT
NO_LIMIT = -1


class Preference(msgspec.Struct, kw_only=True):
    person_id: int
    login: str
    name: str
    value: float
    said_at: datetime

    def rules_out_pings(self, now: datetime) -> bool:
        return self.value > {OPTED_OUT: 0, AWAY_UNTIL: now.timestamp()}.get(self.name, self.value)


def subscription(repository_id: int, topic: str) -> str:
    """The name of the preference that is 1 for a subscriber, and 0 for someone who unsubscribed."""
    return f"topic:{repository_id}:{topic}"


def save(connection: Connection, account_id: int, preference: Preference) -> None:
    """The last word counts, in whatever order the deliveries came."""
    sql = """INSERT INTO preferences (account_id, person_id, name, login, value, said_at)
             VALUES (:account, :person_id, :name, :login, :value, :said_at)
             ON CONFLICT (account_id, person_id, name) DO UPDATE SET login = excluded.login, value = excluded.value,
                 said_at = excluded.said_at
             WHERE preferences.said_at <= excluded.said_at"""
    run(connection, sql, account=account_id, **msgspec.structs.asdict(preference))


def of_people(connection: Connection, account_id: int, person_ids: list[int]) -> list[Preference]:
    sql = "SELECT * FROM preferences WHERE account_id = :account AND person_id IN :people"
    return fetch(connection, Preference, sql, account=account_id, people=person_ids)


def named(connection: Connection, account_id: int, names: list[str]) -> list[Preference]:
    sql = "SELECT * FROM preferences WHERE account_id = :account AND name IN :names ORDER BY said_at"
    return fetch(connection, Preference, sql, account=account_id, names=names)
