"""`action.yml` and the workflow that `usher init` writes. Run by `make action`, since it installs from PyPI."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml

from bot.listening import listening
from bot.offline.github.webhooks import about_comment, about_pull
from tests.history.clones import git

ROOT, TOOLS = Path(__file__).parents[2], Path(sys.executable).parent
STEPS = [step for step in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"] if "run" in step]
RUNNERS_PYTHON = "python3.14"  # the one on GitHub's runners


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


@pytest.fixture(params=[sys.executable, RUNNERS_PYTHON], ids=["this Python", RUNNERS_PYTHON])
def runner(request, tmp_path):
    """The environment of a runner whose python3 has pip and no other package."""
    if not (python := shutil.which(request.param)):
        why = f"{request.param} is not on PATH (uv python install 3.14)"
        (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)(why)
    # A virtual environment that is made through a link may not find the standard library.
    subprocess.run([Path(python).resolve(), "-m", "venv", tmp_path / "python"], check=True)
    return os.environ | {
        "RUNNER_TEMP": str(tmp_path / "a temp"),
        "GITHUB_ACTION_PATH": str(ROOT),
        "PATH": f"{tmp_path / 'python/bin'}:{os.environ['PATH']}",
        "PYTHONPATH": "",
        "PYTHONDONTWRITEBYTECODE": "1",
    }


def run_step(step, workspace, environment):
    assert "${{" not in step["run"]
    command = "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]
    return subprocess.run(command, cwd=workspace, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("runner", [sys.executable], ids=["this Python"], indirect=True)
def test_a_package_with_a_wrong_hash_or_with_none_is_refused(runner, tmp_path):
    install, _ = STEPS
    pin = re.search(r"^mdurl==\S+", (ROOT / "requirements-action.txt").read_text(), re.MULTILINE)[0]
    shutil.copy(ROOT / "requirements-uv.txt", tmp_path)
    for line, complaint in ((f"{pin} --hash=sha256:{'0' * 64}", "DO NOT MATCH"), (pin, "Hashes are required")):
        (tmp_path / "requirements-action.txt").write_text(line)
        result = run_step(install, tmp_path, runner | {"GITHUB_ACTION_PATH": str(tmp_path)})
        assert result.returncode != 0 and complaint in result.stderr
        assert not (tmp_path / "a temp/usher-packages/mdurl").exists()


@pytest.mark.parametrize("runner", [sys.executable], ids=["this Python"], indirect=True)
def test_pip_installs_the_packages_where_uv_reaches_no_index(runner, tmp_path):
    result = run_step(STEPS[0], tmp_path, runner | {"UV_DEFAULT_INDEX": "http://127.0.0.1:9/simple"})
    assert "127.0.0.1:9" in result.stderr and result.returncode == 0
    assert (tmp_path / "a temp/usher-packages/mdurl").exists()


async def test_the_shell_steps_install_and_run_with_a_bare_python(world, runner, tmp_path):
    (workspace := tmp_path / "work space").mkdir()
    for name in ("bot", "pip", "aiohttp"):  # as if another step had checked out a hostile pull request
        (workspace / f"{name}.py").write_text("raise SystemExit('ran the workspace')")
    (workspace / "uv.toml").write_text("not a setting")
    world.clock.moment, world.repository.files["CODEOWNERS"] = datetime.now(UTC), "/src/**/*.py @lin"
    world.configure("reviewers: {patience_hours: 0}")
    pull = world.new_pull(title="$(touch owned) `touch owned`")

    async def run(step, variables):
        result = await asyncio.to_thread(run_step, step, workspace, runner | variables)
        assert result.returncode == 0, result.stdout + result.stderr
        assert "uv.toml" not in result.stderr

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
