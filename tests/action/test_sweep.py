"""The sweep alone, as on a public repository that blocks `pull_request_target`."""

from datetime import timedelta

import pytest

from bot.action.inputs import WORKFLOW_PATH
from bot.offline.github.model import Check, Review, Run
from bot.offline.github.webhooks import about_pull
from bot.offline.made_up import made_up_history
from tests.world import DOCS


@pytest.fixture(params=["with the cache", "without"])
def sweep(request, world):
    world.loses_cache = request.param == "without"

    async def after(**duration):
        world.clock.moment += timedelta(**duration or {"hours": 1})
        world.github.requests.clear()
        await world.run()
        world.clock.moment += timedelta(minutes=1)
        return list(world.github.requests)

    return after


async def test_it_greets_asks_the_next_answers_labels_and_reminds(world, sweep):
    world.configure("stages:\nreminders:")
    pull = world.new_pull()
    await sweep()
    assert (world.pinged(pull), pull.labels) == (["ada"], ["waiting-on-review"])
    await sweep(hours=25)
    assert world.pinged(pull) == ["ada", "lin"]
    pull.add_review(
        Review(world.github.user("lin"), "CHANGES_REQUESTED", pull.head, world.clock.now(), body="/usher why")
    )
    await sweep()
    assert pull.labels == ["waiting-on-author"] and "**lin** reviewed" in world.said(pull)[1]
    await sweep(days=7)
    assert world.said(pull)[2].startswith("@tomas")
    pull.head, pull.updated_at = "f" * 40, world.clock.now()
    await sweep()
    assert pull.labels == ["waiting-on-review"]
    pull.merge(world.github.user("ada"), world.clock.now())
    await sweep()
    assert pull.labels == [] and len(world.said(pull)) == 3


async def test_it_leaves_older_pull_requests_alone_but_answers_new_commands_there(world, sweep):
    world.clock.moment -= timedelta(hours=1)
    old = world.new_pull()
    before = world.github.add_comment(old, old.author, "/usher help")
    world.clock.moment += timedelta(hours=2)
    await sweep()
    assert world.said(old) == []
    after = world.github.add_comment(old, old.author, "/usher why")
    await sweep()
    await sweep()
    assert (before.reactions, after.reactions, len(world.said(old))) == ([], ["+1"], 1)


async def test_an_opt_out_on_another_thread_counts_before_a_greeting(world, sweep):
    pull = world.new_pull()
    world.github.add_comment(world.repository.pulls[1], world.github.user("ada"), "/usher optout")
    await sweep()
    assert world.pinged(pull) == ["lin"]


async def test_a_command_that_someone_edited_in_does_not_merge_or_speak_for_another(world, sweep):
    world.configure("merge:")
    pull = await world.open()
    await world.review(pull, "ada")
    own, others = (world.github.add_comment(pull, world.github.user(login), "Hello") for login in ("noor", "lin"))
    world.github.edit_comment(own.id, "/usher merge", own.author)
    world.github.edit_comment(others.id, "/usher optout", own.author)
    await sweep(minutes=5)
    assert (pull.merged_at, own.reactions, others.reactions) == (None, ["confused"], [])


async def test_an_idle_sweep_of_500_open_pull_requests_reads_none_of_them(world, sweep):
    world.configure("reviewers: off")
    pulls = [world.new_pull(files=DOCS) for _ in range(500)]
    while not all(pull.comments for pull in pulls):
        await sweep()
        assert "The next sweep does the rest" in world.summary or all(pull.comments for pull in pulls)
    await sweep()  # which reads what was said on those that the last one changed
    requests = await sweep()
    assert len(requests) <= 10
    assert [each.body["variables"]["number"] for each in requests if each.path == "Thread"] == [0]  # the settings
    assert {len(pull.comments) for pull in pulls} == {1}


async def test_it_stops_cleanly_when_the_budget_is_low_and_loses_nothing(world, sweep):
    pull, world.github.points_left = world.new_pull(), 500
    await sweep()
    assert world.said(pull) == [] and "left to other workflows" in world.summary
    world.github.points_left = 5000
    await sweep()
    assert world.pinged(pull) == ["ada"]


