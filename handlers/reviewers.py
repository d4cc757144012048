"""Ask reviewers one by one, with a reason for each, from when a pull request can be reviewed until it has enough.

Commands: `why`, `suggest`. Settings: `reviewers`, in bot/config/policy.py because other features obey them too.
"""

import zlib
from datetime import datetime, timedelta

from bot.config.policy import Reviewers
from bot.dispatch.effects import State
from bot.dispatch.feature import BECAME_READY, PULL_CHANGED, TIMER, CommandCall, Event, Feature, Refusal
from bot.dispatch.markup import code, plain
from bot.dispatch.needs import CHECKS, RESOLVED_THREADS, TEAMS
from bot.dispatch.thread import Thread
from bot.features import cc_section
from bot.features.advice import Advice, advise
from bot.features.cc_section import NOBODY_ELSE, PROMISE
from bot.features.waiting import GIVE_UP_AFTER, WAIT_FOR_THE_LIMIT, watch_blockers
from bot.github.nodes import Account
from bot.records.asks import Ask, AskKind
from bot.records.blockers import NOT_ADMITTED, Kind, Whose
from bot.records.memory import MAY_BE_LOST
from bot.review.blockers import Turn
from bot.review.inputs import Blocker
from bot.review.newcomers import WAITS
from bot.review.state import account_of
from bot.reviewers.pick import WORTH_A_PING, Planned
from bot.reviewers.timing import after_working_time
from bot.text.sticky import CCS, WAITING

ROUNDS_FOR_THE_AUTHOR, ROUNDS_FOR_WRITERS = 1, 3
RUN_AGAIN_AFTER = timedelta(minutes=2)
# After `/usher suggest` has overridden a wait, the next ask is considered only after this much working time.
AFTER_AN_OVERRIDE = timedelta(days=1)
WAIT_FOR_IMPORT, WAIT_FOR_THE_ABSENT = timedelta(hours=2), timedelta(days=1)
_AT_THE_LIMIT = (
    "The likely reviewers have had many requests in the last day, so I will ask one of them once they have room. "
    "There is nothing that you need to do."
)
_WHAT_ENDS_THE_WAIT = {
    Kind.NEWCOMER: "It moves up by itself when an earlier one is merged or closed. Thanks for your patience!",
    Kind.REQUIRED_LABEL: "A maintainer decides on that.",
    Kind.SPAM: "A maintainer decides on that.",
}


class Suggestions(State):
    key = "reviewers"
    has_suggested: bool = False
    asks_in_turn: bool = False  # false for a pull request that an earlier version greeted
    asks_until_approved: bool = False  # false for one that was taken up under an earlier version
    planned_after: datetime | None = None  # the move after which the search for a further approval was planned
    next_at: datetime | None = None
    has_section: bool = False
    base: str = ""  # the base branch that the reviewers were chosen for
    paths: int = 0
    has_chosen_again: bool = False
    why_nobody: str = ""
    rounds: int = 0  # of `suggest`


class PutOff(State):
    """A later time for the next ask. If this is lost, Usher only works out sooner that the ask is not due yet."""

    key = f"{MAY_BE_LOST}reviewers"
    until: datetime | None = None  # in place of `next_at`


feature = Feature(
    "reviewers",
    Reviewers,
    needs=[CHECKS, RESOLVED_THREADS, TEAMS],
    greets=True,
    ignores_talk=True,
    at_once={"pull_request": [*BECAME_READY, "unlabeled", "review_request_removed"]},
)


@feature.register_for_moves
async def ask_one_by_one(event: Event, pull: Thread) -> None:
    state = pull.state(Suggestions)
    if not (pull.is_pull and await pull.may_ping()) or pull.is_silenced:
        return
    why_waiting = ""
    if state.has_suggested or pull.section(CCS):
        why_waiting = await _explain_wait(pull, state, await _go_on(event, pull, state))
    elif event.payload.action in (*PULL_CHANGED, None) or pull.section(WAITING):  # a timer has no action
        why_waiting = await _begin(pull, state)
    if pull.section(WAITING) and not why_waiting and event.event != TIMER and event.payload.action not in PULL_CHANGED:
        # The wait is over. Other features have waited too but do not handle this event, so a timer wakes them.
        pull.wake_at(pull.now + RUN_AGAIN_AFTER)
    pull.set_section(WAITING, why_waiting)


