"""Usher asks until a pull request has the approvals that it needs, and only those who can give them."""

import pytest

from bot.offline.github.model import BranchRule, Review
from bot.store import changes

pytestmark = pytest.mark.both_forms

REVIEW, MERGE = "waiting-on-review", "ready-to-merge"
TWO_AREAS = ["src/parser/lexer.py", "docs/intro.md"]


@pytest.fixture(autouse=True)
def stages_on(world):
    world.configure("stages:\nmerge:")


async def want_two(world, source):
    if source == "config":
        world.configure("stages:\nmerge:\nreviewers: {approvals: 2}")
    elif source == "history":
        for _ in range(30):
            pull = world.new_pull()
            pull.reviews = [
                Review(world.github.user(who), "APPROVED", pull.head, pull.created_at) for who in ("ada", "lin")
            ]
            await world.merge(pull, "ada")
        await world.advance(hours=7)
    else:
        world.repository.protected_branches["main"] = BranchRule(2, is_of_a_ruleset=source == "ruleset")


@pytest.mark.parametrize("source", ["config", "protection", "ruleset", "history"])
async def test_after_one_of_two_approvals_and_the_usual_silence_the_next_is_asked(world, source):
    await want_two(world, source)
    pull = await world.open()
    first, *_ = asked = world.pinged(pull)
    await world.review(pull, first)
    await world.advance(hours=20)
    assert (world.pinged(pull), pull.labels) == (asked, [REVIEW])
    await world.advance(days=2)
    [second] = world.pinged(pull)
    assert {first, second} == {"ada", "lin"} and "1 more approval (2 are" in world.said(pull)[0]
    await world.review(pull, second)
    await world.advance(days=10)
    assert (world.pinged(pull), pull.labels) == ([second], [MERGE])


@pytest.mark.parametrize(("source", "is_merged"), [("config", False), ("ruleset", False), ("history", True)])
async def test_merge_obeys_what_is_stated_but_not_what_is_only_usual(world, source, is_merged):
    await want_two(world, source)
    pull = await world.open()
    await world.review(pull, "ada")
    await world.say(pull, "ada", "/usher merge")
    assert bool(pull.merged_at) == is_merged


async def test_nobody_more_is_asked_while_a_second_reviewer_is_at_work(world):
    await want_two(world, "config")
    pull = await world.open()
    await world.say_inline(pull, "noor", "Why a list?")
    await world.say(pull, "tomas", "It keeps the order.")
    await world.review(pull, "ada")
    await world.advance(days=10)
    assert (world.pinged(pull), pull.labels) == (["ada"], [REVIEW])


async def test_an_approval_in_a_comment_brings_the_next_ask_without_stages_too(world):
    world.configure("reviewers: {approvals: 2}")
    pull = await world.open()
    await world.review(pull, "ada", "COMMENTED", "Why a list?")
    await world.say(pull, "tomas", "It keeps the order.")
    await world.say(pull, "ada", "LGTM")
    await world.advance(days=3)
    assert world.pinged(pull) == ["lin"]


async def test_a_branchs_rule_counts_only_formal_reviews(world):
    world.repository.protected_branches["main"] = BranchRule(1)
    pull = await world.open()
    await world.say(pull, "ada", "LGTM")
    assert pull.labels == [REVIEW]


@pytest.mark.parametrize("way", ["review", "comment"])
async def test_an_approval_by_someone_who_cannot_merge_is_not_enough(world, way):
    world.repository.collaborators[world.github.user("ada")] = "read"
    pull = await world.open()
    await (world.review(pull, "ada") if way == "review" else world.say(pull, "ada", "LGTM"))
    assert "lin" not in world.pinged(pull)
    await world.advance(days=3)
    assert "lin" in world.pinged(pull) and pull.labels == [REVIEW]


async def test_an_approver_in_owners_is_asked_after_a_reviewer_and_merge_waits_for_them(world):
    world.repository.files["OWNERS"] = "approvers: [noor]\nreviewers: [ada, lin]"
    pull = await world.open()
    await world.review(pull, "ada")
    await world.say(pull, "ada", "/usher merge")
    assert not pull.merged_at and "an owner of `src/parser/lexer.py`" in world.said(pull)[-1]
    await world.advance(days=3)
    assert (world.pinged(pull), pull.labels) == (["noor"], [REVIEW])
    await world.say(pull, "noor", "/approve")
    assert pull.labels == [MERGE]


