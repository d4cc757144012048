"""Suggest reviewers, once, with a reason for each; and tell those who must hear of certain paths.

Commands: `why`, `suggest`. Settings: `reviewers`, in bot/dispatch/policy.py because other features obey them too.
"""

import zlib
from collections.abc import Iterable
from datetime import timedelta

from bot.config.policy import Reviewers
from bot.dispatch.advice import Suggestion, always_told, suggest
from bot.dispatch.feature import PULL_CHANGED, TEAMS, TIMER, CommandCall, Event, Feature, Refusal
from bot.dispatch.markup import mentions, plain
from bot.dispatch.thread import Thread
from bot.github.nodes import Account
from bot.ranking.model import Candidate
from bot.reviewers.choice import is_weak

ROUNDS_FOR_THE_AUTHOR, ROUNDS_FOR_WRITERS = 1, 3
LOOK_AGAIN_AFTER = timedelta(minutes=2)
WAIT_FOR_IMPORT = timedelta(hours=2)

feature = Feature("reviewers", Reviewers, needs=[TEAMS])


@feature.register("pull_request", action=PULL_CHANGED)
@feature.register(TIMER)
async def suggest_once(event: Event, pull: Thread) -> None:
    if "suggested" in pull.notes or pull.section("ccs") or not (pull.is_pull and await pull.may_ping()):
        return None
    chosen = await suggest(pull)
    if not chosen and not pull.repository.progress.caught_up_to and pull.now < pull.repository.since + WAIT_FOR_IMPORT:
        return pull.wake_at(pull.now + LOOK_AGAIN_AFTER)
    pull.once("suggested")
    if chosen:
        pull.set_section("ccs", await _ask(pull, chosen))


@feature.register("pull_request", action=PULL_CHANGED)
async def tell_about_paths(event: Event, pull: Thread) -> None:
    """Once for each diff, so that relabelling many pull requests after a change of config tells nobody."""
    diff = zlib.crc32(f"{pull.node.base_ref_name} {pull.node.head_ref_oid}".encode())
    if pull.notes.get("paths-checked") == diff or not await pull.may_ping():
        return
    pull.notes["paths-checked"] = diff
    if people := await always_told(pull):
        for person in people:
            pull.record_ask(person, "told", "is always told of changes to these paths")
        pull.add_to_section("paths", f"{_names(pull, people)} (always told of changes to these paths)")


@feature.command("why", "Say why each person was named.", also_accepts=("?", "me", "me?"))
async def why(call: CommandCall, pull: Thread) -> str:
    reasons = _reasons((ask.login, ask.reason) for ask in pull.asks if ask.reason)
    return reasons or "I have named nobody here. `/usher suggest` asks me to look again."


@feature.command(
    "suggest", "Name other reviewers, in a new comment.", who="author", also_accepts=("reviewers", "others", "again")
)
async def suggest_others(call: CommandCall, pull: Thread) -> None:
    can_write = await pull.people.can_write(call.by)
    rounds = pull.notes.get("rounds", 0)
    if pull.node.closed or pull.is_draft:
        raise Refusal("I suggest reviewers only while a pull request is open and ready for review.")
    if not pull.config.may_ping:
        raise Refusal("I ping nobody until the config is mended.")
    if not can_write and (pull.is_ignored or await pull.has_foreign_commits()):
        raise Refusal("On this pull request, `suggest` is for people with write access.")
    if rounds >= (ROUNDS_FOR_WRITERS if can_write else ROUNDS_FOR_THE_AUTHOR):
        raise Refusal("I have asked enough people here. You can still request a review yourself.")
    if not (chosen := await suggest(pull, afresh=True)):
        raise Refusal("I know of nobody else who is available and has a tie to this code.")
    pull.notes["rounds"] = rounds + 1
    pull.once("suggested")
    pull.say_once(f"suggest:{rounds:.0f}", await _ask(pull, chosen))


async def _ask(pull: Thread, chosen: list[Suggestion]) -> str:
    caveats = []
    # Beside people who are already asked, a low probability says nothing about the evidence.
    if is_weak(Candidate(each.person.login, each.probability) for each in chosen) and not await pull.reviewers_so_far():
        caveats.append("The history points to nobody in particular, so this is a best guess.")
    if (read := len(await pull.changed_files())) < pull.node.changed_files:
        caveats.append(f"GitHub listed only {read:,} of the {pull.node.changed_files:,} changed files.")
    for each in chosen:
        pull.record_ask(each.person, "suggested", each.reason, each.probability)
    people = [each.person for each in chosen]
    if pull.settings(Reviewers).notify == "request":
        pull.request_once(person.login for person in people)
    reasons = _reasons((each.person.login, each.reason) for each in chosen)
    explanation = "\n\n".join([reasons, *caveats])
    heading = _names(pull, people, ping=pull.settings(Reviewers).notify == "mention")
    return f"{heading}\n<details><summary>Why these reviewers</summary>\n\n{explanation}\n</details>"


def _names(pull: Thread, people: list[Account], ping: bool = True) -> str:
    if ping and pull.settings(Reviewers).notify != "none":
        return f"cc {mentions(people)}"
    return f"Suggested: {', '.join(plain(person.login) for person in people)}"


def _reasons(reasons: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"- **{plain(login)}** {reason}" for login, reason in reasons)
