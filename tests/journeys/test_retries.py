"""A retry decides from the present state, and a preference binds from the moment that it is acknowledged."""

import pytest

from bot.offline.github.webhooks import about_comment, about_pull
from bot.store import preferences
from tests.world import DOCS, requested

pytestmark = pytest.mark.both_forms


def fail_writes(world, fault="502"):
    world.github.fault_for = lambda request: fault if request.is_write else None


def fail_everything(world):
    world.github.fault_for = lambda request: "502"


async def recover(world):
    world.github.fault_for = lambda request: None
    await world.advance(minutes=20)


async def asked(world, pull):
    return [ask.login for ask in await world.log_of(pull) if ask.kind != "passed_over"]


@pytest.mark.parametrize("fault", ["502", "secondary limit"])
async def test_someone_who_opts_out_or_reviews_while_writes_fail_is_not_pinged(world, fault):
    fail_writes(world, fault)
    opted_out, reviewed = await world.open(), await world.open(files=DOCS)
    await world.say(world.repository.pulls[1], "ada", "/usher optout")
    await world.review(reviewed, "mei")
    await world.review(reviewed, "ines")
    await recover(world)
    assert world.pinged(opted_out) == await asked(world, opted_out) == ["lin"]
    assert (len(world.said(reviewed)), world.pinged(reviewed)) == (1, [])


async def test_a_pull_request_that_ends_while_writes_fail_gets_no_welcome_and_no_reminder(world):
    world.configure("reminders: {after_days: 7}")
    merged = await world.open()
    fail_writes(world)
    await world.advance(days=7, hours=1)
    closed = await world.open()
    await world.change(closed, "closed", closed=True)
    await world.merge(merged, "ada")
    await recover(world)
    assert (world.said(closed), await asked(world, closed), world.said(merged)[1:]) == ([], [], [])


async def test_a_snooze_during_an_outage_stops_the_reminder_that_fell_due(world):
    world.configure("reminders: {after_days: 7}")
    pull = await world.open()
    fail_everything(world)
    await world.advance(days=8)
    await world.say(pull, "ada", "/usher snooze")
    await recover(world)
    await world.advance(days=13)
    assert len(world.said(pull)) == 1


@pytest.mark.parametrize("meanwhile", ["opt-out", "line removed"])
async def test_a_request_that_failed_is_decided_again(world, meanwhile):
    fail_writes(world)
    pull = await world.open(body="cc @noor @kenji")
    if meanwhile == "opt-out":
        await world.say(pull, "noor", "/usher optout")
    else:
        await world.change(pull, "edited", body="cc @kenji")
    await recover(world)
    assert requested(pull) == ["kenji"]


async def test_a_request_that_was_to_follow_the_comment_respects_a_later_opt_out(world):
    world.configure("reviewers: {notify: request}")
    world.github.fault_for = lambda request: "502" if request.path.endswith("/requested_reviewers") else None
    pull = await world.open()
    await world.say(world.repository.pulls[1], "ada", "/usher optout")
    await recover(world)
    assert requested(pull) == ["lin"]


async def test_a_request_whose_reply_was_lost_still_counts_towards_the_cap(world):
    world.configure("reviewers: {max: 1}")
    world.fail_next("lost reply", lambda request: request.path.endswith("/requested_reviewers"))
    pull = await world.open(body="cc @noor @kenji")
    await recover(world)
    assert requested(pull) == ["noor"]


@pytest.mark.parametrize("fault", ["502", "lost reply", "held"])
async def test_an_edit_that_may_have_landed_is_made_and_counted_once(world, fault):
    world.configure("topics: {teams: {net: kenji}}")
    pull = await world.open()
    world.fail_next(fault)
    await world.change(pull, "labeled", labels=["net"])
    world.github.land_held()
    await recover(world)
    assert world.pinged(pull) == await asked(world, pull) == ["ada", "kenji"]


async def test_a_reaction_that_failed_is_made_later_without_a_second_reply(world):
    pull = await world.open()
    world.fail_next("502", lambda request: request.path.endswith("/reactions"))
    command = await world.say(pull, "ada", "/usher why")
    await recover(world)
    assert (command.reactions, len(world.said(pull))) == (["+1"], 2)


@pytest.mark.parametrize(
    "text",
    ["/usher optout", "@usher away 2w", "/usher limit 0", "Stop\r\n\r\nAda\r\n\r\nOn Friday, usher wrote:\r\n> cc"],
)
@pytest.mark.app_only("it is about the server's inbox")
async def test_a_preference_binds_from_its_acknowledgement_without_github(world, text):
    pull = await world.open()
    fail_everything(world)
    await world.restart()
    command = await world.say(pull, "ada", text)
    await world.advance(minutes=50)  # its job now waits a quarter of an hour between tries
    world.github.fault_for = lambda request: None
    assert world.pinged(await world.open()) == ["lin"]
    assert command.reactions == []
    await recover(world)
    assert command.reactions == ["+1"]


@pytest.mark.app_only("it is about the server's inbox")
async def test_a_command_in_the_old_mail_opts_nobody_out(world):
    await world.say(await world.open(), "ada", "Will do.\n\n-----Original Message-----\nFrom: lin\n\n/usher optout")
    assert (
        await world.services.database.read(preferences.named, world.repository.owner.id, [preferences.OPTED_OUT]) == []
    )


@pytest.mark.app_only("it is about the server's inbox")
async def test_an_opt_out_that_comes_between_the_decision_and_the_write_counts(world):
    other, pull = await world.open(files=DOCS), world.new_pull()

    async def opt_out_first(query, *args, **kwargs):
        if query.__name__ == "reserve":
            del world.services.database.write
            await world.send(
                about_comment(other, world.github.add_comment(other, world.github.user("ada"), "/usher optout"))
            )
        return await reserve(query, *args, **kwargs)

    await world.restart(usher_pace_writes=True)
    reserve, world.services.database.write = world.services.database.write, opt_out_first
    await world.deliver(about_pull(pull, "opened"))
    await recover(world)
    assert world.pinged(pull) == ["lin"]


@pytest.mark.parametrize("is_rejected", [False, True])
@pytest.mark.app_only("it is about the server's inbox")
async def test_work_resumes_by_itself_after_days_of_outage(world, is_rejected):
    check_jwt = world.github.check_jwt
    if is_rejected:
        world.github.tokens.clear()
        world.github.check_jwt = int  # which raises
    else:
        fail_everything(world)
    pull = await world.open()
    await world.advance(hours=40)
    world.github.check_jwt = check_jwt
    await recover(world)
    assert world.pinged(pull) == ["ada"]
