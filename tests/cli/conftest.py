import asyncio

import pytest

from bot.offline.github.api import PERSONAL_TOKEN


@pytest.fixture
def with_a_token(bare_world, usher):
    """Runs the command against the offline GitHub, as someone who has only a token."""

    def run(*words, cwd=None, **env):
        own = {
            "GH_API_URL": f"{bare_world.environment.gh_api_url}/api/v3",
            "GH_TOKEN": PERSONAL_TOKEN,
            "GITHUB_TOKEN": "",
        }
        return asyncio.to_thread(usher, *words, env=own | env, **({"cwd": cwd} if cwd else {}))

    return run
