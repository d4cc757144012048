import pytest

from tests.world import requested

pytestmark = pytest.mark.both_forms


@pytest.mark.parametrize(
    "broken", ["reviewers:\n  never: [ada\n", "reviewers:\n  nevr: [ada]\n", "reviewers: {notify: ~}", "r\0e\0v\0"]
)
async def test_a_config_that_was_never_readable_pings_nobody_and_says_where(world, broken):
    await world.open("priya")  # having had no file is no good config to fall back on
    world.configure(broken)
    pull = await world.open(body="cc @noor")
    assert world.pinged(pull) == requested(pull) == []
    assert "nobody is pinged: .github/usher.yml, line " in world.said(pull)[0]
    assert "line " in (await world.stored()).notices["config"]


@pytest.mark.app_only("the Action keeps no earlier config")
async def test_a_broken_file_keeps_the_last_good_config_across_a_restart(world):
    world.configure("reviewers: {never: ada}")
    await world.open("priya")
    world.configure("reviewers:\n  never: ada\n  maxx: 2")
    await world.restart()
    pull = await world.open()
    assert world.pinged(pull)[0] == "lin"
    assert "ada" not in world.pinged(pull)
    assert "line 3: unknown key; did you mean `max`?" in world.said(pull)[0]


async def test_once_it_is_mended_the_error_goes_and_the_names_come(world):
    world.configure("{")
    pull = await world.open()
    world.configure("")
    await world.push(pull)
    [comment] = world.said(pull)
    assert "error" not in comment
    assert world.pinged(pull)
    assert (await world.stored()).notices == {}


@pytest.mark.app_only("the Action serves one repository")
async def test_nothing_of_a_private_organisation_config_is_quoted(world):
    files = {".github/usher.yml": "topics: {teams: {secret-project: ['@x y!']}}"}
    world.github.add_repository("made-up/.github", private=True, files=files)
    [comment] = world.said(await world.open())
    assert "the organisation's .github/usher.yml, line 1" in comment
    assert "secret" not in comment
    assert "@" not in comment


async def test_a_pull_request_that_edits_the_config_is_told_of_its_errors(world):
    proposed = {".github/usher.yml": "welcome:\n  audience: '@all'"}
    pull = await world.open(files=list(proposed), head_files=proposed)
    assert "This pull request's config has an error: .github/usher.yml, line 2: expected one of" in world.said(pull)[0]
    pull.head_files = {".github/usher.yml": "welcome:\n  audience: nobody"}
    await world.push(pull)
    assert "error" not in world.said(pull)[0]


async def test_the_error_goes_once_the_config_is_fixed(world):
    world.configure("reviewers: {max: 2}")
    await world.open("priya")
    world.configure("reviewer: {max: 2}")
    pull = await world.open()
    assert "Config error" in world.said(pull)[0]
    world.configure("reviewers: {max: 2}")
    await world.say(pull, "ada", "/usher why")
    assert "Config error" not in world.said(pull)[0]
