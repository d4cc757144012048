import pytest

from bot.offline.github.model import PullEvent
from bot.text.mentions import handles_in

pytestmark = pytest.mark.both_forms


@pytest.fixture(autouse=True)
def reminders_on(world):
    world.configure("reminders: {after_days: 7}")


def reminded(world, pull):
    return [handles_in(text) for text in world.said(pull) if "is waiting for" in text]


async def test_reminders_are_off_unless_configured(world):
    world.configure("")
    pull = await world.open()
    await world.advance(days=60)
    assert reminded(world, pull) == []


async def test_the_first_reviewer_is_reminded_a_bounded_number_of_times_across_restarts(world):
    pull = await world.open()
    await world.advance(days=6)
    assert reminded(world, pull) == []
    await world.restart()
    await world.advance(days=1, hours=1)
    assert reminded(world, pull) == [["ada"]]
    await world.advance(days=100)
    assert reminded(world, pull) == [["ada"], ["ada"]]
    assert "lin" in world.pinged(pull)  # who was only suggested, after ada, and so is not reminded


async def test_asking_for_news_does_not_put_a_reminder_off(world):
    pull = await world.open()
    for login in ("tomas", "sven"):
        await world.advance(days=3)
        await world.say(pull, login, "Any update?")
    await world.advance(days=1, hours=1)
    assert reminded(world, pull) == [["ada"]]


async def test_a_word_from_the_one_who_has_it_gives_them_their_time_again(world):
    pull = await world.open()
    await world.say(pull, "noor", "/usher claim")
    await world.advance(days=5)
    await world.say(pull, "noor", "Sorry, I'll take a look soon.")
    await world.advance(days=8)  # their time ends on a Saturday
    assert reminded(world, pull) == []
    await world.advance(days=2)
    assert reminded(world, pull) == [["noor"]]


async def test_each_turn_has_its_own_budget_and_says_what_is_waited_for(world):
    pull = await world.open()
    await world.review(pull, "ada", "CHANGES_REQUESTED")
    await world.advance(days=40)
    await world.push(pull)
    await world.advance(days=10)
    await world.push(pull)
    await world.advance(days=40)
    assert reminded(world, pull) == [["tomas"], ["tomas"], ["ada"], ["ada"]]
    assert "the changes that `ada` asked for" in world.said(pull)[1] and "your review" in world.said(pull)[3]


async def test_a_conflict_that_github_finds_only_when_asked_is_the_authors(world):
    pull = await world.open()
    await world.advance(days=6)
    pull.conflicts, pull.is_merge_tested = True, False
    await world.advance(days=2)
    assert reminded(world, pull) == []  # the author's time starts with the conflict
    await world.advance(days=7)
    assert reminded(world, pull) == [["tomas"]]
    assert "conflicts" in world.said(pull)[-1]


async def test_after_one_approval_someone_who_is_still_requested_is_reminded(world):
    pull = await world.open(requested=[world.github.user("noor"), world.github.user("mei")])
    await world.review(pull, "mei")
    await world.advance(days=8)
    assert reminded(world, pull) == [["noor"]]


async def test_an_assignee_is_reminded_in_place_of_those_suggested_and_in_their_own_time(world):
    pull = await world.open()
    await world.advance(days=6)
    await world.assign(pull, "noor")
    await world.advance(days=6)
    assert reminded(world, pull) == []
    await world.advance(days=2)
    assert reminded(world, pull) == [["noor"]]


async def test_someone_whom_the_description_mentions_is_reminded(world):
    pull = await world.open(body="It follows the design that @ada sketched.")
    await world.advance(days=7, hours=1)
    assert reminded(world, pull) == [["ada"]]


async def test_after_requested_changes_it_is_the_authors_turn_until_they_push(world):
    pull = await world.open()
    await world.review(pull, "ada", "CHANGES_REQUESTED")
    await world.advance(days=8)
    await world.push(pull)
    await world.advance(days=8)
    assert reminded(world, pull) == [["tomas"], ["ada"]]


@pytest.mark.parametrize(("author", "merger"), [("tomas", "ada"), ("noor", "noor")])
async def test_after_approval_it_is_the_turn_of_someone_who_can_merge(world, author, merger):
    pull = await world.open(author)
    await world.review(pull, "ada")
    await world.advance(days=8)
    assert reminded(world, pull) == [[merger]]
    assert "merge" in world.said(pull)[-1]


@pytest.mark.parametrize("details", [{"draft": True}, {"closed": True}])
async def test_drafts_and_closed_pull_requests_get_none(world, details):
    pull = await world.open()
    vars(pull).update(details)
    await world.advance(days=30)
    assert reminded(world, pull) == []


async def test_there_is_never_a_reminder_to_nobody(world):
    pull = await world.open()
    await world.review(pull, "ada", "CHANGES_REQUESTED")
    await world.say(await world.open(is_issue=True), "tomas", "/usher away 30d")
    await world.advance(days=29)
    assert len(world.said(pull)) == 1
    await world.advance(days=7)
    assert reminded(world, pull) == [["tomas"]]


async def test_names_given_without_a_ping_are_not_pinged_by_a_reminder(world):
    world.configure("reminders:\nreviewers: {notify: none}")
    pull = await world.open()
    await world.advance(days=30)
    assert world.pinged(pull) == []


