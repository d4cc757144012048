"""The part of the oracle that holds Usher to the limits in docs/floods.md."""

from collections import Counter, defaultdict
from datetime import timedelta

from tests.simulation import reading
from tests.simulation.newcomers import is_a_newcomers
from tests.simulation.record import APP

_HOUR = timedelta(hours=1)
_DAY = timedelta(days=1)
_TIME_TO_WRITE = timedelta(minutes=1)  # a ping is counted just before it is written


def check_limits(record, commands, daily_limit):
    yield from _replies_on_one_thread(record, commands)
    yield from _repeated_replies(record, commands)
    yield from _answers_to_one_person(commands)
    pings = reading.pings(record)
    # An assignment comes with an ask or a claim, and is not counted beside it.
    counted_daily = [each for each in pings if each.kind != "assigned" and not reading.was_never_sealed(record, each)]
    limits = (
        ("subscription pings", [each for each in pings if reading.is_subscription(each)], 10, _HOUR),
        ("pings", counted_daily, daily_limit, _DAY),
        ("pings for newcomers", _for_newcomers(record, counted_daily), daily_limit // 2, _DAY),
        ("reminders", [each for each in pings if reading.is_reminder(each)], 5, _DAY),
    )
    for name, counted, most, period in limits:
        # The forms share no counts, and the App's go with its database. So each is held to the limit by itself.
        times = defaultdict(list)
        for ping in counted:
            removals = sum(at < ping.at for at in record.app_removals) if ping.caller.form == APP else 0
            times[ping.name, ping.caller.form, removals].append(ping.at)
        for (login, *_), own in times.items():
            if any(last - first < period - _TIME_TO_WRITE for first, last in zip(own, own[most:], strict=False)):
                yield f"too many {name}", f"more than {most} to {login} within {period}"


def may_be_past_a_limit(record, command, commands):
    thread = command.deed.thread
    if command.is_in_a_review:
        # Its only answer is a reply, which is left out if it would repeat an earlier one.
        return bool(reading.posts(record, "reply:", thread))
    own = [each for each in commands if each.deed.login == command.deed.login]
    return len(own) > _most_answers(command)


def _is_by_a_collaborator(command):
    return any(each.login == command.deed.login for each in command.deed.thread.repository.collaborators)


def _most_answers(command):
    return 100 if _is_by_a_collaborator(command) else 20


def _replies_on_one_thread(record, commands):
    # Usher can count only the replies that are still there.
    destroyed = {each.id for each in record.deeds_of("destroyed")}
    counts = Counter()
    for command in commands:
        thread = command.deed.thread
        replies = sum(each.comment.id not in destroyed for each in command.replies)
        if _is_by_a_collaborator(command):
            counts[thread, command.deed.login, 10] += replies
        else:
            counts[thread, command.deed.login, 5] += replies
            counts[thread, "all outsiders", 10] += replies
    for post in reading.posts(record, "cannot-ask:"):
        counts[post.thread, "those who asked for someone absent", 3] += post.comment.id not in destroyed
    for (thread, whom, most), count in counts.items():
        if count > most:
            yield "too many replies on one thread", f"{count} to {whom} on #{thread.number}"


def _repeated_replies(record, commands):
    """A command in a review is left out, because a reply is the only answer that it can get."""
    destroyed = {each.id for each in record.deeds_of("destroyed")}
    last_asked_at = {}
    for command in commands:
        if command.is_in_a_review or not command.replies or command.replies[0].comment.id in destroyed:
            continue
        reply = command.replies[0]
        said = (reply.thread, reply.caller.form, reading.visible(reply.text))
        pushes = record.deeds_of("pushed", on=reply.thread)
        if said in last_asked_at and not any(last_asked_at[said] < each.at < reply.at for each in pushes):
            yield "a reply was repeated before the next push", str(command)
        last_asked_at[said] = command.deed.at


def _answers_to_one_person(commands):
    """An hour can be counted by the commands or by their answers. Only a flood by both counts is a failure."""
    answered = defaultdict(list)
    for command in commands:
        if command.answers:
            answered[command.deed.login, command.answers[0].caller.form].append(command)
    for (login, _), own in answered.items():
        most = _most_answers(own[0])
        for start in range(len(own) - most):
            flood = own[start : start + most + 1]
            answer_times = [each.answers[0].at for each in flood]
            if flood[-1].deed.at - flood[0].deed.at < _HOUR and max(answer_times) - min(answer_times) < _HOUR:
                yield "too many answers to one person", f"more than {most} to {login} within an hour"
                break


def _for_newcomers(record, pings):
    """Without those on a pull request where a maintainer may have asked for one."""
    said = record.deeds_of("commented", "reviewed")
    spoken_on = {each.thread for each in said if each.login != each.thread.author.login}
    return [each for each in pings if is_a_newcomers(each.thread, each.at) and each.thread not in spoken_on]