async def test_with_no_workflow_file_the_first_run_is_the_installation(world):
    world.loses_cache, old = 0, world.new_pull()
    del world.repository.added_at[WORKFLOW_PATH]
    world.clock.moment += timedelta(hours=1)
    await world.run()
    new = world.new_pull()
    await world.advance(hours=1)
    assert (world.said(old), world.pinged(new)) == ([], ["ada"])


@pytest.mark.parametrize("author", ["tomas", "newcomer"])
async def test_a_warm_run_for_an_opened_pull_request_makes_at_most_five_requests(world, author):
    world.loses_cache, world.repository.files["CODEOWNERS"] = 0, "* @lin"
    await world.run()
    world.github.requests.clear()
    assert len(world.pinged(await world.open(author))) == 1
    assert len(world.github.requests) <= 5


async def test_each_run_in_a_burst_of_pull_requests_makes_at_most_five_requests(world):
    world.loses_cache = 0
    await world.run()
    for _ in range(60):
        world.github.requests.clear()
        world.clock.moment += timedelta(seconds=3)
        await world.open()
        assert len(world.github.requests) <= 5


async def test_an_events_run_keeps_the_history_that_it_had_to_read(world):
    world.loses_cache = 0
    await world.open()
    world.github.requests.clear()
    await world.open()
    assert len(world.github.requests) <= 5
    assert list(world.folder.rglob("usher.cache"))


async def test_with_no_cache_and_2000_merges_an_events_run_reads_only_a_few_pages(world):
    world.loses_cache, large = 1, world.github.add_repository("made-up/large")
    world.github.add_history(large, made_up_history(2300, world.clock.now()))
    await world.install(large)
    assert world.pinged(await world.open(repository=large))
    assert len(world.github.requests) <= 15


@pytest.mark.parametrize("damage", [b"", b"rubbish", None])
async def test_a_damaged_cache_costs_only_time(world, damage):
    world.loses_cache = 0
    await world.run()
    [file] = world.folder.rglob("usher.cache")
    file.write_bytes(file.read_bytes()[:-9] if damage is None else damage)
    assert world.pinged(await world.open()) == ["ada"]


@pytest.mark.parametrize("is_private", [True, False])
async def test_someone_whom_the_token_cannot_list_is_asked_about_and_someone_gone_is_not_asked(world, is_private):
    world.configure("reviewers: {notify: request}")
    world.repository.private, world.repository.hidden_from_workflows = is_private, {world.github.user("lin")}
    del world.repository.collaborators[world.github.user("ada")]
    assert [who.login for who in (await world.open()).requested] == ["lin"]
    assert sum(request.path.endswith("/permission") for request in world.github.requests) == 2


async def test_a_long_list_of_people_to_tell_leaves_room_to_ask_about_the_reviewer(world):
    world.configure(f"reviewers: {{always: {{src/: {[f'stranger-{number}' for number in range(30)]}}}}}")
    world.repository.private, world.repository.hidden_from_workflows = True, {world.github.user("ada")}
    assert world.pinged(await world.open()) == ["ada"]


@pytest.mark.parametrize(
    ("event", "is_hidden", "merges"),
    [("pull_request_target", False, True), ("pull_request_target", True, True), ("pull_request", False, False)],
)
async def test_a_merge_leaves_out_ushers_own_jobs(world, event, is_hidden, merges):
    world.configure("merge:")
    world.repository.files[WORKFLOW_PATH], world.repository.private = "name: Usher", is_hidden
    world.permissions.pop("actions" if is_hidden else "", None)
    pull = world.new_pull()
    world.repository.runs[pull.head] = [run := Run(1, 1, "cancelled", event, path=WORKFLOW_PATH)]
    world.github.add_check(world.repository, pull.head, Check("usher", "CANCELLED", run=run))
    await world.deliver(about_pull(pull, "opened"))
    await world.review(pull, "ada")
    await world.say(pull, "ada", "/usher merge")
    assert bool(pull.merged_at) == merges
