import pytest

from bot.offline.github.model import Check
from bot.offline.github.webhooks import about_repository
from bot.text import sticky

pytestmark = pytest.mark.both_forms


async def report(world, sha, check):
    world.github.add_check(world.repository, sha, check)
    if check.is_status:
        await world.deliver(about_repository(world.repository, "status", sha=sha, state=check.result.lower()))
    else:
        await world.deliver(
            about_repository(world.repository, "check_run", action="completed", check_run={"head_sha": sha})
        )


def links(world, pull):
    [comment] = world.said(pull)
    return sticky.parse(comment).get("links")


async def test_a_named_status_that_succeeds_is_linked_until_the_next_push(world):
    world.configure("links: {checks: {ci/head: {text: Docs, url: 'https://docs.example/PR-{number}/{build}/'}}}")
    pull = await world.open()
    await report(world, pull.head, Check("other", url="https://ci.example/1", is_status=True))
    await report(world, pull.head, Check("ci/head", "FAILURE", "https://ci.example/job/PR-81/6/display", True))
    assert links(world, pull) is None
    await report(world, pull.head, Check("ci/head", "SUCCESS", "https://ci.example/job/PR-81/7/display", True))
    assert links(world, pull) == f"[Docs](https://docs.example/PR-81/7/) for `{pull.head[:7]}`"
    await world.push(pull)
    assert links(world, pull) is None


async def test_a_checks_own_address_cannot_break_out_of_the_link(world):
    world.configure("links: {checks: {a: , b: }}")
    pull = await world.open()
    await report(world, pull.head, Check("a", url="javascript:alert(1)"))
    await report(world, pull.head, Check("b", url="https://ci.example/) @everyone <b>"))
    assert links(world, pull).startswith("[`b`](https://ci.example/%29%20%40everyone%20%3Cb%3E) for")
    assert "javascript" not in links(world, pull)


@pytest.mark.app_only("it is about the server's inbox")
async def test_while_links_are_off_a_status_costs_no_request(world):
    pull = await world.open()
    world.github.requests.clear()
    await report(world, pull.head, Check("ci", is_status=True))
    assert world.github.requests == []
