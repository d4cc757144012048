import os
import shutil
import subprocess

import pytest
from hypothesis import settings

from bot.ranking import model
from bot.store.database import open_database
from tests import fixed_scorer, processes
from tests.action_world import ActionWorld
from tests.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.register_profile("fuzz", deadline=None, database=None, max_examples=5000)
settings.load_profile("seeded")
os.environ["no_proxy"] = "127.0.0.1,localhost"


def pytest_generate_tests(metafunc):
    if "form" in metafunc.fixturenames and metafunc.definition.get_closest_marker("both_forms"):
        metafunc.parametrize("form", ["app", "action"])


def pytest_collection_modifyitems(items):
    def is_excepted(item):
        return item.get_closest_marker("app_only") and item.callspec.params["form"] == "action"

    items[:] = [item for item in items if not is_excepted(item)]


@pytest.fixture
def form():
    return "app"


@pytest.fixture(autouse=True)
def fixed_scores(request, monkeypatch):
    """Every test gets the fixed scorer, here and in the command, unless it is marked `trained`."""
    if not request.node.get_closest_marker("trained"):
        monkeypatch.setattr(model, "score", fixed_scorer.score)
        monkeypatch.setattr(processes, "USHER", fixed_scorer.USHER)


@pytest.fixture
def usher(tmp_path):
    """Runs the real command in a scratch folder, with its own cache and database and no way to GitHub."""

    def run(*words, cwd=tmp_path, env=None, timeout=60):
        own = {
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
            "DATABASE_URL": f"sqlite:///{tmp_path / 'usher.db'}",
            "GH_API_URL": "http://127.0.0.1:9",
        }
        command = [*processes.USHER, *map(str, words)]
        environment = os.environ | own | (env or {})
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=timeout)

    return run


@pytest.fixture(scope="session")
def migrated_file(tmp_path_factory):
    """Copying it is quicker than migrating for each test."""
    path = tmp_path_factory.mktemp("database") / "empty.db"
    database = open_database(f"sqlite:///{path}")
    database.migrate()
    database.engine.dispose()
    return path


@pytest.fixture
async def bare_world(tmp_path, migrated_file, form):
    """A running server or the Action, and a made-up project of which it has not heard yet."""
    is_app = form == "app"
    world = World(f"sqlite:///{shutil.copy(migrated_file, tmp_path / 'usher.db')}") if is_app else ActionWorld(tmp_path)
    await world.start()
    yield world
    await world.stop()


@pytest.fixture
async def world(bare_world):
    """The same, installed. A test that expects a job to be left failing takes `bare_world` instead."""
    await bare_world.install()
    yield bare_world
    assert await bare_world.troubles() == []
