"""Someone's return or new subscription is no reason for a ping on a pull request that has not changed."""

import pytest

from tests.world import requested

pytestmark = pytest.mark.both_forms


async def test_someone_who_was_away_when_named_is_requested_only_if_named_again(world):
    await world.say(await world.open(is_issue=True), "mei", "/usher away 3d")
    pull = await world.open(body="cc @mei")
    await world.advance(days=4)
    await world.say(pull, "tomas", "/usher why")
    assert requested(pull) == []
    await world.say(pull, "tomas", "cc @mei")
    assert requested(pull) == ["mei"]


async def test_a_new_subscriber_is_told_only_once_the_work_goes_on(world):
    pull = await world.open(title="[net] A change")
    await world.say(await world.open(is_issue=True), "noor", "/usher subscribe net")
    await world.advance(days=4)
    assert "noor" not in world.pinged(pull)
    await world.push(pull)
    assert "noor" in world.pinged(pull)
