"""Newcomers take turns, spam gets no asks, and a project can want a label first."""

import pytest

from bot.offline.github.webhooks import about_pull
from tests.world import requested

pytestmark = pytest.mark.both_forms
IN_LINE = "waiting for a free place"


async def flood(world, count=5, author="newbie", **details):
    return [await world.open(author, **details) for _ in range(count)]


def asked_on(world, pulls):
    return [place for place, pull in enumerate(pulls) if world.pinged(pull) or requested(pull)]


async def test_a_flood_gets_a_few_asks_and_one_reminder_for_each_place(world):
    world.configure("stages: on\nreminders: on")
    pulls = await flood(world, 15)
    await world.advance(days=9)
    assert asked_on(world, pulls) == [0, 1, 2]
    assert sum("this is waiting for" in body for pull in pulls for body in world.said(pull)) == 3
    for pull in pulls[3:]:
        [comment] = world.said(pull)
        assert "Thanks for contributing" in comment and IN_LINE in comment
        assert not pull.labels and not pull.closed


@pytest.mark.parametrize("details", [{"author": "tomas"}, {"author": "kenji"}, {"association": "CONTRIBUTOR"}])
async def test_someone_with_a_merge_or_write_access_does_not_wait(world, details):
    assert len(asked_on(world, await flood(world, **details))) == 5


async def test_a_maintainer_whom_the_list_leaves_out_does_not_wait(world):
    world.repository.collaborators[hidden := world.github.user("hidden")] = "write"
    world.repository.hidden_from_workflows.add(hidden)
    assert len(asked_on(world, await flood(world, author="hidden"))) == 5


async def test_the_number_of_places_can_be_set(world):
    world.configure("reviewers: {newcomer_pulls: 1}")
    assert asked_on(world, await flood(world)) == [0]


async def test_the_oldest_moves_up_soon_after_a_maintainer_closes_one(world):
    pulls = await flood(world)
    await world.change(pulls[1], "closed", "ada", closed=True)
    assert asked_on(world, pulls) == [0, 1, 2]
    await world.advance(minutes=10)
    await world.advance(minutes=10)
    assert asked_on(world, pulls) == [0, 1, 2, 3]
    assert IN_LINE not in world.said(pulls[3])[0]


async def test_closing_a_whole_flood_pings_nobody(world):
    pulls = await flood(world, 8)
    for pull in pulls:
        await world.change(pull, "closed", "ada", closed=True)
        await world.advance(minutes=1)
    await world.advance(days=2)
    assert asked_on(world, pulls) == [0, 1, 2]


async def test_after_a_merge_all_move_up(world):
    pulls = await flood(world)
    await world.merge(pulls[0], "ada")
    await world.advance(minutes=5)
    assert len(asked_on(world, pulls)) == 5


async def test_closing_and_reopening_gains_nothing(world):
    pulls = await flood(world, 7)
    for pull in pulls:
        await world.change(pull, "closed", closed=True)
        await world.advance(hours=1)
    for pull in reversed(pulls):
        await world.change(pull, "reopened", closed=False)
    await world.advance(days=5)
    assert asked_on(world, pulls) == [0, 1, 2]


async def test_a_place_that_its_author_gave_up_is_free_after_a_day(world):
    pulls = await flood(world)
    await world.change(pulls[0], "closed", closed=True)
    await world.advance(hours=23)
    assert asked_on(world, pulls) == [0, 1, 2]
    await world.advance(hours=2)
    assert asked_on(world, pulls) == [0, 1, 2, 3]


async def test_one_that_is_reopened_late_takes_its_place_back_from_the_newest(world):
    world.configure("reviewers: {newcomer_pulls: 1}")
    first, second = await flood(world, 2)
    await world.change(first, "closed", closed=True)
    await world.advance(hours=25)
    await world.change(first, "reopened", closed=False)
    await world.advance(days=7)
    assert (len(world.pinged(first)), len(world.pinged(second))) == (2, 1)


async def test_drafts_take_no_place_but_toggling_them_gains_none(world):
    pulls = await flood(world, 6, draft=True)
    for pull in reversed(pulls):
        await world.change(pull, "ready_for_review", draft=False)
    for pull in pulls[3:]:
        await world.change(pull, "converted_to_draft", draft=True)
    await world.advance(days=3)
    assert asked_on(world, pulls) == [3, 4, 5]


async def test_pull_requests_from_before_the_installation_take_no_place(bare_world):
    for _ in range(3):
        bare_world.new_pull("newbie")
    await bare_world.advance(hours=1)
    await bare_world.install()
    assert bare_world.pinged(await bare_world.open("newbie")) == ["ada"]


async def test_a_flood_that_is_longer_than_githubs_page_still_waits(world):
    await flood(world, 3)
    for _ in range(120):
        world.new_pull("newbie", closed=True)
    assert IN_LINE in world.said(await world.open("newbie"))[0]


