"""Ask reviewers in turn, with a reason for each, until someone takes it up.

Commands: `why`, `suggest`. Settings: `reviewers`, in bot/config/policy.py because other features obey them too.
"""

import zlib
from datetime import datetime, timedelta

from bot.config.policy import Reviewers
from bot.dispatch.effects import State
from bot.dispatch.feature import BECAME_READY, PULL_CHANGED, CommandCall, Event, Feature, Refusal
from bot.dispatch.markup import code
from bot.dispatch.needs import TEAMS
from bot.dispatch.thread import Thread
from bot.features import cc_section
from bot.features.advice import Advice, advise
from bot.features.cc_section import NOBODY_ELSE, PROMISE
from bot.github.nodes import Account
from bot.records.asks import Ask, AskKind
from bot.records.limits import Quota
from bot.records.memory import MAY_BE_LOST
from bot.review.state import account_of
from bot.review.turn import Whose
from bot.reviewers.pick import WORTH_A_PING, Planned
from bot.text.sticky import CCS

ROUNDS_FOR_THE_AUTHOR, ROUNDS_FOR_WRITERS = 1, 3
LOOK_AGAIN_AFTER = timedelta(minutes=2)
WAIT_FOR_IMPORT = timedelta(hours=2)
# When someone with many requests goes away, they must not all land on one other person at once.
LATER_ASKS, WAIT_FOR_QUOTA = Quota("later asks", 20, timedelta(days=1)), timedelta(hours=6)


class Suggestions(State):
    key = "reviewers"
    has_suggested: bool = False
    asks_in_turn: bool = False  # false for a pull request that an earlier version greeted
    next_at: datetime | None = None
    has_section: bool = False
    base: str = ""  # with the checksum of the paths, what the names were chosen for
    paths: int = 0
    has_chosen_again: bool = False
    why_nobody: str = ""
    rounds: int = 0  # of `suggest`


class PutOff(State):
    """If this is lost, Usher only works out sooner that the next ask is not due yet."""

    key = f"{MAY_BE_LOST}reviewers"
    until: datetime | None = None  # in place of `next_at`


feature = Feature(
    "reviewers",
    Reviewers,
    needs=[TEAMS],
    greets=True,
    ignores_talk=True,
    at_once={"pull_request": [*BECAME_READY, "review_request_removed"]},
)


@feature.register_for_moves
async def ask_in_turn(event: Event, pull: Thread) -> None:
    state = pull.state(Suggestions)
    if not (pull.is_pull and await pull.may_ping()) or pull.is_silenced:
        return
    if not (state.has_suggested or pull.section(CCS)):
        if event.payload.action in (*PULL_CHANGED, None):  # a timer has no action
            await _ask_first(pull, state)
        return
    if not state.asks_in_turn and PROMISE in pull.section(CCS):  # it was made while the state was kept elsewhere
        state.has_suggested = state.asks_in_turn = state.has_section = True
        state.next_at = pull.now
    is_edited_out = state.has_section and not pull.section(CCS)
    is_bulk_edit = event.payload.action in ("labeled", "unlabeled") and not state.next_at
    if (state.asks_in_turn or _has_passed(pull)) and not (is_edited_out or is_bulk_edit):
        state.asks_in_turn = True
        await _ask_next(pull, state)


async def _ask_first(pull: Thread, state: Suggestions) -> None:
    advice = await advise(pull)
    may_wait = pull.now < max(pull.known.installed_at, pull.node.created_at) + WAIT_FOR_IMPORT
    if not advice.choice.plan and not pull.known.has_all_history and may_wait:
        return pull.wake_at(pull.now + LOOK_AGAIN_AFTER)
    state.has_suggested = state.asks_in_turn = True
    state.base, state.paths = pull.node.base_ref_name, await _checksum_of_paths(pull)
    if await _is_taken_up(pull):
        state.why_nobody = "someone had taken it up already"
        return None
    await _ask(pull, state, advice)
    history = await pull.history()
    for name, why_not in advice.choice.passed_over.items():
        account = advice.accounts.get(name) or Account(id=history.ids.get(name.lower(), 0), login=name)
        if all(ask.person_id != account.id for ask in pull.review.asks):
            pull.log_ask(account, "passed_over", why_not.value)


