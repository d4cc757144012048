"""The Action shares its login with other workflows or with a person, and its token can change."""

import pytest

from tests.world import DOCS, mentioned

WORKFLOWS = "github-actions[bot]"


def welcomes(pull):
    return [each.body for each in pull.comments if "Thanks for" in each.body]


@pytest.mark.parametrize("loses_cache", [0, 1])
@pytest.mark.parametrize("is_gone", [False, True], ids=["stays", "has left"])
@pytest.mark.parametrize("next_login", [WORKFLOWS, "kenji", "own-app[bot]"])
async def test_a_new_token_keeps_every_opt_out_and_comment(world, next_login, is_gone, loses_cache):
    world.login, world.loses_cache = "noor", loses_cache
    talk = await world.open(is_issue=True)
    await world.say(talk, "ada", "/usher optout")
    old = await world.open(files=DOCS)
    await world.sweep(days=4)
    talk.comments.clear()
    if is_gone:
        del world.repository.collaborators[world.github.user("noor")]
    world.login = next_login
    await world.push(old)
    assert [mentioned(body) for body in welcomes(old)] == [["mei", "ines"]]
    assert world.pinged(await world.open()) == ["lin"]


async def test_a_new_token_believes_a_maintainers_seal_where_nobody_has_any_preferences(world):
    world.login, world.loses_cache = "noor", 1
    old = await world.open()
    world.login = WORKFLOWS
    await world.advance(days=2)
    assert [mentioned(body) for body in welcomes(old)] == [["ada", "lin"]]


@pytest.mark.parametrize("is_draft", [True, False])
@pytest.mark.parametrize("deed", ["deletes", "ticks a box in"])
async def test_what_a_person_does_to_another_workflows_comment_silences_nothing(world, deed, is_draft):
    world.loses_cache = 0
    await world.sweep()
    pull, person = world.new_pull(draft=is_draft), world.github.user("mei")
    report = world.github.add_comment(pull, world.github.user(WORKFLOWS), "- [ ] Deploy a preview")
    if deed == "deletes":
        world.github.delete_comment(report.id, person)
    else:
        world.github.edit_comment(report.id, "- [x] Deploy a preview", person)
    await (world.change(pull, "ready_for_review", draft=False) if is_draft else world.sweep())
    assert [mentioned(body) for body in welcomes(pull)] == [["ada"]]


@pytest.mark.parametrize("deed", ["overwrites", "deletes", "deletes with no trace"])
async def test_another_workflow_that_destroys_ushers_comments_brings_no_second_ping(world, deed):
    world.configure("reminders: {after_days: 1}")
    pull, login = await world.open(), world.github.user(WORKFLOWS)
    await world.advance(days=3)
    world.github.requests.clear()
    for _ in range(3):
        for comment in [each for each in pull.comments if each.author is login]:
            if deed == "overwrites":
                world.github.edit_comment(comment.id, "Coverage: 81%", login)
            else:
                world.github.delete_comment(comment.id, login)
        pull.timeline = [] if deed == "deletes with no trace" else pull.timeline
        await world.push(pull)
        assert "deleted or overwritten" in world.summary
        await world.advance(days=2)
    assert not [each for each in world.github.requests if each.is_write]


async def test_suggest_is_refused_once_the_record_of_who_was_asked_is_gone(world):
    pull = await world.open()
    world.github.delete_comment(pull.comments[0].id)
    assert (await world.say(pull, "mei", "/usher suggest")).reactions == ["confused"]
    assert world.pinged(pull) == []


@pytest.mark.parametrize("change", ["conflict", "dismissal", "draft"])
@pytest.mark.parametrize("next_login", ["kenji", WORKFLOWS])
async def test_a_label_that_was_set_with_a_persons_token_still_moves(world, change, next_login):
    world.configure("stages:")
    world.login = "kenji"
    pull = await world.open()
    await world.review(pull, "ada")
    assert pull.labels == ["ready-to-merge"]
    world.login = next_login
    pull.conflicts = change == "conflict"
    if change == "dismissal":
        pull.reviews[0].state = "DISMISSED"
        pull.touch()
    elif change == "draft":
        await world.change(pull, "converted_to_draft", draft=True)
    await world.sweep()
    assert pull.labels == ["waiting-on-review" if change == "dismissal" else "waiting-on-author"]


async def test_a_maintainer_whose_token_it_is_can_react_to_a_pull_request_without_silencing_usher(world):
    world.login = "mei"
    pull = await world.open(draft=True)
    world.github.react(pull, world.github.user("mei"), "heart")
    await world.change(pull, "ready_for_review", draft=False)
    assert world.pinged(pull) == ["ada"]


async def test_with_the_workflows_token_a_merge_queue_is_refused_and_the_fix_is_named(world):
    world.configure("merge:")
    world.repository.has_merge_queue = True
    pull = await world.open()
    await world.review(pull, "ada")
    assert (await world.say(pull, "ada", "/usher merge")).reactions == ["confused"]
    assert not pull.queued and "Give the action an App's token" in world.said(pull)[-1]


async def test_a_classic_token_that_may_not_read_teams_goes_on_without_their_names(world, monkeypatch):
    make_token = world.github.token_for

    def without_the_scope(*args, **permissions):
        token = make_token(*args, **permissions)
        world.github.tokens[token][0].may_read_teams = False
        return token

    monkeypatch.setattr(world.github, "token_for", without_the_scope)
    world.login = "mei"
    assert world.pinged(await world.open()) == ["ada"]
