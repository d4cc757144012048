"""The part of the oracle about whose turn it is: only those who can act are pinged, and all that shows it agrees."""

from datetime import datetime, timedelta
from typing import NamedTuple

from tests.simulation import reading
from tests.simulation.record import APP
from tests.simulation.steps import STAGE_LABELS, WAIT_LABELS

_TURNS = dict(zip(STAGE_LABELS, ("reviewers", "author", "merge"), strict=True))


class Wait(NamedTuple):
    """A time in which a pull request could not be reviewed."""

    cause: str
    began_at: datetime
    ended_at: datetime | None


def check_blockers(record):
    yield from _no_reviewer_is_pinged_while_it_waits(record)
    yield from _reminders_agree_with_the_label(record)
    yield from _the_queue_agrees_with_the_label(record)


def waits_of(record, pull):
    def until(start, ends):
        return next((each.at for each in ends if each.at >= start.at), None)

    for deed in record.deeds_of("opened", "labelled", "failed", "conflicted", "made a draft", on=pull):
        if deed.kind == "labelled" and deed.text in (*WAIT_LABELS, "spam"):
            removals = [each for each in record.deeds_of("unlabelled", on=pull) if each.text == deed.text]
            yield Wait(deed.text, deed.at, until(deed, removals))
        elif deed.kind in ("failed", "conflicted"):
            yield Wait(deed.kind, deed.at, until(deed, record.deeds_of("pushed", on=pull)))
        elif deed.kind == "made a draft":
            yield Wait("draft", deed.at, until(deed, record.deeds_of("marked ready", on=pull)))
        elif deed.kind == "opened" and deed.text.startswith("Depends on #"):
            lower = pull.repository.pulls[int(deed.text.rpartition("#")[2])]
            yield Wait("dependency", deed.at - timedelta(seconds=1), lower.closed_at)


def _no_reviewer_is_pinged_while_it_waits(record):
    """A person can overrule that, by `/usher suggest` or by handing it over. Failing checks let the first ask pass."""
    for ping in reading.pings(record):
        is_for_a_reviewer = reading.is_ask(ping) or reading.is_subscription(ping) or "for your review" in ping.text
        is_overruled = ping.comment in [each.comment for each in reading.posts(record, "suggest:", ping.thread)]
        said = [each.text for each in record.deeds_of("commented", "reviewed", on=ping.thread) if each.at <= ping.at]
        is_overruled |= f"r? @{ping.name}" in said or (ping.kind == "requested" and "/usher suggest" in said)
        for wait in waits_of(record, ping.thread) if is_for_a_reviewer and not is_overruled else ():
            if _was_known(record, wait, ping) and (wait.cause != "failed" or _is_held_by_checks(record, ping)):
                yield "pinged while it could not be reviewed", f"{ping.name} on #{ping.thread.number}, in {wait}"


def _was_known(record, wait, ping):
    known_at = record.delivered_late.get(wait.began_at, wait.began_at) if ping.caller.form == APP else wait.began_at
    return known_at < ping.caller.began and not (wait.ended_at and wait.ended_at <= ping.at)


def _is_held_by_checks(record, ping):
    comes_with_the_welcome = any(each.at >= ping.at for each in reading.welcomes(record, ping.thread))
    is_ushers_choice = reading.is_ask(ping) and not reading.was_named_by_a_person(record, ping)
    return reading.is_reminder(ping) or (is_ushers_choice and not comes_with_the_welcome)


def _reminders_agree_with_the_label(record):
    for ping in filter(reading.is_reminder, reading.pings(record)):
        labellings = [each for each in record.effects_of("labelled", on=ping.thread) if each.at <= ping.at]
        # The label is written after the reminder, so a run that is cut off in between leaves the old one.
        is_cut_off = any(record.writes[place].caller is ping.caller for place in record.last_writes_before_a_cut)
        if labellings and not is_cut_off and not _was_relabelled(record, ping.thread):
            turn = "reviewers" if "your review" in ping.text else "merge" if "to merge it" in ping.text else "author"
            if _TURNS[labellings[-1].name] != turn:
                yield "a reminder disagrees with the label", f"{ping.text} on #{ping.thread.number}"


def _the_queue_agrees_with_the_label(record):
    for opened in record.deeds_of("opened"):
        pull = opened.thread
        turn = next((_TURNS[label] for label in pull.labels if label in _TURNS), "nobody")
        is_served = record.effects_of("labelled", on=pull) and not _was_relabelled(record, pull)
        if is_served and record.queue.get(pull.number, turn) != turn:
            yield (
                "the queue disagrees with the label",
                f"#{pull.number}: {record.queue[pull.number]}, and {pull.labels}",
            )


def _was_relabelled(record, pull):
    return any(each.text in STAGE_LABELS for each in record.deeds_of("unlabelled", on=pull))
