"""Both forms go on after something has stood in the way, and what people undid stays undone."""

import pytest

from bot.dispatch.feature import PULL_CHANGED, Feature
from bot.offline.github.model import Check
from bot.offline.github.webhooks import about_pull
from tests.world import DOCS, requested

pytestmark = pytest.mark.both_forms


async def test_work_that_a_broken_config_held_back_is_done_once_it_is_fixed(world):
    world.configure("reminders: {after_days: 7")
    pull = await world.open(body="cc @noor", title="[net] A change")
    await world.advance(days=3)
    assert (world.pinged(pull), requested(pull)) == ([], [])

    world.configure("reminders: {after_days: 7}\ntopics: {teams: {net: kenji}}")
    await world.advance(hours=7)
    assert requested(pull) == ["noor"] and "kenji" in world.pinged(pull) and "Config error" not in world.said(pull)[0]
    await world.advance(days=7)
    assert "this is waiting for" in world.said(pull)[1]


async def test_a_timer_that_falls_due_while_the_config_is_broken_is_not_lost(world):
    pull = await world.open()
    world.configure("reviewers: {nevr: [lin]}")
    await world.advance(days=3)
    world.configure("")
    await world.advance(hours=7)
    assert world.pinged(pull) == ["ada", "lin"]


@pytest.mark.parametrize("is_draft", [True, False])
@pytest.mark.parametrize("after_a_push", [True, False])
async def test_a_stage_label_that_a_maintainer_removed_stays_off_until_the_next_move(world, is_draft, after_a_push):
    world.configure("stages:")
    pull = await world.open(draft=is_draft)
    if after_a_push:
        await world.push(pull)
    await world.change(pull, "unlabeled", by="mei", labels=[])
    await world.advance(days=3)
    assert pull.labels == [] and len(pull.comments) == (not is_draft)
    await world.push(pull)
    assert len(pull.labels) == 1


async def test_a_label_by_hand_gives_way_to_a_later_draft(world):
    world.configure("stages:")
    pull = await world.open()
    await world.say(pull, "ada", "Please rebase.")
    pull.add_label("waiting-on-review", world.github.user("lin"))
    await world.change(pull, "labeled", "lin")
    await world.change(pull, "converted_to_draft", draft=True)
    assert pull.labels == ["waiting-on-author"]


async def test_what_a_feature_does_once_is_done_once_where_usher_had_no_comment(bare_world):
    feature = Feature("triage")

    @feature.register("pull_request", action=PULL_CHANGED)
    async def label_once(event, pull):
        if pull.once("triage"):
            pull.edit("add label", "triage")

    world = bare_world
    world.features = (*world.features, feature)
    await world.restart()
    await world.install()
    pull = await world.open(draft=True)
    assert pull.labels == ["triage"]
    await world.change(pull, "unlabeled", by="mei", labels=[])
    await world.change(pull, "ready_for_review", draft=False)
    [comment] = world.said(pull)
    assert pull.labels == [] and "Thanks" in comment and world.pinged(pull) == ["ada"]


@pytest.mark.app_only("the Action's workflow always has `issues: write`")
async def test_a_label_that_cannot_be_created_is_reported_and_follows_once_it_exists(world):
    world.configure("stages:")
    world.repository.installation.permissions["issues"] = "read"
    world.repository.missing_labels = {"waiting-on-author"}
    pull = await world.open(draft=True)
    await world.advance(minutes=1)
    assert pull.labels == [] and '"waiting-on-author" does not exist' in (await world.stored()).notices["labels"]
    world.repository.missing_labels = set()
    await world.advance(hours=13)
    assert pull.labels == ["waiting-on-author"] and (await world.stored()).notices == {}


@pytest.mark.app_only("it is about jobs that run together")
async def test_someone_who_passes_before_their_assignment_is_made_is_not_assigned(world):
    world.configure("reviewers: {assign: true}")
    world.fail_next("502", lambda request: request.path.endswith("/assignees"))
    await world.send(about_pull(pull := world.new_pull(), "opened"))
    await world.advance(seconds=1)
    await world.say(pull, "ada", "/usher pass")
    await world.advance(minutes=1)
    assert [who.login for who in pull.assignees] == ["lin"]


async def test_someone_who_was_away_when_they_were_named_is_not_requested_on_their_return(world):
    await world.say(await world.open(is_issue=True), "noor", "/usher away 3d")
    pull = await world.open(body="cc @noor")
    await world.advance(days=4)
    await world.push(pull)
    assert requested(pull) == []
    await world.say(pull, "tomas", "cc @noor")
    assert requested(pull) == ["noor"]


@pytest.mark.parametrize("is_heard", [True, False])
async def test_an_approval_that_github_moves_to_the_new_head_does_not_count(world, is_heard):
    world.configure("merge: {allow_author: true}\nstages:")
    pull = await world.open()
    await world.review(pull, "ada")
    pull.force_push("f" * 40, pull.author)
    await (world.change(pull, "synchronize") if is_heard else world.advance(seconds=2))
    await world.say(pull, "tomas", "/usher merge")
    assert pull.merged_at is None and "has approved the head commit" in world.said(pull)[-1]
    assert pull.labels == ["waiting-on-review"]


@pytest.mark.app_only("the Action is never sure that it has been told of every push")
async def test_a_force_push_after_the_merge_command_stops_it_before_its_delivery_has_come(world):
    world.configure("merge:")
    pull = await world.open()
    world.github.add_check(world.repository, pull.head, Check("ci"))
    await world.review(pull, "ada")

    def force_push(request):
        if request.path == "Thread":
            world.github.fault_for = lambda request: None
            pull.force_push(pull.head, pull.author)  # away and back, so that nothing else differs

    world.github.fault_for = force_push
    await world.say(pull, "ada", "/usher merge")
    assert pull.merged_at is None and "a push after the command" in world.said(pull)[-1]


async def test_never_holds_under_the_new_login_of_a_renamed_account(world):
    await world.open(files=DOCS)
    await world.advance(minutes=10)
    world.github.rename_user("ada", "ada-new")
    del world.repository.collaborators[world.github.user("ada-new")]  # so only the history and the profile know her
    world.configure("reviewers: {never: [ada-new]}")
    assert world.pinged(await world.open()) == ["lin"]


async def test_a_thread_whose_query_always_times_out_is_read_in_parts(world):
    def too_large(request):
        return "timeout" if request.path == "Thread" and request.body["variables"].get("inFull", True) else None

    world.configure("stages:")
    world.github.fault_for = too_large
    pull = await world.open()
    for _ in range(60):
        world.github.add_comment(pull, None, "By a deleted account")
    await world.say_inline(pull, "ada", "Why is this needed?")
    await world.advance(minutes=1)
    assert world.pinged(pull) == ["ada"] and pull.labels == ["waiting-on-author"]
