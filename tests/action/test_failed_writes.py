"""A write that fails once loses nothing and doubles nothing."""

from datetime import timedelta

import pytest

from bot.offline.github.webhooks import about_pull


@pytest.mark.parametrize("fault", ["502", "lost reply"])
@pytest.mark.parametrize("method, path_end", [("POST", "/issues"), ("PATCH", "/issues/82")], ids=["making", "closing"])
async def test_the_first_opt_out_outlasts_a_failure_on_the_preferences_issue(world, fault, method, path_end):
    issue = await world.open(is_issue=True)
    faults = [fault]
    world.github.fault_for = lambda each: (
        faults.pop() if faults and each.method == method and each.path.endswith(path_end) else None
    )
    command = await world.say(issue, "ada", "/usher optout")
    assert faults == []
    assert (command.reactions, [home.closed for home in world.homes()]) == (["+1"], [True])
    assert world.pinged(await world.open()) == ["lin"]


async def test_a_post_that_lands_after_its_connection_dropped_is_not_sent_again(world):
    posts = []

    def hold_the_first_post(request):
        if posts and request.at >= posts[0] + timedelta(seconds=5):
            world.github.land_held()
        if request.method == "POST" and request.path.endswith("/comments"):
            posts.append(request.at)
            return "held" if len(posts) == 1 else None

    world.github.fault_for = hold_the_first_post
    await world.deliver(about_pull(pull := world.new_pull(), "opened"))
    assert (len(posts), len(world.said(pull)), world.pinged(pull)) == (1, 1, ["ada"])


async def test_the_summary_tells_of_an_opt_out_that_could_not_be_kept(world):
    pull = await world.open()
    world.repository.has_issues = False
    await world.say(pull, "ada", "/usher optout")
    assert "A preference was not saved" in world.summary
