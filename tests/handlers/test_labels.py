"""Labels by changed path."""

import pytest

from tests.world import DOCS, PARSER

pytestmark = pytest.mark.both_forms
CONFIG = "labels:\n  paths:\n    /docs/: documentation\n    '*.{py,pyi}': [python, Documentation]\n"


async def test_there_are_none_unless_configured(world):
    assert (await world.open(files=DOCS)).labels == []


async def test_every_match_counts_and_a_push_can_add_more(world):
    world.configure(CONFIG)
    pull = await world.open(files=DOCS)
    assert pull.labels == ["documentation"]
    pull.files = [*DOCS, *PARSER]
    await world.push(pull)
    assert pull.labels == ["documentation", "python"]


@pytest.mark.parametrize("draft", [False, True])
async def test_one_that_a_person_took_off_stays_off(world, draft):
    world.configure(CONFIG)
    pull = await world.open(files=DOCS, draft=draft)
    await world.change(pull, "unlabeled", "ada", labels=[])
    await world.push(pull)
    await world.advance(days=3)
    assert pull.labels == []


async def test_it_stays_off_when_the_timeline_no_longer_shows_its_removal(world):
    world.configure(CONFIG)
    pull = await world.open(files=DOCS)
    for label in ["documentation", *["other"] * 20]:
        pull.remove_label(label, world.github.user("ada"))
    await world.push(pull)
    assert pull.labels == []


async def test_ignored_paths_and_the_old_path_of_a_renamed_file_count(world):
    world.configure(CONFIG + "ignore: {paths: [/docs/]}")
    pull = await world.open(files=["site/intro.md"], renames={"site/intro.md": DOCS[0]})
    assert pull.labels == ["documentation"]


async def test_they_bring_in_subscribers_with_the_welcome(world):
    world.configure(CONFIG + "topics: {teams: {python: [noor]}}")
    assert world.pinged(await world.open()) == ["ada", "noor"]


async def test_one_that_makes_it_wait_does_so_from_the_start(world):
    world.configure("labels: {paths: {/src/: needs-design}}\nreviewers: {wait_labels: [needs-design]}")
    pull = await world.open()
    await world.advance(days=3)
    assert world.pinged(pull) == []


async def test_a_machines_pull_request_gets_none(world):
    world.configure(CONFIG)
    world.github.user("renovate[bot]", type="Bot")
    assert (await world.open("renovate[bot]", files=DOCS)).labels == []
