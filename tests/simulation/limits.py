"""The part of the oracle that holds Usher to "Limits on floods" in docs/features.md."""

from collections import Counter, defaultdict
from datetime import timedelta

from tests.simulation import reading

_HOUR = timedelta(hours=1)
_DAY = timedelta(days=1)


def check_limits(record, commands):
    yield from _replies_on_one_thread(record, commands)
    yield from _repeated_replies(record, commands)
    yield from _answers_to_one_person(commands)
    pings = reading.pings(record)
    limits = (
        ("subscription pings", [each for each in pings if reading.is_subscription(each)], 10, _HOUR),
        ("later asks", _later_asks(record), 20, _DAY),
        ("reminders", [each for each in pings if reading.is_reminder(each)], 5, _DAY),
    )
    for name, counted, most, period in limits:
        # The forms share no counts, so each is held to the limit by itself.
        times = defaultdict(list)
        for ping in counted:
            times[ping.name, ping.caller.form].append(ping.at)
        for (login, _), own in times.items():
            if any(last - first < period for first, last in zip(own, own[most:], strict=False)):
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


def _later_asks(record):
    """The asks that Usher made by itself on a pull request, well after its first ones there."""
    first_at = {}
    later = []
    suggestions = [each.comment for each in reading.posts(record, "suggest:")]
    for ping in filter(reading.is_ask, reading.pings(record)):
        is_later = ping.at - first_at.setdefault(ping.thread, ping.at) > timedelta(minutes=1)
        if is_later and ping.comment not in suggestions and not reading.was_named_by_a_person(record, ping):
            later.append(ping)
    return later
