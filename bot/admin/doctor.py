"""`usher doctor`'s checks of the variables and the database, followed by those of the App on GitHub."""

import re
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import msgspec
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from bot.admin.doctor_github import GitHubChecks
from bot.admin.findings import Finding, fault, note, ok
from bot.clock import Clock
from bot.dispatch.feature import Need
from bot.environment import Environment
from bot.errors import BadInput
from bot.github.transport import Transport
from bot.store import overview, repositories
from bot.store.database import open_database
from bot.store.schema import state_of_tables
from bot.terminal import count_of

MIN_PASSWORD_LENGTH = 12
_LOAD = "Load what `usher setup` saved (set -a; . ./.env; set +a), or "


async def examine(
    environment: Environment, needs: list[Need], transport: Transport, clock: Clock
) -> AsyncIterator[Finding]:
    identity = list(_identity(environment))
    for finding in (*identity, *_secrets(environment), *_database(environment, clock)):
        yield finding
    if any(finding.level == "fault" for finding in identity):
        yield note("GitHub", "not checked, since that needs the App's id and key")
    else:
        async for finding in GitHubChecks(environment, needs, transport, clock).findings():
            yield finding


def _identity(environment: Environment) -> Iterator[Finding]:
    if not re.fullmatch(r"[0-9]+|Iv[\w.]+", environment.gh_app_id):
        cause = "is neither a number nor a client id" if environment.gh_app_id else "is not set"
        yield fault("App id", f"GH_APP_ID {cause}", f"{_LOAD}copy the App ID from the App's settings.")
    fix = f"{_LOAD}generate a private key in the App's settings."
    try:
        msgspec.structs.replace(environment, gh_app_id="any").private_key()
    except (BadInput, OSError) as error:
        yield fault("key", str(error) if environment.gh_private_key else "GH_PRIVATE_KEY is not set", fix)
    else:
        yield ok("key", "GH_PRIVATE_KEY holds an RSA key")


def _secrets(environment: Environment) -> Iterator[Finding]:
    if environment.gh_secret:
        yield ok("secret", "GH_SECRET is set")
    else:
        yield fault("secret", "GH_SECRET is not set", f"{_LOAD}choose a webhook secret in the App's settings.")
    if not environment.usher_password:
        yield note("dashboard", "off, as is /metrics", "Set USHER_PASSWORD to switch them on.")
    elif len(environment.usher_password) < MIN_PASSWORD_LENGTH:
        yield note("dashboard", "on, with a short password", f"Use {MIN_PASSWORD_LENGTH} characters or more.")
    else:
        yield ok("dashboard", "on")


def _database(environment: Environment, clock: Clock) -> Iterator[Finding]:
    try:
        environment.require_lasting_database()
        engine = open_database(environment.database_url).engine
    except BadInput as error:
        yield fault("database", str(error), "Set DATABASE_URL to the address that your platform's PostgreSQL gives.")
        return
    file = Path(f"{engine.url.database}") if engine.dialect.name == "sqlite" else None
    if file and not file.parent.is_dir():
        yield fault("database", f"the folder {file.parent} does not exist", "Create it, or correct DATABASE_URL.")
    elif file and not file.exists():
        fix = "The server creates it. If the server runs elsewhere, run this there to check its database."
        yield note("database", f"{file} does not exist here", fix)
    else:
        try:
            with engine.connect() as connection:
                yield from _contents(connection, f"SQLite at {file}" if file else "PostgreSQL", clock)
        except DBAPIError as error:
            yield fault("database", str(error.orig).splitlines()[0], "Check DATABASE_URL, and that the database is up.")
        finally:
            engine.dispose()


def _contents(connection: Connection, name: str, clock: Clock) -> Iterator[Finding]:
    tables = state_of_tables(connection)
    if tables == "newer":
        yield fault("database", f"{name} was migrated by a newer Usher", "Upgrade this one.")
        return
    if tables == "older":
        yield fault("database", f"{name} answers, but its tables are not up to date", "Run `usher migrate`.")
        return
    yield ok("database", f"{name} answers, and its tables are up to date")
    if parked := overview.backlog(connection, clock.now()).parked:
        yield note("jobs", f"{count_of(parked, 'job')} parked", "The dashboard shows why, and can retry them.")
    for repository in repositories.every(connection):
        for subject, text in repository.notices.items():
            yield note(subject, f"{repository.full_name}: {text.splitlines()[0]}")
