"""The manual's links lead somewhere, its example of a feature works in both forms, and the Action runs by hand."""

import asyncio
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

from bot.clock import Clock
from bot.listening import LOOPBACK, listening
from handlers import FEATURES
from tests.by_hand import Prompt
from tests.faulty_github import FaultyGitHub

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FEATURE, ITS_TEST, ITS_COMMAND = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/handlers.md").read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_to_another_page_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


@pytest.fixture
def with_the_example(monkeypatch):
    monkeypatch.setitem(sys.modules, "example", module := ModuleType("example"))
    exec(FEATURE + ITS_COMMAND, vars(module))
    monkeypatch.setattr("tests.world.FEATURES", (*FEATURES, module.feature))


@pytest.mark.both_forms
async def test_the_example_of_a_feature_passes_its_own_test(with_the_example, world):
    exec(ITS_TEST, names := {})
    [test] = (function for name, function in names.items() if name.startswith("test_"))
    await test(world)


@pytest.mark.both_forms
async def test_the_example_of_a_command_is_for_writers(with_the_example, world):
    world.configure("migrations:")
    pull = await world.open(files=["src/app.py"])
    await world.change(pull, "synchronize", files=["migrations/0002.sql"])
    await world.say(pull, "tomas", "/usher harmless")
    assert pull.labels == ["database"]
    await world.say(pull, "ada", "/usher harmless")
    await world.push(pull)
    assert pull.labels == []


async def test_the_action_can_be_tried_by_hand(tmp_path, capsys):
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".github/workflows/usher.yml").write_text("name: Usher")
    github = FaultyGitHub(Clock())
    async with listening(github.web_app(), LOOPBACK, 0) as api:
        prompt = Prompt(github, api, tmp_path)
        await prompt.run(f"commit {tmp_path}")
        await prompt.run("open tomas src/parser/lexer.py")
        command = ["sh", "-c", '. "$0/offline.env" && "$1" -m bot action', tmp_path, sys.executable]
        await asyncio.to_thread(subprocess.run, command, cwd=ROOT, check=True, capture_output=True)
        await prompt.run("show 301")
    assert "cc @ada" in capsys.readouterr().out
