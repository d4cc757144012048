"""Made-up pull requests in the shape of four real Apache TVM threads, from opening to merge."""

import pytest

from bot.text import sticky
from tests.world import requested

pytestmark = pytest.mark.both_forms


@pytest.fixture(autouse=True)
def committers(world):
    world.repository.collaborators |= {world.github.user(login): "write" for login in ("quinn", "rhea", "sol", "uma")}


async def test_a_tagged_change_is_welcomed_then_merged_by_a_committer_who_never_commented(world):
    pull = await world.open("lee", ["cmake/collective.cmake"], title="[CMake] Add a collective library")
    assert world.said(pull)[0].startswith("<!---bot-comment-->\n\n")
    await world.merge(pull, "quinn")
    await world.advance(minutes=1)  # the Action learns of merges in its next sweep
    following = await world.open("priya", ["cmake/collective.cmake"], title="[CMake] Find the collective library")
    assert "quinn" in world.pinged(following)
    assert "**quinn** reviewed the last change" in world.said(following)[0]


async def test_a_follow_up_that_asks_one_person_by_name_needs_few_others(world):
    pull = await world.open(
        "hana", ["guide/api.rst"], title="[Doc] Rename a macro", body="Follow up to #3\n@rhea, please review"
    )
    assert requested(pull) == ["rhea"]
    assert "rhea" not in world.pinged(pull)
    assert len(world.pinged(pull)) <= 2
    await world.say(pull, "rhea", "Thanks @hana!")
    await world.merge(pull, "rhea")
    assert "rhea" in world.pinged(await world.open("olu", ["guide/api.rst"], body=f"Follow up to #{pull.number}"))


async def test_a_self_merge_with_a_late_cc_requests_nobody_and_teaches_no_reviewer(world):
    pull = await world.open("quinn", ["ir/expr.h"], title="[REFACTOR][IR] Add a suffix", body="#12")
    await world.merge(pull, "quinn")
    await world.say(pull, "quinn", "cc @rhea @sol @uma @ada")
    assert requested(pull) == []
    following = await world.open("olu", ["ir/expr.h"])
    assert "**quinn** reviewed" not in world.said(following)[0]
    assert not {"rhea", "sol", "uma"} & set(world.pinged(following))


async def test_a_collaborator_brings_in_two_people_and_a_third_merges(world):
    pull = await world.open("luke", ["relay/composite.cc"], title="[RELAY] Drop an attribute")
    before = sticky.parse(world.said(pull)[0])
    await world.say(pull, "sol", "cc @uma @rhea")
    assert requested(pull) == ["uma", "rhea"]
    assert sticky.parse(world.said(pull)[0]) == before
    await world.merge(pull, "quinn")
    assert "quinn" in world.pinged(await world.open("luke", ["relay/composite.cc"], title="[RELAY] Drop another"))
