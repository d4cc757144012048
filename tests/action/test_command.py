"""`usher action` and `usher init` as processes."""

import asyncio
import re
import subprocess
import sys
from datetime import UTC, datetime
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import yaml

from bot.action.workflow import workflow_text
from bot.config.loading import Source, load_config
from bot.dispatch.feature import Feature, schema_of
from bot.listening import listening
from bot.offline.github.webhooks import about_pull
from handlers import FEATURES
from tests.history.clones import git

ROOT = Path(__file__).parents[2]


@pytest.fixture
async def run(world, usher):
    world.clock.moment = datetime.now(UTC)
    async with listening(world.github.web_app(), "127.0.0.1", 0) as api:

        async def on(pull, event="pull_request_target", **more):
            variables = world.variables(event, about_pull(pull, "opened").payload) | {"GITHUB_API_URL": api} | more
            result = await asyncio.to_thread(usher, "action", env=variables)
            summary = Path(variables["GITHUB_STEP_SUMMARY"])
            return result, summary.read_text() if summary.exists() else ""

        yield on


async def test_the_summary_says_what_was_done_and_why_and_no_users_text_is_printed(world, run):
    hostile = "x\n::error::owned ##[error]owned"
    pull = world.new_pull(title=hostile, body=hostile, files=["src/parser/lexer.py", hostile])
    result, summary = await run(pull)
    assert (result.returncode, result.stderr) == (0, "") and "owned" not in result.stdout
    assert f"- #{pull.number}\n  - posted a comment\n  - asked **ada**, who reviewed" in summary


async def test_a_config_error_is_one_annotation_in_which_text_stays_text(world, run):
    world.configure('reviewers:\n  max: 1\n  "%0A::stop-commands::x ##[error]": 1\n')
    result, summary = await run(world.new_pull())
    [line] = [line for line in result.stdout.splitlines() if line.startswith("::")]
    assert line.startswith("::error file=.github/usher.yml,line=3::") and "%250A" in line and "##[" not in line
    assert result.returncode == 0 and "unknown key" in summary


async def test_the_summary_says_that_teams_are_out_of_reach(world, run):
    world.repository.files["CODEOWNERS"] = "* @made-up/core"
    assert "Give the action an App's token" in (await run(world.new_pull()))[1]


@pytest.mark.parametrize(
    ("event", "more", "words"),
    [
        ("pull_request_target", {"GITHUB_TOKEN": ""}, "GITHUB_TOKEN: not set"),
        ("pull_request_target", {"GITHUB_TOKEN": "ghs_" + "x" * 30}, "GitHub does not accept it"),
        ("pull_request_target", {"GITHUB_REPOSITORY": "lantern"}, "expected OWNER/NAME"),
        ("pull_request_target", {"GITHUB_REPOSITORY": "made-up/none"}, "may not read made-up/none"),
        ("pull_request_target", {"GITHUB_EVENT_PATH": __file__}, "not the payload of an event"),
        ("pull_request_target", {"GITHUB_EVENT_PATH": "/none/event.json"}, "No such file"),
        ("star", {}, "no use for this event"),
        ("pull_request_target", "read-only", "Add `pull-requests: write`"),
        ("pull_request", "read-only", "read-only for a fork"),
    ],
)
async def test_bad_input_gives_one_line_that_names_the_fix(world, run, event, more, words):
    world.permissions = dict.fromkeys(world.permissions, "read") if more == "read-only" else world.permissions
    result, _ = await run(world.new_pull(), event, **{} if more == "read-only" else more)
    [line] = result.stderr.splitlines()
    assert result.returncode == 2 and words in line and "xxx" not in line


