"""The part of the oracle about newcomers: only three pull requests of each get asks at a time."""

from tests.simulation import reading

PLACES = 3


def check_newcomers(record):
    """A pull request whose comment was destroyed no longer shows that it has had asks, and so is left out."""
    asked_on = {}
    for ping in filter(reading.is_ask, reading.pings(record)):
        pull = ping.thread
        if not is_a_newcomers(pull, ping.at) or _may_be_let_through(record, pull):
            continue
        earlier = asked_on.setdefault(pull.author, set())
        ahead = [each for each in earlier if each.number < pull.number and _is_open(each, ping.at)]
        if sum(not record.deeds_of("destroyed", on=each) for each in ahead) >= PLACES:
            yield "a newcomer's pull request got an ask out of turn", f"{ping.name} on #{pull.number}"
        earlier.add(pull)


def is_a_newcomers(thread, at):
    has_a_merge = any(each.merged_at and each.merged_at <= at for each in _by_the_same_author(thread))
    return not (has_a_merge or thread.repository.can_write(thread.author))


def may_be_in_line(pull):
    """At the end of the story."""
    others = [each for each in _by_the_same_author(pull) if each is not pull and not each.closed]
    return is_a_newcomers(pull, pull.clock.now()) and len(others) >= PLACES


def _by_the_same_author(thread):
    return [each for each in thread.repository.pulls.values() if each.author is thread.author and not each.is_issue]


def _is_open(pull, at):
    return not pull.closed_at or pull.closed_at > at


def _may_be_let_through(record, pull):
    return any(each.login != pull.author.login for each in record.deeds_of("commented", "reviewed", on=pull))
