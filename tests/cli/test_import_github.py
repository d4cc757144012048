import asyncio
import json

import pytest

from bot.offline.github.api import PERSONAL_TOKEN


@pytest.fixture
def run(bare_world, usher):
    def run(*words, **env):
        env = {"GH_API_URL": f"{bare_world.environment.gh_api_url}/api/v3", "GH_TOKEN": "", "GITHUB_TOKEN": ""} | env
        return asyncio.to_thread(usher, *words, env=env)

    return run


async def test_a_personal_token_imports_through_a_hiccup_and_twice_changes_nothing(bare_world, run):
    bare_world.fail_next("502", lambda request: request.path == "Merged")
    first = await run("import", "github", "https://example.org/made-up/lantern.git", GH_TOKEN=PERSONAL_TOKEN)
    second = await run("import", "github", "made-up/lantern", GITHUB_TOKEN=PERSONAL_TOKEN)
    assert "; 80 new" in first.stderr
    assert "; 0 new" in second.stderr


async def test_the_app_imports_the_newest_into_a_file(bare_world, run, tmp_path):
    app = {"GH_APP_ID": "1", "GH_PRIVATE_KEY": bare_world.environment.gh_private_key}
    await run("import", "github", "made-up/lantern", "--limit", "3", "--output", "out.jsonl", **app)
    assert [json.loads(line)["number"] for line in (tmp_path / "out.jsonl").read_text().splitlines()] == [78, 79, 80]


@pytest.mark.parametrize(
    ("name", "token", "cause"),
    [
        ("made-up/nothing", PERSONAL_TOKEN, "no such repository"),
        ("made-up/lantern", "ghp_wrong", "401"),
        ("a/b", "", "GH_TOKEN"),
    ],
)
async def test_a_failed_import_names_the_cause_and_writes_nothing(run, tmp_path, name, token, cause):
    result = await run("import", "github", name, "--output", "out.jsonl", GH_TOKEN=token)
    assert result.returncode == 2
    assert cause in result.stderr
    assert not (tmp_path / "out.jsonl").exists()