@pytest.mark.parametrize(("needs_owners", "stage"), [(True, REVIEW), (False, MERGE)])
async def test_each_area_needs_its_code_owner_where_the_branch_says_so(world, needs_owners, stage):
    world.repository.files["CODEOWNERS"] = "/src/ @ada\n/docs/ @kenji"
    world.repository.protected_branches["main"] = BranchRule(1, needs_owners)
    pull = await world.open(files=TWO_AREAS)
    await world.review(pull, "ada")
    await world.advance(days=3)
    assert pull.labels == [stage] and ("kenji" in world.pinged(pull) or not needs_owners)
    await world.review(pull, "kenji")
    assert pull.labels == [MERGE]


async def test_it_is_not_ready_while_github_itself_wants_a_review(world):
    pull = await world.open(review_decision="REVIEW_REQUIRED")
    await world.review(pull, "ada")
    assert pull.labels == [REVIEW]


@pytest.mark.parametrize(("source", "stage"), [("protection", MERGE), ("history", REVIEW)])
async def test_a_stated_number_of_approvals_ends_the_other_requests(world, source, stage):
    await want_two(world, source)
    pull = await world.open(requested=[world.github.user(each) for each in ("ada", "lin", "noor", "mei")])
    await world.review(pull, "ada")
    await world.review(pull, "lin")
    assert pull.labels == [stage]


async def test_suggest_after_an_approval_waits_for_that_further_review(world):
    pull = await world.open()
    await world.review(pull, "ada")
    await world.say(pull, "ada", "/usher suggest")
    assert pull.labels == [REVIEW]
    await world.review(pull, "lin")
    assert pull.labels == [MERGE]


@pytest.mark.parametrize("login", ["ada", "noor"], ids=["was suggested", "has claimed it"])
async def test_someone_who_takes_themselves_off_the_assignees_has_dropped_out(world, login):
    world.configure("reminders:\nreviewers: {assign: true}")
    pull = await world.open()
    if login == "noor":
        await world.say(pull, "noor", "/usher claim")
    await world.change(pull, "unassigned", login, assignees=[who for who in pull.assignees if who.login != login])
    await world.advance(days=9)
    assert "lin" in world.pinged(pull) and login not in world.pinged(pull)


async def test_a_holder_who_loses_access_is_replaced(world):
    world.configure("reminders:")
    pull = await world.open()
    await world.say(pull, "noor", "/usher claim")
    del world.repository.collaborators[world.github.user("noor")]
    await world.advance(days=12)
    assert "lin" in world.pinged(pull) and "noor" not in world.pinged(pull)


async def test_what_is_usual_does_not_change_during_a_review(world):
    pull = await world.open()
    await world.review(pull, "ada")
    await want_two(world, "history")
    await world.change(pull, "edited")
    await world.advance(days=5)
    assert (world.pinged(pull), pull.labels) == (["ada"], [MERGE])


@pytest.mark.app_only("it reads the stored history")
async def test_the_history_keeps_those_who_approved_the_code_that_was_merged(world):
    pull = await world.open()
    await world.review(pull, "kenji")
    await world.say(pull, "mei", "ACK")
    await world.push(pull)
    await world.review(pull, "ada")
    await world.say(pull, "lin", "re-ACK 1234abc")
    await world.say(pull, "noor", "LGTM")
    await world.say(pull, "noor", "/lgtm cancel")
    await world.merge(pull, "ada")
    history = await world.services.database.read(changes.load, world.repository.id)
    assert history[-1].approvers == ["ada", "lin"]


@pytest.mark.parametrize("absence", ["away", "busy"])
async def test_the_only_one_who_can_approve_is_asked_once_they_are_back(world, absence):
    world.repository.files["OWNERS"] = "approvers: [kenji]\nreviewers: [ada, lin]\n"
    world.github.user("kenji").busy = absence == "busy"
    await world.say(await world.open(), "kenji", "/usher away 1w" if absence == "away" else "Hello")
    pull = await world.open()
    await world.review(pull, "ada")
    await world.advance(days=6)
    assert "kenji" not in world.pinged(pull)
    world.github.user("kenji").busy = False
    await world.advance(days=6)
    assert "kenji" in world.pinged(pull)


async def test_approvals_that_the_branch_keeps_after_a_push_still_count(world):
    await want_two(world, "protection")
    pull = await world.open()
    for who in ("ada", "lin"):
        await world.review(pull, who)
    pull.review_decision = "APPROVED"
    await world.push(pull)
    await world.advance(hours=1)
    assert pull.labels == [MERGE]
    pull.review_decision = "REVIEW_REQUIRED"
    await world.push(pull)
    await world.advance(hours=1)
    assert pull.labels == [REVIEW]


async def test_why_says_that_the_cap_stops_the_search_for_an_approval(world):
    world.configure("reviewers: {approvals: 2, max: 1}")
    pull = await world.open()
    await world.review(pull, "ada")
    await world.advance(days=5)
    await world.say(pull, "ada", "/usher why")
    assert "I have asked nobody further: `reviewers.max` is 1." in world.said(pull)[-1]
