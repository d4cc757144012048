"""`action.yml` and the workflow that `usher init` writes. Run by `make action`, since it installs from PyPI."""

import asyncio
import os
import subprocess
import sys
import time
import venv
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml

from bot.listening import listening
from bot.offline.github.webhooks import about_comment, about_pull
from tests.history.clones import git

ROOT, TOOLS = Path(__file__).parents[2], Path(sys.executable).parent
STEPS = [step for step in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"] if "run" in step]


@pytest.fixture
def form():
    return "action"


def check(file, schema):
    for command in (["check-jsonschema", "--builtin-schema", schema], ["zizmor", "--offline", "--strict-collection"]):
        result = subprocess.run([TOOLS / command[0], *command[1:], file], capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr


def test_the_action_passes_the_checkers():
    check(ROOT / "action.yml", "vendor.github-actions")


@pytest.mark.parametrize("config", ["", "merge:\nrerun:\nlinks:\nstages:\ntopics: {teams: {net: ada}}"])
@pytest.mark.parametrize("options", [[], ["--uses", "acme/usher@v1"]])
def test_the_workflow_passes_the_checkers(usher, tmp_path, config, options):
    git(tmp_path, "init", "--quiet")
    (tmp_path / ".github").mkdir()
    (tmp_path / ".github/usher.yml").write_text(config)
    assert usher("init", *options).returncode == 0
    check(tmp_path / ".github/workflows/usher.yml", "vendor.github-workflows")


async def test_the_shell_steps_install_and_run_with_a_bare_python(world, tmp_path):
    venv.create(tmp_path / "python", with_pip=True)
    (workspace := tmp_path / "work space").mkdir()
    for name in ("bot", "pip", "aiohttp"):  # as if another step had checked out a hostile pull request
        (workspace / f"{name}.py").write_text("raise SystemExit('ran the workspace')")
    world.clock.moment, world.repository.files["CODEOWNERS"] = datetime.now(UTC), "/src/**/*.py @lin"
    world.configure("reviewers: {patience_hours: 0}")
    pull = world.new_pull(title="$(touch owned) `touch owned`")
    runner = {"RUNNER_TEMP": str(tmp_path / "a temp"), "GITHUB_ACTION_PATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
    runner |= {"PATH": f"{tmp_path / 'python/bin'}:{os.environ['PATH']}", "PYTHONPATH": ""}

    async def run(step, variables):
        assert "${{" not in step["run"]
        command = "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]
        options = {"cwd": workspace, "env": os.environ | runner | variables, "capture_output": True, "text": True}
        result = await asyncio.to_thread(subprocess.run, command, **options)
        assert result.returncode == 0, result.stdout + result.stderr

    install, act = STEPS
    start = time.monotonic()
    await run(install, {})
    size = sum(file.stat().st_size for file in (tmp_path / "a temp").rglob("*"))
    print(f"The install took {time.monotonic() - start:.1f} s and {size / 1e6:.0f} MB")
    async with listening(world.github.web_app(), "127.0.0.1", 0) as api:
        await run(
            act, world.variables("pull_request_target", about_pull(pull, "opened").payload) | {"GITHUB_API_URL": api}
        )
        away = world.github.add_comment(
            pull, world.github.user("mei"), f"/usher away until 3 March {world.clock.now().year + 1}"
        )
        await run(act, world.variables("issue_comment", about_comment(pull, away).payload) | {"GITHUB_API_URL": api})
        await run(act, world.variables() | {"GITHUB_API_URL": api})

    assert world.pinged(pull) and len(world.said(pull)) == 1 and away.reactions == ["+1"]
    assert (tmp_path / "a temp/usher-cache/usher.cache").exists() and not (workspace / "owned").exists()