def test_the_action_installs_exactly_the_packages_that_it_imports():
    script = """
import sys; sys.modules["rich"] = None  # typer uses it only if it is there
import bot.cli.app, bot.cli.action, handlers, markdown_it, dateutil.parser, re2, yaml
print(*{name.partition(".")[0] for name, module in sys.modules.items() if module})"""
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    owners = packages_distributions()
    packages = {re.sub("_", "-", owner.lower()) for name in imported for owner in owners.get(name, ())}
    lines = (ROOT / "requirements-action.txt").read_text().splitlines()
    pins = [line.removesuffix(" \\") for line in lines if not line.lstrip().startswith("--hash=")]
    assert {pin.partition("==")[0] for pin in pins} == packages - {"pr-usher", "setuptools"}
    assert set(pins) <= set((ROOT / "requirements.txt").read_text().splitlines())


@pytest.fixture
def clone(tmp_path):
    git(tmp_path, "init", "--quiet")
    git(tmp_path, "remote", "add", "origin", "git@github.com:acme/widgets.git")
    (tmp_path / "src").mkdir()
    (tmp_path / ".github").mkdir()
    return tmp_path


BASIC = {"checks": "read", "statuses": "read", "contents": "read", "issues": "write", "pull-requests": "write"}


@pytest.mark.parametrize(
    ("config", "more"),
    [
        ("", {}),
        ("merge:", {"contents": "write", "actions": "read"}),
        ("rerun:\nstages:", {"actions": "write"}),
        ("links:", {}),
    ],
)
def test_init_writes_the_least_permissions_and_says_the_cost_and_the_policy(usher, clone, config, more):
    (clone / ".github/usher.yml").write_text(config)
    result = usher("init", "--uses", f"acme/usher@{'a' * 40}", cwd=clone / "src")
    job = yaml.safe_load((clone / ".github/workflows/usher.yml").read_text())["jobs"]["usher"]
    assert job["permissions"] == BASIC | more and job["steps"] == [{"uses": f"acme/usher@{'a' * 40}"}]
    assert "720 minutes" in result.stdout and "Actions > Policies" in result.stdout


def test_init_never_overwrites_and_refuses_a_broken_config(usher, clone):
    (clone / ".github/usher.yml").write_text("reviewers: {nevr: []}")
    assert "did you mean" in usher("init", cwd=clone).stderr
    (clone / ".github/usher.yml").unlink()
    assert usher("init", cwd=clone).returncode == 0
    (file := clone / ".github/workflows/usher.yml").write_text("mine")
    again = usher("init", cwd=clone)
    assert (again.returncode, file.read_text()) == (2, "mine") and "exists already" in again.stderr


@pytest.mark.parametrize("branch", ["trunk", "v2+next"])
def test_init_writes_one_concurrency_group_and_a_sweep_for_each_push(usher, clone, branch):
    git(clone, "symbolic-ref", "HEAD", f"refs/heads/{branch}")
    result = usher("init", "--uses", "acme/usher@v1", cwd=clone)
    workflow = yaml.safe_load((clone / ".github/workflows/usher.yml").read_text())
    assert workflow["concurrency"] == {"group": "usher", "queue": "max"}
    assert workflow[True]["push"] == {"branches": [branch.replace("+", "\\+")]}  # YAML reads `on` as true
    assert "If acme/usher is private" in result.stdout and "within the hour" not in result.stdout


def test_the_triggers_follow_from_what_the_features_declare():
    feature = Feature("milestones")
    feature.add(lambda event, thread: None, "issues", action="milestoned")
    feature.add(lambda event, thread: None, "pull_request", action="locked")

    def triggers(features, text=""):
        config = load_config([Source("usher.yml", text)], {}, schema_of(features))
        written = yaml.safe_load(workflow_text(features, config, "acme/usher@v1", 5))[True]
        return {name: written[name]["types"] for name in ("pull_request_target", "issues") if name in written}

    usual = ["opened", "reopened", "ready_for_review", "unlabeled", "review_request_removed"]
    assert triggers(FEATURES) == {"pull_request_target": usual}
    assert triggers(FEATURES, "stages:")["pull_request_target"][5:] == ["synchronize", "converted_to_draft", "closed"]
    assert triggers((*FEATURES, feature)) == {"pull_request_target": [*usual, "locked"], "issues": ["milestoned"]}
