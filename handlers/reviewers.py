"""Suggest reviewers, once, with a reason for each; and tell those who must know of certain paths.

Commands: `why`, `suggest`. Settings: `reviewers`, in bot/config/policy.py because other features obey them too.
"""

import zlib
from collections.abc import Iterable
from datetime import timedelta

from bot.config.policy import Reviewers
from bot.dispatch.advice import Advice, advise, not_yet_told
from bot.dispatch.effects import State
from bot.dispatch.feature import PULL_CHANGED, TIMER, CommandCall, Event, Feature, Refusal
from bot.dispatch.markup import code, mentions, plain
from bot.dispatch.needs import TEAMS
from bot.dispatch.thread import Thread
from bot.github.nodes import Account
from bot.records.asks import Ask
from bot.records.preferences import WhyNot
from bot.reviewers.pick import ALWAYS_REASON, MOST_ALWAYS_TOLD
from bot.reviewers.shortlist import always_told

ROUNDS_FOR_THE_AUTHOR, ROUNDS_FOR_WRITERS = 1, 3
LOOK_AGAIN_AFTER = timedelta(minutes=2)
WAIT_FOR_IMPORT = timedelta(hours=2)


class Suggestions(State):
    key = "reviewers"
    has_suggested: bool = False
    why_nobody: str = ""
    rounds: int = 0  # of `suggest`
    checked_diff: int = 0  # a checksum of the base and the head, when the paths were last looked at


feature = Feature("reviewers", Reviewers, needs=[TEAMS])


@feature.register("pull_request", action=PULL_CHANGED)
@feature.register(TIMER)
async def suggest_once(event: Event, pull: Thread) -> None:
    state, known = pull.state(Suggestions), pull.known
    if state.has_suggested or pull.section("ccs") or not (pull.is_pull and await pull.may_ping()):
        return None
    advice = await advise(pull)
    if not advice.choice.reviewers and not known.has_all_history and pull.now < known.installed_at + WAIT_FOR_IMPORT:
        return pull.wake_at(pull.now + LOOK_AGAIN_AFTER)
    state.has_suggested, state.why_nobody = True, advice.choice.why_no_reviewers
    if advice.choice.reviewers:
        pull.set_section("ccs", await _ask(pull, advice))
    history = await pull.history()
    for name, why_not in advice.choice.passed_over.items():
        account = advice.accounts.get(name) or Account(id=history.ids.get(name.lower(), 0), login=name)
        pull.log_ask(account, "passed_over", why_not.value)


@feature.register("pull_request", action=PULL_CHANGED)
async def tell_about_paths(event: Event, pull: Thread) -> None:
    """Looks once at each diff, so that relabelling many pull requests after a change of config tells nobody."""
    state, diff = pull.state(Suggestions), zlib.crc32(f"{pull.node.base_ref_name} {pull.node.head_ref_oid}".encode())
    if state.checked_diff == diff or not await pull.may_ping():
        return
    state.checked_diff = diff
    found = await pull.people.available(always_told(await pull.matched_paths(), await pull.ownership()), new_work=False)
    if people := not_yet_told(pull, list(found.values()))[:MOST_ALWAYS_TOLD]:
        for person in people:
            pull.log_ask(person, "told", ALWAYS_REASON)
        line = f"{_names(pull, people)} (always told of changes to these paths)"
        pull.set_section("paths", f"{pull.section('paths')}\n{line}".strip())


@feature.command("why", "Say why each person was named, or passed over.", also_accepts=("?", "me", "me?"))
async def why(call: CommandCall, pull: Thread) -> str:
    asks, cause = [ask for ask in pull.review.asks if ask.reason], pull.state(Suggestions).why_nobody
    named, passed_over = ([ask for ask in asks if (ask.kind == "passed_over") == wanted] for wanted in (False, True))
    parts = [_reasons(named)]
    if not any(ask.kind == "suggested" for ask in named):
        parts.append(f"I suggested nobody here{cause and f': {cause}'}. `/usher suggest` asks me to look again.")
    if passed_over:
        parts.append(f"Passed over at the time:\n{_reasons(passed_over)}")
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
    if not can_write and (pull.is_ignored or await pull.has_foreign_commits()):
        raise Refusal("On this pull request, `suggest` is for people with write access.")
    if state.rounds >= (ROUNDS_FOR_WRITERS if can_write else ROUNDS_FOR_THE_AUTHOR):
        raise Refusal("I have asked enough people here. You can still request a review yourself.")
    if not (advice := await advise(pull, afresh=True)).choice.reviewers:
        raise Refusal("No other available reviewer was found.")
    pull.say_once(f"suggest:{state.rounds}", await _ask(pull, advice))
    state.has_suggested, state.rounds = True, state.rounds + 1


async def _ask(pull: Thread, advice: Advice) -> str:
    choice, notify, caveats = advice.choice, pull.settings(Reviewers).notify, []
    # Beside people who are already asked, a low probability says nothing about the evidence.
    if choice.is_weak and WhyNot.NOTIFIED not in choice.passed_over.values():
        caveats.append("The history points to nobody in particular, so this is a best guess.")
    if (read := len(await pull.changed_files())) < pull.node.changed_files:
        caveats.append(f"GitHub listed only {read:,} of the {pull.node.changed_files:,} changed files.")
    people = [advice.accounts[name] for name, _ in choice.reviewers]
    for person, (name, probability) in zip(people, choice.reviewers, strict=True):
        pull.log_ask(person, "suggested", choice.reason(name).render(code), probability)
    if notify == "request":
        pull.request_once(person.login for person in people)
    asked = [ask for ask in pull.review.asks if ask.kind == "suggested"][-len(people) :]
    explanation = "\n\n".join([_reasons(asked), *caveats])
    heading = _names(pull, people, ping=notify == "mention")
    return f"{heading}\n<details><summary>Why these reviewers</summary>\n\n{explanation}\n</details>"


def _names(pull: Thread, people: list[Account], ping: bool = True) -> str:
    if ping and pull.settings(Reviewers).notify != "none":
        return f"cc {mentions(people)}"
    return f"Suggested: {', '.join(plain(person.login) for person in people)}"


def _reasons(asks: Iterable[Ask]) -> str:
    return "\n".join(f"- **{plain(ask.login)}** {ask.reason}" for ask in asks)