async def _explain_wait(pull: Thread, state: Suggestions, held_by: list[Blocker]) -> str:
    """Returns the sentence that says what the next ask is waiting for, and watches for the end of that wait.

    The sentence names the same blocker for as long as that blocker lasts, so that other blockers cause no edits.
    """
    if not held_by:
        return ""
    watch_blockers(pull, await pull.turn())
    named = [each for each in held_by if each.reason.render(code) in pull.section(WAITING)]
    blocker = [*(each for each in held_by if each.kind in NOT_ADMITTED), *named, *held_by][0]
    whom = "the next reviewer" if state.has_suggested else "a reviewer"
    way_out = _WHAT_ENDS_THE_WAIT.get(blocker.kind, "`/usher suggest` asks someone now.")
    return f"Before I ask {whom}{WAITS}{blocker.reason.render(code)}. {way_out}"


async def _begin(pull: Thread, state: Suggestions) -> str:
    """Makes the first ask, or returns a sentence that says what holds it back.

    Failing checks hold it back only if Usher's comment is there already, or under `reviewers.wait_for_checks`.
    """
    turn = await pull.turn()
    if _is_taken_up(pull, turn):
        await _note_first_ask(pull, state)
        state.why_nobody = "someone had taken it up already"
        return ""
    minds_checks = pull.has_comment_already or pull.settings(Reviewers).wait_for_checks
    if held_by := turn.not_reviewable + (turn.of_kind(Kind.FAILING_CHECKS) if minds_checks else []):
        return await _explain_wait(pull, state, held_by)
    advice = await advise(pull, to_ask=True)
    if advice.waits_for_the_limit:
        pull.wake_at(pull.now + WAIT_FOR_THE_LIMIT)
        return _AT_THE_LIMIT
    await _ask_first(pull, state, advice)
    return ""


async def _go_on(event: Event, pull: Thread, state: Suggestions) -> list[Blocker]:
    """Makes the next ask if one is due, or returns the blockers that hold it back."""
    _take_over_promise(pull, state)
    is_edited_out = state.has_section and not pull.section(CCS)
    if is_edited_out or not (state.asks_in_turn or _has_passed(pull)):
        return []
    state.asks_in_turn = True
    turn = await pull.turn()
    if not _is_taken_up(pull, turn):
        state.asks_until_approved = True
        if _is_mere_relabelling(event, pull, state):
            return []
    elif not _wants_more_reviewers(event, pull, state, turn):
        return []
    return await _ask_next_unless_blocked(pull, state, turn)


def _take_over_promise(pull: Thread, state: Suggestions) -> None:
    """Makes the next ask due now if Usher's comment promised it while the state was kept elsewhere."""
    if not state.asks_in_turn and PROMISE in pull.section(CCS):
        state.has_suggested = state.asks_in_turn = state.asks_until_approved = state.has_section = True
        state.next_at = pull.now


def _is_mere_relabelling(event: Event, pull: Thread, state: Suggestions) -> bool:
    """Whether a label changed while no ask was planned or waiting. Relabelling many pull requests must ask nobody."""
    return event.payload.action in ("labeled", "unlabeled") and not (state.next_at or pull.section(WAITING))


async def _ask_next_unless_blocked(pull: Thread, state: Suggestions, turn: Turn) -> list[Blocker]:
    """Makes or schedules the next ask. If blockers hold back an ask that is due now, returns those blockers."""
    held_by = turn.not_reviewable + turn.of_kind(Kind.FAILING_CHECKS)
    due = state.next_at and (pull.state(PutOff).until or state.next_at)
    if held_by and (pull.review.needs_replacement or (due and due <= pull.now)):
        return held_by
    if turn.whose is Whose.REVIEWERS or (_has_passed(pull) and not held_by):
        await _ask_next(pull, state, turn, due)
    elif held_by and due:
        pull.wake_at(due)
    return []