async def _ask_next(pull: Thread, state: Suggestions) -> None:
    review = pull.review
    if await _is_taken_up(pull) or not (_has_passed(pull) or (await pull.turn()).whose is Whose.REVIEWERS):
        return None
    has_changed = await _note_new_diff(pull, state) or cc_section.is_outdated(pull)
    due = state.next_at and (pull.state(PutOff).until or state.next_at)
    is_due = has_changed or (due and due <= pull.now)
    if not (is_due or review.needs_replacement):
        return pull.wake_at(due) if due else None
    advice = await advise(pull, is_first=not review.last_asked_at)
    people = [advice.accounts[each.person] for each in advice.choice.reviewers]
    if not is_due and await pull.people.came_back_after(people, max([pull.changed_at, *review.released.values()])):
        return pull.wake_at(due) if due else None
    if await pull.people.within_quota(people, LATER_ASKS, "") != people:
        return _plan_next(pull, state, pull.now + WAIT_FOR_QUOTA, has_asked=False)
    await _ask(pull, state, advice)


def _has_passed(pull: Thread) -> bool:
    """Whether someone has passed, and is still to be replaced."""
    return pull.review.needs_replacement and any(ask.kind == "passed" for ask in pull.review.log)


async def _is_taken_up(pull: Thread) -> bool:
    return pull.review.is_plainly_taken_up or bool((await pull.turn()).engaged)


async def _note_new_diff(pull: Thread, state: Suggestions) -> bool:
    """Whether to choose again: nobody was asked for the old diff, or the base was corrected, which counts once."""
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
    """Asks those who are due, brings the comment up to date, and sets the timer for the next."""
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
    _plan_next(pull, state, next_at, has_asked=bool(new))
    if new or not pull.state(PutOff).until:
        state.why_nobody = choice.why_no_reviewers
    review = pull.review
    has_an_assignee = any(ask.kind == "assigned" and ask.person_id not in review.released for ask in review.log)
    if settings.assign and choice.reviewers and not has_an_assignee:
        pull.log_ask(advice.accounts[choice.reviewers[0].person], "assigned")
    cc_section.update(pull, new, next_at, await _caveats(pull, advice))
    state.has_section = bool(pull.section(CCS))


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


@feature.command("why", "Say why each person was named, or passed over.", also_accepts=("?", "me", "me?"))
async def why(call: CommandCall, pull: Thread) -> str:
    asks, cause = [ask for ask in pull.review.asks if ask.reason], pull.state(Suggestions).why_nobody
    named, passed_over = ([ask for ask in asks if (ask.kind == "passed_over") == wanted] for wanted in (False, True))
    parts = [cc_section.reasons(named)]
    if not any(ask.kind in ("suggested", "mentioned") for ask in named):
        parts.append(f"I suggested nobody here{cause and f': {cause}'}. `/usher suggest` asks me to look again.")
    if passed_over:
        parts.append(f"Passed over at the time:\n{cc_section.reasons(passed_over)}")
    return "\n\n".join(filter(None, parts))


@feature.command(
    "suggest", "Name other reviewers, in a new comment.", who="author", also_accepts=("reviewers", "others", "again")
)
async def suggest_others(call: CommandCall, pull: Thread) -> None:
    can_write, state = await pull.people.can_write(call.by), pull.state(Suggestions)
    if pull.node.closed or pull.is_draft:
        raise Refusal("I suggest reviewers only while a pull request is open and ready for review.")
    if not pull.config.may_ping:
        raise Refusal("I ping nobody until the config is fixed.")
    if unread := pull.known.unread_preferences:
        raise Refusal(f"I ping nobody just now, because {unread}. Please ask again later.")
    if pull.is_silenced and not pull.can_remember:
        raise Refusal("My comment is gone, and with it my record of whom I asked. Please request a review yourself.")
    if not can_write and (pull.is_ignored or await pull.has_foreign_commits()):
        raise Refusal("On this pull request, `suggest` is for people with write access.")
    if state.rounds >= (ROUNDS_FOR_WRITERS if can_write else ROUNDS_FOR_THE_AUTHOR):
        raise Refusal("I have asked enough people here. You can still request a review yourself.")
    if not (advice := await advise(pull, is_first=False, for_asker=call.by)).choice.reviewers:
        raise Refusal(NOBODY_ELSE)
    new = _log_suggestions(pull, advice, advice.choice.reviewers)
    pinged, unpinged = (new, []) if pull.settings(Reviewers).notify == "mention" else ([], new)
    pull.say_once(f"suggest:{state.rounds}", cc_section.render(pinged, unpinged, [], "", await _caveats(pull, advice)))
    state.has_suggested, state.rounds = True, state.rounds + 1
