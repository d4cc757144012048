"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.BigInteger
Time = sa.Double
Json = sa.LargeBinary


def table(name: str, key: str, /, optional: str = "", **columns: Any) -> None:
    parts = [sa.Column(column, kind, nullable=column in optional.split()) for column, kind in columns.items()]
    op.create_table(name, *parts, sa.PrimaryKeyConstraint(*key.split()))


def index(on: str, columns: str, where: str = "", unique: bool = False) -> None:
    name = "_".join([on, *columns.split(", ")])
    op.execute(f"CREATE {'UNIQUE' * unique} INDEX {name} ON {on} ({columns}) {where and f'WHERE {where}'}")


def upgrade() -> None:
    # fmt: off
    table("inbox", "id", optional="payload", id=Id().with_variant(sa.Integer, "sqlite"), guid=sa.Text, key=sa.Text,
          installation_id=Id, event=sa.Text, payload=Json, received_at=Time, run_at=Time, attempts=sa.Integer,
          state=sa.Text, error=sa.Text)
    table("repositories", "id", id=Id, installation_id=Id, account_id=Id, full_name=sa.Text, private=sa.Boolean,
          suspended=sa.Boolean, since=Time, revision=Id, epoch=Id, progress=Json, good_config=Json, notices=Json)
    table("changes", "repository_id number", repository_id=Id, number=Id, revision=Id, merged_at=Time,
          from_github=sa.Boolean, record=Json)
    table("threads", "repository_id number", repository_id=Id, number=Id, version=Id, title=sa.Text, head=sa.Text,
          touched_at=Time, memory=Json)
    table("asks", "repository_id number person_id", repository_id=Id, number=Id, person_id=Id, login=sa.Text,
          kind=sa.Text, reason=sa.Text, probability=sa.Double, asked_at=Time, state=sa.Text)
    table("preferences", "account_id person_id name", account_id=Id, person_id=Id, name=sa.Text, login=sa.Text,
          value=sa.Double, said_at=Time)
    table("forgotten", "login person_id", login=sa.Text, person_id=Id)
    table("writes", "installation_id slot", installation_id=Id, slot=Time)
    # fmt: on
    index("inbox", "guid", unique=True)
    index("inbox", "key", where="state = 'waiting'")
    index("inbox", "run_at", where="state = 'parked'")
    index("changes", "repository_id, revision")
    index("threads", "repository_id, head")
    index("asks", "repository_id, asked_at, person_id, kind, state")  # all that judging load reads
    index("asks", "person_id", where="state = 'waiting'")
    index("preferences", "account_id, name")
    if op.get_bind().dialect.name == "postgresql":
        from procrastinate.schema import SchemaManager

        index("inbox", "installation_id, run_at", where="state = 'waiting'")
        op.get_bind().exec_driver_sql(SchemaManager.get_schema().replace("%", "%%"))
        index("procrastinate_jobs", "lock")  # or each fetch reads the whole queue
