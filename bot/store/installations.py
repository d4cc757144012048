"""What Usher last read from GitHub for an installation, kept for when it cannot read it."""

import msgspec
from sqlalchemy import Connection

from bot.store.sql import fetch, run


class LastRead(msgspec.Struct):
    app_name: str = ""
    organisation_config: str | None = None


def load(connection: Connection, installation_id: int) -> LastRead:
    found = fetch(connection, LastRead, "SELECT * FROM installations WHERE id = :id", id=installation_id)
    return found[0] if found else LastRead()


def save(connection: Connection, installation_id: int, /, **values: str | None) -> None:
    run(connection, "INSERT INTO installations (id) VALUES (:id) ON CONFLICT DO NOTHING", id=installation_id)
    assignments = ", ".join(f"{column} = :{column}" for column in values)
    run(connection, f"UPDATE installations SET {assignments} WHERE id = :id", id=installation_id, **values)


def erase(connection: Connection, installation_id: int) -> None:
    run(connection, "DELETE FROM installations WHERE id = :id", id=installation_id)
