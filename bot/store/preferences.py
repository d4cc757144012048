"""What people have said about being asked. It belongs to the account, so it outlives any installation."""

from datetime import datetime

import msgspec
from sqlalchemy import Connection

from bot.store.sql import advisory_lock, fetch, run

OPTED_OUT = "opted_out"  # 1 or 0
AWAY_UNTIL = "away_until"  # a time
LIMIT = "limit"  # open requests, or NO_LIMIT
NO_LIMIT = -1
EVERY_TOPIC = ""
MOST_TOPICS = 200  # that one person has subscribed to or left, in one account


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


def save_all(connection: Connection, account_id: int, said: list[Preference]) -> bool:
    """Saves what one command of one person sets, or returns False if that would make too many topics."""
    whose = {"account": account_id, "person": said[0].person_id}
    advisory_lock(connection, said[0].person_id)
    topics = {each.name for each in said if each.name.startswith("topic:")}
    if len(topics) == 1 and said[0].name.split(":", 2)[2] == EVERY_TOPIC:  # which overrules, and so makes room
        sql = """DELETE FROM preferences
                 WHERE account_id = :account AND person_id = :person AND name LIKE :start AND said_at <= :at"""
        run(connection, sql, start=f"{said[0].name}%", at=said[0].said_at, **whose)
    elif topics:
        sql = "SELECT name FROM preferences WHERE account_id = :account AND person_id = :person AND name LIKE 'topic:%'"
        known = set(run(connection, sql, **whose).scalars())
        if not topics <= known and len(topics | known) > MOST_TOPICS:
            return False
    for each in said:
        save(connection, account_id, each)
    return True


def erase_subscriptions(connection: Connection, repository_id: int) -> None:
    run(connection, "DELETE FROM preferences WHERE name LIKE :start", start=f"{subscription(repository_id, '')}%")


def of_people(connection: Connection, account_id: int, person_ids: list[int]) -> list[Preference]:
    sql = "SELECT * FROM preferences WHERE account_id = :account AND person_id IN :people"
    return fetch(connection, Preference, sql, account=account_id, people=person_ids)


def named(connection: Connection, account_id: int, names: list[str]) -> list[Preference]:
    sql = "SELECT * FROM preferences WHERE account_id = :account AND name IN :names ORDER BY said_at"
    return fetch(connection, Preference, sql, account=account_id, names=names)
