"""The tables as the latest migration leaves them. Keys and indexes are the migrations' business."""

from datetime import UTC, datetime
from typing import Any

import msgspec
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, MetaData, Table, TypeDecorator
from sqlalchemy import Text as RawText

metadata = MetaData()


class Time(TypeDecorator[datetime]):
    """A datetime, stored as seconds since 1970."""

    impl, cache_ok = Double, True

    def process_bind_param(self, value: datetime | None, dialect: object) -> float | None:
        return value.timestamp() if value else None

    def process_result_value(self, value: float | None, dialect: object) -> datetime | None:
        return None if value is None else datetime.fromtimestamp(value, UTC)


class Text(TypeDecorator[str]):
    """Text in which NUL is replaced, since PostgreSQL's text cannot hold it."""

    impl, cache_ok = RawText, True

    def process_bind_param(self, value: str | None, dialect: object) -> str | None:
        return value and value.replace("\0", "\N{REPLACEMENT CHARACTER}")


class Json(TypeDecorator[Any]):
    impl, cache_ok = LargeBinary, True

    def process_bind_param(self, value: object, dialect: object) -> bytes:
        return msgspec.json.encode(value)

    def process_result_value(self, value: bytes | None, dialect: object) -> Any:
        return value and msgspec.json.decode(value)


def _table(name: str, /, **columns: Any) -> Table:
    return Table(name, metadata, *(Column(column, kind) for column, kind in columns.items()))


Id = BigInteger
# fmt: off
inbox = _table(
    "inbox", id=Id, guid=Text, key=Text, installation_id=Id, event=Text, payload=LargeBinary, received_at=Time,
    run_at=Time, attempts=Integer, state=Text, error=Text, priority=Integer)
repositories = _table(
    "repositories", id=Id, installation_id=Id, account_id=Id, full_name=Text, private=Boolean, suspended=Boolean,
    since=Time, pruned_until=Time, revision=Id, epoch=Id, progress=Json, good_config=Json, notices=Json)
installations = _table("installations", id=Id, app_name=Text, organisation_config=Text)
changes = _table(
    "changes", repository_id=Id, number=Id, revision=Id, merged_at=Time, from_github=Boolean, record=LargeBinary)
histories = _table("histories", repository_id=Id, epoch=Id, revision=Id, history=LargeBinary)
threads = _table(
    "threads", repository_id=Id, number=Id, version=Id, title=Text, head=Text, closed=Boolean, touched_at=Time,
    memory=Json, waits_for=Text)
asks = _table(
    "asks", repository_id=Id, number=Id, position=Integer, person_id=Id, login=Text, kind=Text, reason=Text,
    probability=Double, asked_at=Time, state=Text, answered_at=Time)
preferences = _table("preferences", account_id=Id, person_id=Id, name=Text, login=Text, value=Double, said_at=Time)
forgotten = _table("forgotten", login=Text, person_id=Id)
writes = _table("writes", installation_id=Id, slot=Time, person_id=Id)
quota_uses = _table("quota_uses", account_id=Id, person_id=Id, name=Text, expires_at=Time, subject=Text)
versions = _table("usher_version", version_num=Text)
# fmt: on
