"""What Usher last read from GitHub for an installation, kept for times when GitHub cannot be asked."""

import msgspec
from sqlalchemy import Connection, bindparam, select

from bot.store.prepared import Prepared
from bot.store.sql import fetch, insert_new
from bot.store.tables import installations

_BY_ID = Prepared(select(installations).where(installations.c.id == bindparam("id")))


class LastRead(msgspec.Struct):
    app_name: str = ""
    organisation_config: str | None = None


def load(connection: Connection, installation_id: int) -> LastRead:
    found = fetch(connection, LastRead, _BY_ID, id=installation_id)
    return found[0] if found else LastRead()


def save(connection: Connection, installation_id: int, /, **values: str | None) -> None:
    insert_new(connection, installations, {"id": installation_id})
    connection.execute(installations.update().where(installations.c.id == installation_id).values(values))


def erase(connection: Connection, installation_id: int) -> None:
    connection.execute(installations.delete().where(installations.c.id == installation_id))