@pytest.mark.parametrize(("login", "count"), [("ada", 0), ("tomas", 0), ("stranger", 2)])
async def test_those_who_take_part_can_snooze(world, login, count):
    pull = await world.open()
    await world.say(pull, login, "/usher snooze 3w")
    await world.advance(days=20)
    assert len(reminded(world, pull)) == count
    await world.advance(days=2)
    assert reminded(world, pull)


async def test_a_passer_bys_review_does_not_take_the_turn(world):
    pull = await world.open()
    await world.review(pull, "stranger", "COMMENTED")
    await world.advance(days=7, hours=1)
    assert reminded(world, pull) == [["ada"]]


@pytest.mark.parametrize(("login", "kind"), [("ci-robot", "User"), ("format[bot]", "Bot")])
async def test_a_machines_comments_pushes_and_reviews_are_not_activity(world, login, kind):
    world.repository.collaborators[machine := world.github.user(login, type=kind)] = "write"
    pull = await world.open()
    await world.advance(days=6)
    await world.say(pull, login, "Coverage fell.\ncc @noor")
    await world.push(pull, by=login)
    pull.timeline.append(PullEvent("HeadRefForcePushedEvent", world.clock.now(), actor=machine))
    await world.review(pull, login)
    await world.advance(days=1, hours=1)
    assert (reminded(world, pull), pull.requested) == ([["ada"]], [])


@pytest.mark.parametrize("minutes_apart", [90, 600])
async def test_each_reviewer_has_a_clock_and_a_budget_of_their_own(world, minutes_apart):
    world.configure("reminders: {times: 1}")
    pull = await world.open()
    await world.request_review(pull, "noor")
    await world.advance(minutes=minutes_apart)
    await world.request_review(pull, "mei")
    await world.advance(days=7, minutes=-5)
    assert ["mei"] not in reminded(world, pull)
    await world.advance(days=60)
    assert reminded(world, pull) == ([["noor", "mei"]] if minutes_apart == 90 else [["noor"], ["mei"]])


async def test_nobody_is_reminded_at_a_weekend(world):
    world.configure("reminders: {after_days: 5}\nreviewers: {max: 1}")
    pull = await world.open()  # on a Monday
    await world.advance(days=30)
    assert [each.at.strftime("%a %d") for each in pull.comments[1:]] == ["Mon 11", "Mon 18"]


async def test_the_author_can_have_another_time(world):
    world.configure("reminders: {author_after_days: 14}")
    pull = await world.open()
    await world.say(pull, "ada", "Why is this a list?")
    await world.advance(days=13)
    assert reminded(world, pull) == []
    await world.advance(days=2)
    assert "@tomas, this is waiting for an answer to `ada`" in world.said(pull)[-1]


async def test_a_holder_who_stays_silent_through_every_reminder_loses_it(world):
    world.configure("reminders:\nreviewers: {assign: true}")
    pull = await world.open()
    await world.say(pull, "noor", "/usher claim")
    await world.advance(days=20)
    assert "noor" in [who.login for who in pull.assignees] and "lin" not in world.pinged(pull)
    await world.advance(days=60)
    assert "noor" not in [who.login for who in pull.assignees] and "lin" in world.pinged(pull)
    assert reminded(world, pull) == [["noor"], ["noor"]]


async def test_a_holder_who_answers_a_reminder_keeps_it_for_longer(world):
    pull = await world.open()
    await world.say(pull, "noor", "/usher claim")
    await world.advance(days=15)
    await world.say(pull, "noor", "Sorry, I'll review it next week.")
    await world.advance(days=20)
    assert "lin" not in world.pinged(pull)
    await world.advance(days=5)
    assert "lin" in world.pinged(pull)


async def test_silence_never_brings_in_more_people_than_the_limit(world):
    world.configure("reminders:\nreviewers: {max: 2, fallback: [noor, kenji, mei, ines]}")
    pull = await world.open()
    await world.advance(days=200)
    assert set(world.pinged(pull)) == {"ada", "lin"}


async def test_someone_who_is_requested_beside_an_assignee_is_waited_for_too(world):
    pull = await world.open()
    await world.assign(pull, "noor")
    await world.request_review(pull, "mei")
    await world.advance(days=8)
    assert reminded(world, pull) == [["mei", "noor"]]


@pytest.mark.app_only("a workflow's token cannot read teams")
async def test_one_member_is_reminded_for_a_team(world):
    team = world.github.user("made-up/docs", type="Team", members=[world.github.user(each) for each in ("sven", "mei")])
    pull = await world.open(requested=[team])
    await world.review(pull, "ada")
    await world.advance(days=8)
    assert reminded(world, pull) == [["mei"]] and "`made-up/docs`" in world.said(pull)[-1]


async def test_a_persons_request_stays_on_github_when_its_reviewer_is_let_go(world):
    pull = await world.open()
    await world.request_review(pull, "ada")
    await world.advance(days=40)
    assert [who.login for who in pull.requested] == ["ada"]
    assert any(ask.kind == "released" and ask.login == "ada" for ask in await world.log_of(pull))
