"""Loading what an earlier release left: its database, and the made-up GitHub that it was talking to."""

import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import alembic.command
import alembic.config
import psycopg

from bot.offline.github.model import Check, PullEvent, Review
from bot.store import inbox, schema
from bot.store.database import open_database
from bot.store.sqlite_runner import SQLiteRunner
from tests.processes import until
from tests.world import World


def restore_sqlite(folder, path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript((folder / "sqlite.sql").read_text())
    return f"sqlite:///{path}"


def restore_postgres(folder, url, revision):
    """The dump holds only rows, so the migrations up to `revision` make the tables."""
    database = open_database(url)
    with database.engine.begin() as connection:
        settings = alembic.config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(Path(schema.__file__).with_name("migrations")))
        alembic.command.upgrade(settings, revision)
    database.engine.dispose()
    with psycopg.connect(url) as connection:
        connection.execute((folder / "postgres.sql").read_text())
    return url


def restore_users(github, ids):
    for login, known in ids.items():
        user = github.user(login, id=known, type="Bot" if login.endswith("[bot]") else "User")
        assert user.id == known, f"{login} must have the id that the dumps know"


def skip_ids(github, last_used):
    while github.new_id() < last_used:
        pass


def restore_github(world, left):
    """Adds all that came after the project's merged history. Returns the pull requests and issues by title."""
    github, repository = world.github, world.repository
    assert (repository.id, repository.installation.id) == (left["repository_id"], left["installation_id"])
    restore_users(github, left["users"])
    skip_ids(github, left["last_id"])
    repository.files |= left["files"]
    pulls = {each["title"]: _restore_pull(world, each) for each in left["pulls"]}
    world.clock.moment = _time(left["left_at"])
    return pulls


def _restore_pull(world, left):
    github = world.github
    plain = ("number", "title", "body", "files", "head", "labels", "is_issue", "draft", "closed", "locked")
    pull = world.new_pull(left["by"], created_at=_time(left["created_at"]), **{name: left[name] for name in plain})
    pull.assignees = [github.user(login) for login in left["assignees"]]
    for each in left["comments"]:
        _restore_comment(github, pull, each)
    for each in left["reviews"]:
        pull.add_review(Review(github.user(each["by"]), each["state"], pull.head, _time(each["at"]), id=each["id"]))
    for each in left["checks"]:
        github.add_check(world.repository, pull.head, Check(each["name"], each["result"], id=each["id"]))
    # The dump's "removals", of labels and assignees, are events that the offline GitHub's timeline does not have.
    for each in left["timeline"]:
        person, actor = _user(github, each["person"]), _user(github, each["by"])
        pull.timeline.append(PullEvent(each["kind"], _time(each["at"]), person, actor, each["label"]))
    pull.updated_at = _time(left["updated_at"])
    return pull


def _restore_comment(github, pull, left):
    comment = github.add_comment(pull, github.user(left["by"]), left["body"], left["id"])
    comment.at = _time(left["at"])
    comment.edited_at = _time(left["edited_at"])
    comment.editor = _user(github, left["edited_by"])
    for reaction in left["reactions"]:
        github.react(comment, github.user(reaction["by"]), reaction["content"])


def _time(text):
    return text and datetime.fromisoformat(text)


def _user(github, login):
    return login and github.user(login)


class SteppingWorld(World):
    """Moves the clock in steps, on either database. Stopping for every round of upkeep would be slow."""

    STEP = timedelta(hours=12)

    async def advance(self, **duration):
        end = self.clock.now() + timedelta(**duration)
        await self._do_what_is_due()
        while self.clock.now() < end:
            self.clock.moment = min(end, self.clock.now() + self.STEP)
            await self._do_what_is_due()
            # To the server a step is an outage, after which pull requests wait a moment for it to catch up.
            self.clock.moment += timedelta(seconds=2)
            await self._do_what_is_due()

    async def _do_what_is_due(self):
        if isinstance(self.services.runner, SQLiteRunner):
            await super().advance()
            return
        async with await psycopg.AsyncConnection.connect(self.environment.database_url, autocommit=True) as connection:
            await until(lambda: self._is_postgres_idle(connection))

    async def _is_postgres_idle(self, connection):
        """PostgreSQL's runner goes by the real time, so this also releases the jobs that are due by the test's."""
        now = self.clock.now()
        await connection.execute("UPDATE procrastinate_jobs SET scheduled_at = NULL WHERE scheduled_at <= %s", [now])
        await connection.execute("""NOTIFY "procrastinate_any_queue_v1", '{"type": "job_inserted", "job_id": 0}'""")
        return all(at > now.timestamp() for *_, at in await self.services.database.read(inbox.schedule))