def _wants_more_reviewers(event: Event, pull: Thread, state: Suggestions, turn: Turn) -> bool:
    """Whether a pull request that is taken up lacks an approval which none of its present reviewers can give."""
    times = [each.at for each in pull.node.remarks if each.who in turn.engaged]
    # If no reviewer spoke before this comment, then this comment is what takes the pull request up.
    if event.said and times and min(times) >= event.said.created_at:
        state.asks_until_approved = True
    return bool(state.asks_until_approved and turn.is_under_way and turn.people_needed)


async def _note_first_ask(pull: Thread, state: Suggestions) -> None:
    state.has_suggested = state.asks_in_turn = state.asks_until_approved = True
    state.base, state.paths = pull.node.base_ref_name, await _checksum_of_paths(pull)


async def _ask_first(pull: Thread, state: Suggestions, advice: Advice) -> None:
    may_wait = pull.now < max(pull.known.installed_at, pull.node.created_at) + WAIT_FOR_IMPORT
    if not advice.choice.plan and not pull.known.has_all_history and may_wait:
        return pull.wake_at(pull.now + RUN_AGAIN_AFTER)
    await _note_first_ask(pull, state)
    await _ask(pull, state, advice)
    history = await pull.history()
    for name, why_not in advice.choice.passed_over.items():
        account = advice.accounts.get(name) or Account(id=history.ids.get(name.lower(), 0), login=name)
        if all(ask.person_id != account.id for ask in pull.review.asks):
            pull.log_ask(account, "passed_over", why_not.value)


async def _ask_next(pull: Thread, state: Suggestions, turn: Turn, due: datetime | None) -> None:
    review = pull.review
    if not _is_taken_up(pull, turn):
        has_changed = await _note_new_diff(pull, state) or cc_section.is_outdated(pull)
    elif has_changed := not due and state.planned_after != (turn.approved_at or turn.since):
        state.planned_after = turn.approved_at or turn.since
    is_due = has_changed or (due and due <= pull.now)
    if not (is_due or review.needs_replacement):
        return pull.wake_at(due) if due else None
    advice = await advise(pull, is_first=not review.last_asked_at, to_ask=True)
    people = [advice.accounts[each.person] for each in advice.choice.reviewers]
    if not is_due and await pull.people.came_back_after(people, max([pull.changed_at, *review.released.values()])):
        return pull.wake_at(due) if due else None
    if advice.waits_for_the_limit:
        return _plan_next(pull, state, pull.now + WAIT_FOR_THE_LIMIT, has_asked=False)
    await _ask(pull, state, advice)


def _has_passed(pull: Thread) -> bool:
    """Whether someone has passed, and is still to be replaced."""
    return pull.review.needs_replacement and any(ask.kind == "passed" for ask in pull.review.log)


def _is_taken_up(pull: Thread, turn: Turn) -> bool:
    return pull.review.is_plainly_taken_up or bool(turn.engaged)


async def _note_new_diff(pull: Thread, state: Suggestions) -> bool:
    """Notes the changed paths, and returns whether they call for choosing reviewers again.

    They do if they differ and either nobody was asked for the old diff, or the base was corrected. After a correction,
    suggested reviewers who no longer fit are released. That is done only once.
    """
    has_new_base = pull.node.base_ref_name != state.base and bool(state.base) and not state.has_chosen_again
    if pull.review.last_asked_at and not has_new_base:
        return False
    old, state.base, state.paths = state.paths, pull.node.base_ref_name, await _checksum_of_paths(pull)
    if old != state.paths and (asked := [ask for ask in pull.review.waiting if ask.kind == "suggested"]):
        state.has_chosen_again, names = True, (await pull.history()).names
        chances = dict((await advise(pull)).choice.shortlist.ranked)
        for ask in asked:
            if chances.get(names.get(ask.person_id, ask.login), 0) < min(WORTH_A_PING, ask.probability / 2):
                pull.log_ask(account_of(ask), "released", "was asked before the base was changed")
    return old != state.paths


