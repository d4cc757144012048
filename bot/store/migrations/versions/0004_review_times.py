"""Every repository's merged pull requests are read again, so that their records gain `reviewed_at`."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    connection = op.get_bind()
    for repository_id, stored in connection.execute(sa.text("SELECT id, progress FROM repositories")).all():
        # An early time, and not none: the history stays usable while it is read again.
        progress = {"caught_up_to": json.loads(bytes(stored)).get("caught_up_to") and "1970-01-02T00:00:00Z"}
        values = {"id": repository_id, "progress": json.dumps(progress).encode()}
        connection.execute(sa.text("UPDATE repositories SET progress = :progress WHERE id = :id"), values)
