"""The part of Usher's comment that says who has been asked, why, and what happens next."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from bot.dispatch.markup import code, mentions, plain
from bot.dispatch.thread import Thread
from bot.records.asks import Ask
from bot.records.preferences import WhyNot
from bot.review.shown_asks import SUGGESTED, UNANSWERED
from bot.review.state import account_of
from bot.reviewers.reasons import Reason
from bot.reviewers.timing import working_time
from bot.text.mentions import handles_in
from bot.text.sticky import CCS, GREETING

PROMISE = "I'll ask someone else."
NOBODY_ELSE = "No other available reviewer was found."


def update(pull: Thread, new: list[Ask], next_at: datetime | None, caveats: list[str], need: Reason | None) -> None:
    """Adds the new names to the section, and drops names that are no longer waited for or were edited out.

    `need` is what the new reviewers are asked for, if the pull request has had an approval already.
    """
    old = pull.section(CCS)
    waiting = pull.review.waiting
    by_others = [ask for ask in waiting if ask.kind != "suggested"]
    if not new and not _is_worth_writing(pull, next_at, by_others):
        return
    kept = _named_in(old, (ask for ask in waiting if ask.kind == "suggested"))
    pinged = [ask for ask in kept if ask.login in handles_in(old)]
    if pull.config.policy.reviewers.notify == "mention":
        pinged += new
    unpinged = [ask for ask in (*kept, *new) if ask not in pinged]
    next_step = _next_step(pull, next_at)
    if need and new:
        next_step = f"I am asking for {need.render(code)}. {next_step}".strip()
    lines = "\n".join(filter(None, [next_step, _unanswered(pull)]))
    pull.set_section(CCS, render(pinged, unpinged, by_others, lines, caveats))


def _is_worth_writing(pull: Thread, next_at: datetime | None, by_others: list[Ask]) -> bool:
    """Whether to write the section although there is nobody new to name."""
    if pull.section(CCS):
        # A new time for the next ask is not by itself worth an edit.
        return not next_at or is_outdated(pull)
    has_something_to_say = next_at or any(ask.reason for ask in by_others)
    # Without a greeting, the section might take a comment of its own, which it is not worth.
    return bool(pull.section(GREETING) and has_something_to_say)


def _next_step(pull: Thread, next_at: datetime | None) -> str:
    if next_at:
        return _promise(pull.now, next_at)
    return "" if pull.review.waiting else NOBODY_ELSE


def is_outdated(pull: Thread) -> bool:
    """Whether the section names someone who is no longer waited for."""
    review = pull.review
    return bool(_named_in(pull.section(CCS), (ask for ask in review.asks if ask.person_id in review.released)))


def render(pinged: list[Ask], unpinged: list[Ask], by_others: list[Ask], next_step: str, caveats: list[str]) -> str:
    parts = [f"cc {mentions(map(account_of, pinged))}"] if pinged else []
    for label, asks in ((SUGGESTED, unpinged), ("Asked already: ", by_others)):
        parts += [f"{label}{', '.join(plain(ask.login) for ask in asks)}"] if asks else []
    lines = [" · ".join(parts), next_step]
    if explained := [ask for ask in (*pinged, *unpinged, *by_others) if ask.reason]:
        explanation = "\n\n".join([reasons(explained), *caveats])
        lines.append(f"<details><summary>Why these reviewers</summary>\n\n{explanation}\n</details>")
    return "\n".join(filter(None, lines))


def _unanswered(pull: Thread) -> str:
    silent = (ask for ask in pull.review.log if ask.reason == WhyNot.SILENT and ask.person_id in pull.review.released)
    names = ", ".join(dict.fromkeys(plain(ask.login) for ask in silent))
    return names and f"{UNANSWERED}{names}."


def _promise(now: datetime, due: datetime) -> str:
    """The sentence that says when the next reviewer will be asked.

    It is worded to stay true once someone has answered, so that it needs no further edit.
    """
    hours = max(1, round(working_time(now, due) / timedelta(hours=1)))
    count, unit = (round(hours / 24), "working day") if hours >= 20 else (hours, "hour")
    wait = f"{count} {unit}s" if count > 1 else f"{'an' if unit == 'hour' else 'a'} {unit}"
    return f"If nobody takes this up in about {wait}, {PROMISE}"


def reasons(asks: Iterable[Ask]) -> str:
    """A list with one line for each person, which begins with the latest reason."""
    by_login: dict[str, list[str]] = {}
    for ask in asks:
        by_login.setdefault(ask.login, []).append(ask.reason)
    return "\n".join(
        f"- **{plain(login)}** {'; '.join(dict.fromkeys(reversed(own)))}" for login, own in by_login.items()
    )


def _named_in(section: str, asks: Iterable[Ask]) -> list[Ask]:
    names = section.partition("\n")[0].removeprefix(NOBODY_ELSE)
    words = set(re.findall(r"[\w-]+", names.lower()))
    return [ask for ask in asks if ask.login.lower() in words]