async def _checksum_of_paths(pull: Thread) -> int:
    return zlib.crc32("\n".join(sorted(await pull.paths())).encode(errors="replace"))


async def _ask(pull: Thread, state: Suggestions, advice: Advice) -> None:
    """Asks the reviewers who are due, brings the comment up to date, and sets the timer for the next ask."""
    choice, settings = advice.choice, pull.settings(Reviewers)
    # Someone whom the description mentions has had their ping, and so counts as asked from now on.
    in_description = await pull.mentioned_in_description() if settings.notify == "mention" else set()
    mentioned = [
        each for each in choice.plan if advice.accounts.get(each.person, Account()).login.lower() in in_description
    ]
    for each in mentioned:
        _log(pull, advice, each, "mentioned")
    new = _log_suggestions(pull, advice, [each for each in choice.reviewers if each not in mentioned])
    next_at = choice.later[0].due if any(each not in mentioned for each in choice.later) else None
    turn = await pull.turn()
    _plan_next(pull, state, next_at or _time_to_search_again(pull, turn, advice), has_asked=bool(new))
    # While a suggestion stands, finding nobody new is not worth storing: in the Action that would take an edit.
    has_a_suggestion = any(ask.kind == "suggested" for ask in pull.review.waiting)
    if new or not (pull.state(PutOff).until or has_a_suggestion):
        state.why_nobody = choice.why_no_reviewers
    _assign_the_first(pull, advice)
    if new or cc_section.is_outdated(pull) or not turn.is_under_way:
        cc_section.update(pull, new, next_at, await _caveats(pull, advice), turn.still_needs)
    state.has_section = bool(pull.section(CCS))


def _assign_the_first(pull: Thread, advice: Advice) -> None:
    review = pull.review
    has_an_assignee = any(ask.kind == "assigned" and ask.person_id not in review.released for ask in review.log)
    if pull.settings(Reviewers).assign and advice.choice.reviewers and not has_an_assignee:
        pull.log_ask(advice.accounts[advice.choice.reviewers[0].person], "assigned")


def _time_to_search_again(pull: Thread, turn: Turn, advice: Advice) -> datetime | None:
    """When to search again if nobody has the review because a candidate is absent, or else None.

    This needs a timer, since no event reports the end of a Busy status or of a full queue.
    """
    has_nobody = any(not each.people for each in turn.of_kind(Kind.APPROVALS))
    if has_nobody and advice.is_anyone_absent and pull.now < turn.moved_at + GIVE_UP_AFTER:
        return after_working_time(pull.now, WAIT_FOR_THE_ABSENT)
    return None


def _plan_next(pull: Thread, state: Suggestions, at: datetime | None, *, has_asked: bool) -> None:
    if at and state.next_at and state.next_at < at and not has_asked:
        pull.state(PutOff).until = at
    else:
        state.next_at, pull.state(PutOff).until = at, None
    if at:
        pull.wake_at(at)


def _log_suggestions(pull: Thread, advice: Advice, planned: list[Planned]) -> list[Ask]:
    new = [_log(pull, advice, each, "suggested") for each in planned]
    if pull.settings(Reviewers).notify == "request":
        pull.request_once(ask.login for ask in new)
    return new


def _log(pull: Thread, advice: Advice, planned: Planned, kind: AskKind) -> Ask:
    reason = advice.choice.reason(planned.person).render(code)
    return pull.log_ask(advice.accounts[planned.person], kind, reason, planned.probability)


async def _caveats(pull: Thread, advice: Advice) -> list[str]:
    caveats = ["The history points to nobody in particular, so this is a best guess."] if advice.choice.is_weak else []
    if (read := len(await pull.changed_files())) < pull.node.changed_files:
        caveats.append(f"GitHub listed only {read:,} of the {pull.node.changed_files:,} changed files.")
    elif pull.node.files is None and not read:
        caveats.append("GitHub could not list the changed files.")
    return caveats


