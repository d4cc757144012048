"""`asks` becomes a log with a row for every ask, and features keep typed state instead of notes."""

import json
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_FIELDS: dict[str, tuple[str, str, Any]] = {
    "welcome": ("welcome", "is_greeted", bool),
    "suggested": ("reviewers", "has_suggested", bool),
    "rounds": ("reviewers", "rounds", int),
    "paths-checked": ("reviewers", "checked_diff", int),
    "cc-requests": ("cc_lines", "requests", int),
    "subscribers": ("topics", "told", int),
    "reminders": ("reminders", "sent", int),
    "no-reminder-before": ("reminders", "not_before", lambda at: datetime.fromtimestamp(at, UTC).isoformat()),
}
_MAPS: dict[str, tuple[str, str, Any]] = {
    "command": ("commands", "answered", bool),
    "said": ("commands", "said", bool),
    "replies": ("commands", "replies", int),
    "reactions": ("commands", "reactions", int),
    "past-quota": ("topics", "past_quota", bool),
}


def upgrade() -> None:
    op.rename_table("asks", "old_asks")
    op.create_table(
        "asks",
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("repository_id", "number", "person_id")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("login", "kind", "reason", "state")),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("probability", "asked_at")),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("answered_at", sa.Double),
        sa.PrimaryKeyConstraint("repository_id", "number", "position", name="asks_in_order"),
    )
    columns = "repository_id, number, person_id, login, kind, reason, state, probability, asked_at"
    position = "row_number() OVER (PARTITION BY repository_id, number ORDER BY asked_at, probability DESC) - 1"
    op.execute(f"INSERT INTO asks ({columns}, position) SELECT {columns}, {position} FROM old_asks")
    op.drop_table("old_asks")
    op.execute("CREATE INDEX asks_for_load ON asks (repository_id, asked_at, person_id, kind, state, login)")
    op.execute("CREATE INDEX asks_waiting ON asks (person_id) WHERE state = 'waiting'")

    connection, updates = op.get_bind(), []
    for repository_id, number, stored in connection.execute(
        sa.text("SELECT repository_id, number, memory FROM threads")
    ):
        memory = json.loads(bytes(stored))
        for holder in (memory, *(attempt["decision"] for attempt in memory.get("attempts", {}).values())):
            _move_notes_to_states(holder)
        updates.append({"id": repository_id, "number": number, "memory": json.dumps(memory).encode()})
    if updates:
        sql = "UPDATE threads SET memory = :memory WHERE repository_id = :id AND number = :number"
        connection.execute(sa.text(sql), updates)


def _move_notes_to_states(holder: dict[str, Any]) -> None:
    notes, states = holder.get("notes", {}), holder.setdefault("states", {})
    for note in list(notes):
        start, _, rest = note.partition(":")
        if note in _FIELDS:
            feature, field, convert = _FIELDS[note]
            states.setdefault(feature, {})[field] = convert(notes.pop(note))
        elif rest and start in _MAPS:
            feature, field, convert = _MAPS[start]
            states.setdefault(feature, {}).setdefault(field, {})[rest] = convert(notes.pop(note))
        elif start in ("told", "reruns"):  # the log and GitHub know these
            del notes[note]
