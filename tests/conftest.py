import os
import subprocess
import sys

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.register_profile("fuzz", deadline=None, database=None, max_examples=5000)
settings.load_profile("seeded")


@pytest.fixture
def usher(tmp_path):
    """Runs the real command in a scratch folder, with its own cache and database and no way to GitHub."""

    def run(*words, cwd=tmp_path, env=None):
        own = {
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
            "DATABASE_URL": f"sqlite:///{tmp_path / 'usher.db'}",
            "GH_API_URL": "http://127.0.0.1:9",
        }
        command = [sys.executable, "-m", "bot", *map(str, words)]
        environment = os.environ | own | (env or {})
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=60)

    return run
