"""A real PostgreSQL in a temporary folder, on loopback. A test module imports the fixtures that it needs."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from bot.store.database import open_database

PASSWORD = "made-up-database-password"
_SERVER = pytest.StashKey()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def find_programs():
    """The folder that holds initdb and pg_ctl, or None."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return initdb and Path(initdb).resolve().parent


class Postgres:
    """Commits are not flushed unless it is `durable`. They outlive a crash of the server either way."""

    def __init__(self, durable=False):
        self.port = free_port()
        self._programs = find_programs()
        self._folder = Path(tempfile.mkdtemp(prefix="usher-postgres-"))
        self._names = (f"usher_{number}" for number in itertools.count())
        self._template = None
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, self._user)
        self._run("initdb", "--username=usher", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-sync")
        with (self._folder / "data/postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '127.0.0.1'\nport = {self.port}\nunix_socket_directories = ''\n")
            settings.write(f"fsync = {durable}\nshared_buffers = 32MB\n")
        self.start()

    def start(self):
        if not (self._folder / "data/postmaster.pid").exists():
            self._run("pg_ctl", "start", "--wait", "--log=log")

    def stop(self, mode="immediate"):
        """As in a crash, unless the mode is "fast"."""
        if (self._folder / "data/postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def restart(self, mode="immediate"):
        self.stop(mode)
        self.start()

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def url(self, name="postgres"):
        return f"postgres://usher:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def ask(self, sql, url=None):
        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, migrated=False):
        """Returns its address."""
        if migrated and not self._template:
            database = open_database(self.new_database())
            database.migrate()
            database.engine.dispose()
            self._template = database.engine.url.database
        name = next(self._names)
        self.ask(f"CREATE DATABASE {name} TEMPLATE {self._template if migrated else 'template1'}")
        return self.url(name)

    def _run(self, program, *words):
        environment = {"PGDATA": str(self._folder / "data"), "LC_ALL": "C", "PATH": os.defpath}
        command = [self._programs / program, *words]
        done = subprocess.run(command, cwd=self._folder, env=environment, user=self._user, capture_output=True)
        log = self._folder / "log"
        assert done.returncode == 0, done.stderr.decode() + (log.read_text()[-2000:] if log.exists() else "")


def require_postgres():
    if not find_programs():
        why = "PostgreSQL is not installed (apt-get install postgresql)"
        (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)(why)


def running_postgres(config):
    """One server for each pytest process, however many modules import these fixtures."""
    require_postgres()
    if _SERVER not in config.stash:
        config.stash[_SERVER] = Postgres()
        config.add_cleanup(config.stash[_SERVER].remove)
    config.stash[_SERVER].start()  # the last test may have left it stopped
    return config.stash[_SERVER]


@pytest.fixture
def postgres(pytestconfig):
    return running_postgres(pytestconfig)


@pytest.fixture
def postgres_url(pytestconfig):
    """A new, empty database."""
    return running_postgres(pytestconfig).new_database()


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path, migrated_file):
    """A new, migrated database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{shutil.copy(migrated_file, tmp_path / 'usher.db')}"
    return running_postgres(request.config).new_database(migrated=True)
