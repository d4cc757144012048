"""What the real GitHub and real networks do, and a first installation meets."""

from datetime import timedelta
from itertools import pairwise

import pytest
from aiohttp import web

from bot.github.transport import over_http
from bot.listening import listening
from bot.offline.github.graph import Answer
from bot.offline.github.webhooks import about_installation, about_pull
from bot.offline.made_up import add_made_up_project
from bot.store import changes, repositories


async def learned(world, repository):
    return await world.services.database.read(changes.load, repository.id)


async def test_many_imports_take_turns_and_a_waiting_pull_request_goes_first(bare_world):
    world, github = bare_world, bare_world.github
    projects = [add_made_up_project(github, f"made-up/part{number}", 400) for number in range(12)]
    github.seconds_a_page_of_merges = 6
    await world.send(about_installation(projects[0].installation, "created", *projects))
    await world.send(about_pull(pull := world.new_pull(repository=projects[-1]), "opened"))
    await world.advance(minutes=40)
    pages = [request.at for request in github.requests if request.path == "Merged"]
    assert len(pages) == 12 * 8  # so none was refused
    assert all(later - earlier >= timedelta(seconds=12) for earlier, later in pairwise(pages))
    order = [request.body["variables"]["name"] for request in github.requests if request.path == "Merged"]
    assert world.pinged(pull) and order[:7].count("part11") == 6  # enough to choose by
    assert [len(await learned(world, each)) for each in projects] == [400] * 12


async def test_the_hourly_looks_at_many_repositories_are_spread_out(bare_world):
    world, github = bare_world, bare_world.github
    projects = [add_made_up_project(github, f"made-up/part{number}", 1) for number in range(12)]
    await world.deliver(about_installation(projects[0].installation, "created", *projects))
    github.requests.clear()
    await world.keep_up()
    await world.advance(minutes=4)
    looks = [request.at for request in github.requests if request.path == "Thread"]
    assert len(looks) == 12 and all(later - earlier >= timedelta(seconds=2) for earlier, later in pairwise(looks))


async def test_a_merge_whose_diff_cannot_be_computed_is_stepped_past(bare_world):
    bare_world.repository.pulls[62].has_diff = False
    await bare_world.install()
    assert [change.number for change in await learned(bare_world, bare_world.repository) if not change.files] == [62]
    assert (await bare_world.stored()).progress.caught_up_to


async def test_a_merge_that_is_null_in_its_page_is_stepped_past(bare_world, monkeypatch):
    merged = Answer._merged

    def with_a_null(answer, repository):
        page = merged(answer, repository)
        page["pullRequests"]["nodes"][3] = answer._fail("INTERNAL", "Oops.", "repository", "pullRequests", "nodes", 3)
        return page

    monkeypatch.setattr(Answer, "_merged", with_a_null)
    await bare_world.install()
    assert len(await learned(bare_world, bare_world.repository)) == 78


@pytest.mark.both_forms
async def test_a_pull_request_whose_diff_cannot_be_computed_is_greeted(world):
    [comment] = world.said(await world.open(has_diff=False))
    assert "Thanks" in comment and "GitHub could not list the changed files." in comment


@pytest.mark.both_forms
async def test_an_answer_that_is_cut_off_by_resource_limits_is_read_again_in_smaller_pages(bare_world):
    world = bare_world
    world.github.largest_page = 20
    await world.install()
    await world.advance(minutes=2)
    await world.say(pull := await world.open(), "ada", "/usher queue")
    await world.advance(minutes=2)
    assert world.pinged(pull) == ["ada"] and f"#{pull.number}" in world.said(pull)[1]
    assert await world.troubles() == []


@pytest.mark.parametrize("action", ["removed", "added"])
async def test_narrowing_an_installation_erases_the_rest_although_the_delivery_names_none(world, action):
    await world.install(kept := world.add_project("made-up/kept"))
    installation, world.repository.installation = world.repository.installation, None
    installation.has_every_repository = False
    await world.deliver(about_installation(installation, action, *[kept] * (action == "added")))
    assert [each.id for each in await world.services.database.read(repositories.every)] == [kept.id]
    assert await learned(world, world.repository) == []


async def test_a_new_tokens_first_refusals_are_not_final(world):
    await world.restart()
    world.github.new_tokens_fail_for = timedelta(seconds=3)
    await world.say(pull := world.new_pull(), "ada", "/usher help")
    assert len(world.said(pull)) == 1 and await world.troubles() == []


@pytest.mark.parametrize(("no_proxy", "answered_by"), [("", b"proxy"), ("example.org,127.0.0.1", b"server")])
async def test_the_proxy_variables_are_honoured(monkeypatch, no_proxy, answered_by):
    def site(name):
        async def answer(request):
            return web.Response(text=name)

        (app := web.Application()).router.add_get("/", answer)
        return listening(app, "127.0.0.1", 0)

    async with site("server") as server, site("proxy") as proxy:
        monkeypatch.setenv("http_proxy", proxy.removeprefix("http://"))
        monkeypatch.setenv("no_proxy", no_proxy)
        async with over_http() as request:
            assert (await request("GET", f"{server}/", {}, b""))[2] == answered_by


@pytest.mark.both_forms
@pytest.mark.parametrize(("path", "is_told"), [("a/b.pyi", True), ("b.py", True), ("{c}/x", True), ("a/b.pyx", False)])
async def test_a_pattern_may_have_choices_in_braces(world, path, is_told):
    world.configure('reviewers: {max: 0, always: {"**/*.{py,pyi}": kenji, "{c}/": kenji}}')
    assert ("kenji" in world.pinged(await world.open(files=[path]))) == is_told


def test_too_many_choices_in_braces_are_refused(usher, tmp_path):
    (tmp_path / "usher.yml").write_text(f'ignore: {{paths: ["{"{a,b}" * 39}"]}}')
    assert "more than 200 patterns" in usher("check-config", "usher.yml").stderr
