"""Nobody is brought to a pull request that cannot be reviewed yet, and asking resumes by itself."""

import pytest

from bot.offline.github.model import Check, Run
from tests.world import DOCS, requested

pytestmark = pytest.mark.both_forms

REVIEW, AUTHOR = "waiting-on-review", "waiting-on-author"


@pytest.fixture(autouse=True)
def stages_and_reminders_on(world):
    world.configure("stages:\nreminders:")


@pytest.mark.parametrize(("label", "stage"), [("WIP", [AUTHOR]), ("S-blocked", []), ("blocked-by-other-PR", [])])
async def test_a_label_holds_back_every_ping_until_it_is_taken_off(world, label, stage):
    world.configure("stages:\nreminders:\nreviewers: {always: {src/: [kenji]}}\ntopics: {teams: {net: [ines]}}")
    pull = await world.open(labels=[label], title="[net] A change", body="cc @noor")
    await world.advance(days=30)
    [comment] = world.said(pull)
    assert "Thanks" in comment and f"I am waiting for the label `{label}` to be taken off" in comment
    assert (world.pinged(pull), requested(pull), pull.labels) == ([], [], [label, *stage])

    await world.change(pull, "unlabeled", "ada", labels=stage)
    await world.advance(hours=1)
    assert (world.pinged(pull), requested(pull), pull.labels) == (["kenji", "ines"], ["noor"], [REVIEW])
    assert len(world.said(pull)) == 1 and "I am waiting" not in world.said(pull)[0]


async def test_the_labels_can_be_set(world):
    world.configure("reviewers: {wait_labels: [needs-design]}")
    held, free = await world.open(labels=["Needs Design"]), await world.open(labels=["blocked"])
    assert (world.pinged(held), world.pinged(free)) == ([], ["ada"])


async def test_a_later_ask_waits_too_and_then_gets_a_whole_new_wait(world):
    pull = await world.open()
    await world.label(pull, "blocked")
    await world.advance(days=21)
    assert world.pinged(pull) == ["ada"] and "Before I ask the next reviewer" in world.said(pull)[0]
    await world.change(pull, "unlabeled", "ada", labels=[])
    await world.advance(hours=20)
    assert world.pinged(pull) == ["ada"] and "I am waiting" not in world.said(pull)[0]
    await world.advance(days=2)
    assert world.pinged(pull) == ["ada", "lin"]


async def test_a_label_for_the_author_goes_back_to_whoever_put_it_on_once_the_author_has_pushed(world):
    pull = await world.open()
    await world.label(pull, "needs rebase", by="noor")
    await world.advance(days=8)
    await world.push(pull)
    await world.advance(days=8)
    assert world.pinged(pull) == ["ada", "tomas", "noor"]


async def test_suggest_overrides_the_wait(world):
    pull = await world.open(labels=["blocked"])
    await world.say(pull, "tomas", "/usher suggest")
    assert world.pinged(pull) == ["ada"] and "I am waiting" not in world.said(pull)[0]
    await world.advance(days=10)
    assert world.pinged(pull) == ["ada"]


@pytest.mark.parametrize("details", [{"body": "Depends on #81"}, {"base": "lexer"}], ids=["in words", "by its base"])
async def test_a_stack_waits_for_the_one_below_and_then_shares_its_reviewer(world, details):
    lower = await world.open(branch="lexer")
    upper = await world.open(**details)
    await world.review(lower, "lin")
    await world.advance(days=20)
    assert (world.pinged(upper), upper.labels) == ([], []) and "`#81`, which it depends on" in world.said(upper)[0]

    await world.merge(lower, "lin")
    await world.advance(minutes=1)
    assert (world.pinged(upper), upper.labels) == (["lin"], [REVIEW])


async def test_the_end_of_an_issue_that_it_depends_on_is_found_within_a_day(world):
    issue = world.new_pull(is_issue=True)
    pull = await world.open(body=f"Blocked by #{issue.number} and #9999")
    await world.advance(days=7)
    issue.closed = True
    await world.advance(days=1, minutes=5)
    assert world.pinged(pull) == ["ada"]


async def test_conflicts_hold_back_the_first_ask_until_a_push_has_mended_them(world):
    pull = await world.open(conflicts=True)
    pull.is_merge_tested = False
    await world.push(pull)
    assert (world.pinged(pull), pull.labels) == ([], [AUTHOR])
    pull.conflicts, pull.is_merge_tested = False, False
    await world.push(pull)
    assert (world.pinged(pull), pull.labels) == (["ada"], [REVIEW])


async def test_failing_checks_are_the_authors_and_hold_back_later_asks(world):
    pull = await world.open()
    await world.report_check(pull, "tests", "FAILURE")
    await world.advance(days=8)
    assert (world.pinged(pull), pull.labels) == (["ada", "tomas"], [AUTHOR])
    assert all("the check `tests` to pass" in text for text in world.said(pull))

    await world.report_check(pull, "tests", "SUCCESS")
    await world.advance(days=1, minutes=5)
    assert pull.labels == [REVIEW]
    await world.advance(days=2)
    assert world.pinged(pull) == ["ada", "lin", "tomas"]


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("tests", "PENDING"),
        ("tests", "CANCELLED"),
        ("tests", "ACTION_REQUIRED"),
        ("nightly", "FAILURE"),
        ("Require labels", "FAILURE"),
    ],
)
async def test_a_check_that_the_author_cannot_mend_holds_nothing_back(world, name, result):
    world.github.add_check(world.repository, world.repository.head, Check("nightly", "FAILURE"))
    pull = await world.open()
    await world.report_check(pull, name, result)
    await world.advance(days=3)
    assert (world.pinged(pull), pull.labels) == (["ada", "lin"], [REVIEW])