@pytest.mark.parametrize("way", ["review", "request", "suggest", "cc", "claim"])
async def test_a_maintainer_lets_one_through(world, way):
    world.configure("stages: on")
    *_, waiting, pull = await flood(world)
    if way == "review":
        await world.review(pull, "mei")
    elif way == "request":
        await world.request_review(pull, "lin", by="mei")
    else:
        await world.say(pull, "mei", "cc @lin" if way == "cc" else f"/usher {way}")
    assert IN_LINE not in world.said(pull)[0]
    assert pull.labels == ["ready-to-merge" if way == "review" else "waiting-on-review"]
    assert IN_LINE in world.said(waiting)[0]


async def test_neither_the_author_nor_a_passer_by_nor_mere_talk_lets_one_through(world):
    world.configure("reviewers: {assign: true}\ntopics: {teams: {net: [noor]}}")
    *_, pull = await flood(world, 4, title="[net] A change")
    await world.say(pull, "newbie", "r? lin")
    await world.review(pull, "stranger")
    await world.say(pull, "mei", "Please open fewer pull requests at once.")
    await world.request_review(pull, "ines", by="newbie")  # as GitHub does for a code owner
    command = await world.say(pull, "newbie", "/usher suggest")
    await world.advance(days=5)
    assert command.reactions == ["confused"]
    assert (world.pinged(pull), requested(pull), pull.assignees) == ([], ["ines"], [])


@pytest.mark.parametrize("label", ["spam", "Invalid", "triage/invalid", "AI slop", "status: spam"])
async def test_a_label_for_spam_stops_all_asking(world, label):
    world.configure("stages: on\nreminders: on")
    pull = await world.open("newbie")
    await world.label(pull, label)
    await world.say(pull, "ada", "/usher pass")
    command = await world.say(pull, "newbie", "/usher suggest")
    await world.advance(days=20)
    assert (world.pinged(pull), pull.labels, command.reactions) == (["ada"], [label], ["confused"])


async def test_labelling_one_as_spam_lets_no_other_in(world):
    pulls = await flood(world)
    await world.label(pulls[0], "spam")
    await world.advance(days=3)
    assert asked_on(world, pulls) == [0, 1, 2]


async def test_a_required_label_holds_back_only_those_without_write_access(world):
    world.configure("reviewers: {require_labels: [accepted, vouched]}")
    outsiders, maintainers = await world.open("tomas"), await world.open("kenji")
    assert (world.pinged(outsiders), world.pinged(maintainers)) == ([], ["ada"])
    assert "one of the labels `accepted, vouched`" in world.said(outsiders)[0]
    await world.label(outsiders, "not accepted")
    assert world.pinged(outsiders) == []
    await world.label(outsiders, "Vouched")
    assert world.pinged(outsiders) == ["ada"]


async def test_a_required_label_counts_on_an_issue_that_it_closes(world):
    world.configure("reviewers: {require_labels: [accepted]}")
    accepted, undecided = await world.open(is_issue=True, labels=["accepted"]), await world.open(is_issue=True)
    assert world.pinged(await world.open(body=f"Fixes #{accepted.number}")) == ["ada"]
    assert world.pinged(await world.open(body=f"See #{accepted.number}")) == []
    pull = await world.open(body=f"Closes #{undecided.number}")
    assert world.pinged(pull) == []
    await world.label(undecided, "accepted")
    await world.advance(minutes=15)
    assert world.pinged(pull) == ["ada"]


async def test_a_label_in_another_repository_does_not_count(world):
    world.configure("reviewers: {require_labels: [accepted]}")
    theirs = world.github.add_repository("tomas/own")
    issue = world.new_pull(repository=theirs, is_issue=True, labels=["accepted"])
    assert world.pinged(await world.open(body=f"Fixes tomas/own#{issue.number}")) == []


async def test_an_accepted_issue_that_is_closed_already_does_not_count(world):
    world.configure("reviewers: {require_labels: [accepted]}")
    issue = world.new_pull(is_issue=True, labels=["accepted"], closed=True)
    assert world.pinged(await world.open(body=f"Fixes #{issue.number}")) == []


@pytest.mark.parametrize("details", [{"body": "Depends on #84"}, {"conflicts": True}, {"body": "r? @ghost"}])
async def test_one_that_cannot_be_reviewed_yet_takes_no_place(world, details):
    pulls = [world.new_pull("newbie", **details) for _ in range(3)] + [world.new_pull("newbie")]
    await world.deliver(*(about_pull(pull, "opened") for pull in pulls))
    assert asked_on(world, pulls) == [3]


async def test_one_without_a_required_label_takes_no_place(world):
    world.configure("reviewers: {require_labels: [accepted]}")
    pulls = await flood(world, 4)
    await world.label(pulls[3], "accepted")
    assert asked_on(world, pulls) == [3]


@pytest.mark.parametrize("words", ["cc @lin", "/usher claim"])
async def test_a_collaborator_without_write_access_lets_none_through(world, words):
    world.repository.collaborators[world.github.user("reader")] = "read"
    *_, pull = await flood(world, 4)
    await world.say(pull, "reader", words)
    await world.advance(days=4)
    assert (world.pinged(pull), requested(pull)) == ([], [])
