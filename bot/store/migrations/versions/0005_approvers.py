"""A thread can wait for others. Every repository's merges are read again, so that their records gain `approvers`."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("threads", sa.Column("waits_for", sa.Text, nullable=False, server_default=""))
    connection = op.get_bind()
    for repository_id, stored in connection.execute(sa.text("SELECT id, progress FROM repositories")).all():
        # An early time, and not none: the history stays usable while it is read again.
        progress = {"caught_up_to": json.loads(bytes(stored)).get("caught_up_to") and "1970-01-02T00:00:00Z"}
        values = {"id": repository_id, "progress": json.dumps(progress).encode()}
        connection.execute(sa.text("UPDATE repositories SET progress = :progress WHERE id = :id"), values)