@pytest.mark.parametrize(
    ("words", "stage"), [("That failure is unrelated.", REVIEW), ("Any idea why CI fails?", REVIEW), ("Oops.", AUTHOR)]
)
async def test_an_author_who_asks_for_help_with_a_check_hands_it_back(world, words, stage):
    pull = await world.open()
    await world.report_check(pull, "tests", "FAILURE")
    await world.say(pull, "tomas", words)
    assert pull.labels == [stage]


async def test_without_the_permission_to_read_checks_it_goes_on(world):
    world.repository.private = True
    for permissions in (world.repository.installation.permissions, getattr(world, "permissions", {})):
        permissions.pop("checks", None)
    world.github.tokens.clear()
    pull = await world.open()
    await world.report_check(pull, "tests", "FAILURE")
    await world.advance(days=3)
    assert (world.pinged(pull), await world.troubles()) == (["ada", "lin"], [])


async def test_under_wait_for_checks_the_first_ask_follows_their_passing(world):
    world.configure("reviewers: {wait_for_checks: true}")
    pull = await world.open()
    world.github.add_check(world.repository, pull.head, Check("tests", "PENDING", run=Run(1, 1, None), id=1))
    await world.advance(hours=3)
    assert world.pinged(pull) == [] and "its checks to pass" in world.said(pull)[0]
    world.repository.checks.clear()
    await world.report_check(pull, "tests", "FAILURE")
    await world.advance(days=2)
    assert world.pinged(pull) == []
    await world.push(pull)
    await world.report_check(pull, "tests", "SUCCESS")
    await world.advance(minutes=15)
    assert world.pinged(pull) == ["ada"]


async def test_under_wait_for_checks_a_pull_request_without_any_does_not_wait_for_ever(world):
    world.configure("reviewers: {wait_for_checks: true}")
    pull = await world.open(files=DOCS)
    await world.advance(minutes=25)
    assert world.pinged(pull) == ["mei"]


async def test_a_hold_stops_the_merge_but_not_the_review(world):
    pull = await world.open(labels=["do-not-merge/hold"])
    assert (world.pinged(pull), pull.labels) == (["ada"], ["do-not-merge/hold", REVIEW])
    await world.review(pull, "ada")
    await world.advance(days=30)
    assert (world.pinged(pull), pull.labels) == (["ada"], ["do-not-merge/hold"])


@pytest.mark.parametrize("end", ["title", "dismissal"])
async def test_the_reviewers_wait_starts_when_it_comes_to_them(world, end):
    pull = await world.open(title="[WIP] Faster" if end == "title" else "Faster", requested=[world.github.user("ada")])
    if end == "dismissal":
        await world.request_review(pull, "lin")
        await world.review(pull, "ada", "CHANGES_REQUESTED")
    await world.advance(days=21)
    said_before = len(world.said(pull)) or 1
    if end == "dismissal":
        pull.dismiss(world.github.user("ada"), world.github.user("noor"))
    await world.change(pull, "edited", title="Faster")
    await world.advance(days=6)
    assert (len(world.said(pull)), pull.labels) == (said_before, [REVIEW])
    await world.advance(days=2)
    assert "waiting for your review" in world.said(pull)[said_before]


async def test_why_lists_the_blockers(world):
    pull = await world.open(labels=["blocked"])
    await world.say(pull, "ada", "Why is this a list?")
    await world.say(pull, "sven", "/usher why")
    lines = world.said(pull)[-1].splitlines()
    assert lines[1:3] == [
        "- an answer to `ada` (tomas), since 2030-03-04",
        "- the label `blocked` to be taken off, since 2030-03-04",
    ]


async def test_checks_that_come_and_go_under_a_label_cause_no_edits(world):
    pull = await world.open(labels=["WIP"])
    said = world.said(pull)
    await world.report_check(pull, "tests", "FAILURE")
    await world.label(pull, "needs rebase")
    assert world.said(pull) == said


@pytest.mark.parametrize("cause", ["label", "description"])
async def test_the_stage_label_comes_back_after_a_wait(world, cause):
    other, pull = await world.open(), await world.open()
    await world.advance(hours=1)
    if cause == "label":
        await world.label(pull, "blocked")
    else:
        await world.change(pull, "edited", body=f"Depends on #{other.number}")
    await world.advance(days=1)
    assert REVIEW not in pull.labels
    await world.change(pull, "unlabeled" if cause == "label" else "edited", "ada", labels=[], body="")
    await world.advance(hours=1)
    assert pull.labels == [REVIEW]


async def test_two_that_depend_on_each_other_are_both_reviewed(world):
    first = await world.open(body="Depends on #82", draft=True)
    second = await world.open(body=f"Depends on #{first.number}")
    assert second.number == 82 and world.pinged(second) == ["ada"]


async def test_someone_elses_branch_is_a_place_to_merge_into_and_no_stack(world):
    await world.open("noor", branch="version-2")
    pull = await world.open(base="version-2")
    assert len(world.pinged(pull)) == 1


async def test_a_reviewer_can_excuse_a_failing_check(world):
    pull = await world.open()
    await world.report_check(pull, "tests", "FAILURE")
    await world.say(pull, "ada", "The CI failure is unrelated.")
    await world.advance(hours=1)
    assert pull.labels == [REVIEW]


@pytest.mark.parametrize(
    "details", [{"labels": ["blocked-by-other-PR"]}, {"labels": ["not-ready"]}, {"body": "Depends on #81"}]
)
async def test_merge_is_refused_while_it_waits(world, details):
    world.configure("merge:")
    await world.open()
    pull = await world.open(**details)
    await world.review(pull, "ada")
    await world.say(pull, "ada", "/usher merge")
    assert not pull.merged_at and "Not merged. It is waiting for" in world.said(pull)[-1]