@feature.command(
    "why", "Say what it is waiting for, and why each person was named or passed over.", also_accepts=("?", "me", "me?")
)
async def why(call: CommandCall, pull: Thread) -> str:
    asks, cause = [ask for ask in pull.review.asks if ask.reason], pull.state(Suggestions).why_nobody
    named = [ask for ask in asks if ask.kind != "passed_over"]
    explained = {(ask.login, ask.reason) for ask in named}
    passed_over = [ask for ask in asks if (ask.login, ask.reason) not in explained]
    blockers = [] if pull.node.closed else (await pull.turn()).blockers
    has_nobody = any(each.kind is Kind.APPROVALS and not each.people for each in blockers)
    parts = [_in_a_list(blockers), cc_section.reasons(named)]
    if pull.section(WAITING):
        is_at_the_limit = pull.section(WAITING) == _AT_THE_LIMIT
        cause = (
            "the likely reviewers have had enough pings for one day" if is_at_the_limit else "it cannot be reviewed yet"
        )
    if not any(ask.kind in ("suggested", "mentioned") for ask in named):
        parts.append(f"I suggested nobody here{cause and f': {cause}'}. `/usher suggest` asks me to look again.")
    elif has_nobody and cause:
        parts.append(f"I have asked nobody further: {cause}. `/usher suggest` asks me to look again.")
    if passed_over:
        parts.append(f"Passed over at the time:\n{cc_section.reasons(passed_over)}")
    return "\n\n".join(filter(None, parts))


def _in_a_list(blockers: list[Blocker]) -> str:
    lines = []
    for each in blockers:
        names = ", ".join(plain(who.login) for who in each.people)
        lines.append(f"- {each.reason.render(code)}{names and f' ({names})'}, since {each.since:%Y-%m-%d}")
    return "\n".join(["This is waiting for:", *lines]) if lines else ""


@feature.command(
    "suggest", "Name other reviewers, in a new comment.", who="author", also_accepts=("reviewers", "others", "again")
)
async def suggest_others(call: CommandCall, pull: Thread) -> None:
    can_write, state = await pull.people.can_write(call.by), pull.state(Suggestions)
    if pull.node.closed or pull.is_draft:
        raise Refusal("I suggest reviewers only while a pull request is open, and not a draft or work in progress.")
    if not pull.config.may_ping:
        raise Refusal("I ping nobody until the config is fixed.")
    if unread := pull.known.unread_preferences:
        raise Refusal(f"I ping nobody just now, because {unread}. Please ask again later.")
    if pull.is_silenced and not pull.can_remember:
        raise Refusal("My comment is gone, and with it my record of whom I asked. Please request a review yourself.")
    if not can_write and (pull.is_ignored or await pull.has_foreign_commits()):
        raise Refusal("On this pull request, `suggest` is for people with write access.")
    if not can_write and (waits := (await pull.turn()).of_kind(*NOT_ADMITTED)):
        reason = waits[0].reason.render(code)
        raise Refusal(f"This is waiting for {reason}. Until then, `suggest` is for people with write access.")
    if state.rounds >= (ROUNDS_FOR_WRITERS if can_write else ROUNDS_FOR_THE_AUTHOR):
        raise Refusal("I have asked enough people here. You can still request a review yourself.")
    advice = await advise(pull, is_first=False, for_asker=call.by, to_ask=True)
    if advice.waits_for_the_limit:
        raise Refusal("The likely reviewers have had enough pings for one day. Please ask again tomorrow.")
    if not advice.choice.reviewers:
        raise Refusal(NOBODY_ELSE)
    new = _log_suggestions(pull, advice, advice.choice.reviewers)
    pinged, unpinged = (new, []) if pull.settings(Reviewers).notify == "mention" else ([], new)
    pull.say_once(f"suggest:{state.rounds}", cc_section.render(pinged, unpinged, [], "", await _caveats(pull, advice)))
    # This command has made the ask that was waiting, so further asks follow one by one as usual.
    if pull.section(WAITING):
        _assign_the_first(pull, advice)
        state.asks_in_turn = state.asks_until_approved = True
        state.next_at, pull.state(PutOff).until = after_working_time(pull.now, AFTER_AN_OVERRIDE), None
    state.has_suggested, state.rounds = True, state.rounds + 1
