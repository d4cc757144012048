"""`usher queue` for an owner or several repositories, and its digests."""

import json
from datetime import UTC, datetime, timedelta
from functools import cache

import graphql
import pytest

from tests.world import mentioned

LOUD = "@here <!channel> <@U123> @ada #12 *x* `y` &amp;"


@pytest.fixture
def owner(bare_world):
    """Two repositories with a pull request each, an archived one, and one with nothing open."""
    world, now = bare_world, datetime.now(UTC)
    kite, old = world.add_project("made-up/kite"), world.add_project("made-up/old")
    world.add_project("made-up/quiet")
    old.archived = True
    world.new_pull(repository=old)
    world.new_pull(created_at=now - timedelta(days=2), title=LOUD).request(world.github.user("ada"), now)
    world.new_pull(repository=kite, created_at=now - timedelta(days=5), labels=["blocked"])
    return world


@pytest.mark.parametrize(
    "names", [["made-up"], ["https://github.com/made-up"], ["made-up/kite", "Made-Up/lantern", "made-up"]]
)
async def test_each_pull_request_comes_once_with_its_repository_and_its_need(owner, with_a_token, names):
    rows = json.loads((await with_a_token("queue", *names, "--json")).stdout)
    assert [(row["repository"], row["blockers"][0]["kind"]) for row in rows] == [
        ("made-up/lantern", "request"),
        ("made-up/kite", "blocked"),
    ]
    assert "made-up/kite#81      5 days  A change  waits for the label" in (await with_a_token("queue", *names)).stdout


async def test_an_unreadable_repository_does_not_stop_the_rest(owner, with_a_token):
    owner.github.fault_for = lambda r: "403" if r.body and r.body["variables"].get("name") == "kite" else None
    done = await with_a_token("queue", "made-up", "made-up/nothing", "--format", "markdown")
    assert done.returncode == 0 and "made-up/lantern#81" in done.stdout and "Could not be read:" in done.stdout
    assert "made-up/kite: GitHub answered 403" in done.stderr and "made-up/nothing: no such repository" in done.stderr


async def test_digests_fit_their_services_and_mention_nobody(owner, with_a_token):
    for place in range(300):
        owner.new_pull(title=LOUD * 5, draft=place % 2, labels=["blocked"] * (place % 3 == 0))
    markdown = (await with_a_token("queue", "made-up", "--format", "markdown")).stdout
    assert mentioned(markdown) == [] and 10_000 < len(markdown) < 16_383 and " more" in markdown
    slack = (await with_a_token("queue", "made-up", "--format", "Slack")).stdout
    sections = [block["text"]["text"] for block in json.loads(slack)["blocks"]]
    assert len(sections) == 4 and max(map(len, sections)) <= 3000
    assert [word for word in ("@here", "<!", "<@", "@ada") if word in "".join(sections)] == []
    nothing = json.loads((await with_a_token("queue", "made-up/quiet", "--format", "slack")).stdout)
    assert nothing["text"] == "No pull request is open."


def points_of(request):
    """https://docs.github.com/en/graphql/overview/rate-limits-and-query-limits-for-the-graphql-api"""

    def lists_in(node, times):
        count = 0
        for child in node.selection_set.selections if node.selection_set else ():
            sizes = [
                each.value for each in getattr(child, "arguments", None) or () if each.name.value in ("first", "last")
            ]
            size = next((int(graphql.value_from_ast_untyped(each, request.body["variables"])) for each in sizes), 0)
            count += times + lists_in(child, times * size) if size else lists_in(child, times)
        return count

    return max(round(lists_in(parsed(request.body["query"]), 1) / 100), 1)


@cache
def parsed(document):
    return graphql.parse(document).definitions[0]


async def test_200_repositories_with_2000_open_pull_requests_stay_within_an_hours_budget(bare_world, with_a_token):
    for place in range(200):
        repository = bare_world.add_project(f"large/project{place}")
        for _ in range(11 if place < 180 else 1):  # the dearest way to spread them: each takes a second page
            bare_world.new_pull(repository=repository)
    done = await with_a_token("queue", "large", "--json")
    assert len(json.loads(done.stdout)) == 2000 and "100 of 200 repositories read" in done.stderr
    assert sum(map(points_of, bare_world.github.requests)) < 5000
