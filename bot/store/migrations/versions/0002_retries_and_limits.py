"""Write priorities, quotas, pruning, what was last read for an installation, and retries that decide afresh."""

import json
import zlib
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("inbox", sa.Column("priority", sa.Integer, nullable=False, server_default="0"))
    op.add_column("writes", sa.Column("person_id", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("threads", sa.Column("closed", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("repositories", sa.Column("pruned_until", sa.Double))
    op.create_index("threads_closed_touched_at", "threads", ["closed", "touched_at"])
    op.create_table(
        "installations",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("app_name", sa.Text, nullable=False, server_default=""),
        sa.Column("organisation_config", sa.Text),
    )
    op.create_table(
        "quota_uses",
        sa.Column("account_id", sa.BigInteger, primary_key=True),
        sa.Column("person_id", sa.BigInteger, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("expires_at", sa.Double, primary_key=True),
        sa.Column("subject", sa.Text, primary_key=True),
    )
    op.execute(
        "UPDATE threads SET closed = TRUE WHERE (repository_id, number) IN (SELECT repository_id, number FROM changes)"
    )
    _keep_organisation_configs()
    for thread in _run("SELECT repository_id AS id, number, touched_at, memory FROM threads").mappings().all():
        memory = json.loads(bytes(thread["memory"]))
        if memory.get("edits") or any(
            post.get("text") or post.get("tried_at") for post in memory.get("posts", {}).values()
        ):
            _turn_unsent_words_into_attempts(memory, dict(thread))
            sql = "UPDATE threads SET memory = :memory WHERE repository_id = :id AND number = :number"
            _run(sql, id=thread["id"], number=thread["number"], memory=json.dumps(memory).encode())


def _run(sql: str, **values: Any) -> "sa.CursorResult[*tuple[Any, ...]]":
    return op.get_bind().execute(sa.text(sql), values)


def _keep_organisation_configs() -> None:
    sql = """SELECT installation_id, good_config FROM repositories
             ORDER BY coalesce((SELECT max(touched_at) FROM threads WHERE repository_id = repositories.id), 0)"""
    newest = {
        installation_id: text
        for installation_id, good_config in _run(sql)
        for name, text in json.loads(bytes(good_config)).items()
        if name.startswith("the organisation's")
    }
    for installation_id, text in newest.items():
        _run("INSERT INTO installations (id, organisation_config) VALUES (:id, :text)", id=installation_id, text=text)


def _turn_unsent_words_into_attempts(memory: dict[str, Any], thread: dict[str, Any]) -> None:
    """Revision 0001 noted work as done while its words were still unsent. Those notes now wait for the comment."""
    notes, edits = memory.setdefault("notes", {}), memory.pop("edits", {})
    for key, post in memory.get("posts", {}).items():
        is_unsent = bool(edits) if key == "sticky" else bool(post.get("text"))
        if is_unsent and not post.get("deleted"):
            decision = (
                _sticky_decision(memory, edits, thread) if key == "sticky" else {"notes": _take_notes(notes, key)}
            )
            sections = {name: zlib.crc32(text.strip().encode()) for name, text in edits.items() if key == "sticky"}
            at = post.get("tried_at") or datetime.fromtimestamp(thread["touched_at"], UTC).isoformat()
            memory.setdefault("attempts", {})[key] = {"at": at, "decision": decision, "sections": sections}
        memory["posts"][key] = {name: value for name, value in post.items() if name in ("comment_id", "deleted")}


def _sticky_decision(memory: dict[str, Any], edits: dict[str, str], thread: dict[str, Any]) -> dict[str, Any]:
    notes, place = memory["notes"], {"id": thread["id"], "number": thread["number"]}
    # Lines of subscribers are added to a section that may already be posted. Telling them twice notifies nobody.
    kinds = ["suggested"] * ("ccs" in edits) + ["told"] * ("topics" in edits or "paths" in edits)
    where = "FROM asks WHERE repository_id = :id AND number = :number"
    asks = [dict(ask) for ask in _run(f"SELECT * {where}", **place).mappings() if ask["kind"] in kinds]
    for ask in asks:
        _run(f"DELETE {where} AND person_id = :person", person=ask["person_id"], **place)
        ask["asked_at"] = datetime.fromtimestamp(ask["asked_at"], UTC).isoformat()
    requests = [ask["login"] for ask in asks if ask["login"] in memory.get("requests", ())]
    memory["requests"] = [login for login in memory.get("requests", ()) if login not in requests]
    names = [
        note for section, note in (("", "welcome"), ("ccs", "suggested"), ("topics", "subscribers")) if section in edits
    ]
    names += [f"told:{ask['person_id']}" for ask in asks] + [f"requested:{login.lower()}" for login in requests]
    return {"notes": {name: notes.pop(name) for name in names if name in notes}, "asks": asks, "requests": requests}


def _take_notes(notes: dict[str, float], key: str) -> dict[str, float]:
    if key.startswith("reminder:"):
        taken: dict[str, float] = {
            name: notes.pop(name) for name in ("reminders", "no-reminder-before") if name in notes
        }
        notes["reminders"] = int(key.partition(":")[2])
        return taken
    # A command whose job is done never comes again, so it needs no note.
    return {name: notes.pop(name) for name in list(notes) if name.startswith(("command:", "said:", "rounds"))}
