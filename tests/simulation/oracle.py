"""What must hold in every story. It reads only the record, and shares no code with Usher.

Each check yields a kind of failure, in fixed words so that failures can be counted, and the details.
"""

from collections import Counter

from tests.simulation import reading
from tests.simulation.blockers import check_blockers, waits_of
from tests.simulation.limits import check_limits, may_be_past_a_limit
from tests.simulation.newcomers import check_newcomers, may_be_in_line
from tests.simulation.record import ACTION, APP

_PROMISES = "I'll ask someone else", "Before I ask", "I will ask one of them"


def judge(record, daily_limit):
    commands = reading.commands_in(record)
    yield from _absent_people_are_not_pinged(record, commands)
    yield from _there_is_one_welcome(record)
    yield from _each_is_asked_once(record)
    yield from _nothing_is_said_twice(record)
    yield from _a_pass_stands(record, commands)
    yield from _commands_are_answered_once(record, commands)
    yield from _only_accepted_commands_take_effect(record, commands)
    yield from check_limits(record, commands, daily_limit)
    yield from check_blockers(record)
    yield from check_newcomers(record)
    yield from _nothing_is_written_without_cause(record)
    yield from _a_removed_label_stays_off(record)
    yield from _pulls_are_greeted(record)
    yield from _promised_asks_come(record)


def _absent_people_are_not_pinged(record, commands):
    accepted = [each for each in commands if not each.is_refused]
    for ping in reading.pings(record):
        own = [each for each in accepted if each.deed.login == ping.name and each.deed.at <= ping.at]
        if ping.kind == "assigned" and any(each.verb == "claim" and each.deed.thread is ping.thread for each in own):
            continue
        for command in _absences_in_force(own, ping.at):
            if _could_be_known(record, command, ping):
                where = " in a review" if command.is_in_a_review else ""
                yield f"pinged after an opt-out or absence{where}", f"{_describe(ping)}, after {command}"


def _absences_in_force(commands, now):
    opt_outs = [each for each in commands if each.verb in ("optout", "optin")]
    if opt_outs and opt_outs[-1].verb == "optout":
        yield opt_outs[-1]
    absences = [each for each in commands if each.verb == "away"]
    if absences and now < absences[-1].absent_until:
        yield absences[-1]


def _could_be_known(record, command, ping):
    said = command.deed
    if ping.caller.began <= said.at:
        return False
    if ping.caller.form == APP and ping.at <= record.delivered_late.get(said.at, said.at):
        return False
    # The manual says that what only the App's database holds is lost when the App is removed.
    answers = command.answers
    if said.forms == {APP} and (ping.caller.form == ACTION or _was_app_replaced(record, said, ping)):
        return False
    losses = [at for at in record.preference_losses if answers and answers[0].at < at < ping.at]
    return all(_had_a_spare_copy(record, answers[0].at, lost_at, ping.at) for lost_at in losses)


def _was_app_replaced(record, said, ping):
    return any(said.at < at < ping.at for at in record.app_removals)


def _had_a_spare_copy(record, kept_at, lost_at, needed_at):
    """Whether a sweep had put a preference into the cache, and that cache lasted until a sweep could restore it."""
    copies = [each.began for each in record.sweeps if kept_at < each.began and each.ended < lost_at]
    if not copies:
        return False
    restored_at = min([needed_at, *(each.ended for each in record.sweeps if each.began > lost_at)])
    return not any(copies[-1] < at <= restored_at for at in record.cache_losses)


def _there_is_one_welcome(record):
    for opened in record.deeds_of("opened"):
        welcomes = [each for each in reading.welcomes(record, opened.thread) if not _left_no_trace(record, each)]
        if (count := len(welcomes)) > 1:
            yield "welcomed more than once", f"#{opened.thread.number} was welcomed {count} times"


def _left_no_trace(record, post):
    """Whether it was destroyed before any run had sealed it, so that it could have been another workflow's."""
    is_destroyed = any(each.id == post.comment.id for each in record.deeds_of("destroyed"))
    is_sealed_later = any(each.comment is post.comment for each in record.effects_of("edited"))
    return is_destroyed and reading.was_never_sealed(record, post) and not is_sealed_later


def _each_is_asked_once(record):
    seen = set()
    for ping in reading.pings(record):
        if (reading.is_ask(ping) or reading.is_subscription(ping)) and not reading.was_never_sealed(record, ping):
            key = (ping.thread, ping.name, ping.kind, reading.is_ask(ping))
            if key in seen:
                yield "asked or told more than once", _describe(ping)
            seen.add(key)


def _nothing_is_said_twice(record):
    posts = [*reading.posts(record, "reminder:"), *reading.posts(record, "cannot-ask:")]
    said = Counter((each.thread, reading.key_of(each)) for each in posts if not reading.was_never_sealed(record, each))
    for (thread, key), count in said.items():
        if count > 1:
            yield "a comment was posted again", f"{key} on #{thread.number}"


def _a_pass_stands(record, commands):
    for command in commands:
        if command.verb != "pass" or not command.is_confirmed:
            continue
        for ping in reading.pings(record):
            is_theirs = ping.thread is command.deed.thread and ping.name == command.deed.login
            is_later = ping.write > command.reactions[0].write
            is_an_ask = reading.is_ask(ping) or ping.kind == "assigned"
            if is_theirs and is_later and is_an_ask and not reading.was_named_by_a_person(record, ping):
                yield "asked after passing", f"{_describe(ping)}, after {command}"
        is_assigned = any(each.login == command.deed.login for each in command.deed.thread.assignees)
        assignments = record.effects_of("assigned", on=command.deed.thread)
        is_assigned_again = any(
            each.name == command.deed.login and reading.was_named_by_a_person(record, each) for each in assignments
        )
        if is_assigned and not is_assigned_again and not command.deed.thread.closed:
            yield "still assigned after passing", str(command)


def _commands_are_answered_once(record, commands):
    destroyed = {each.id for each in record.deeds_of("destroyed")}
    for command in commands:
        replies = command.replies
        if replies and all(each.write > replies[-1].write for each in command.reactions):
            # Without a reaction, as in a review, a reply is the only record. Another may follow once it is destroyed.
            replies = [each for each in replies if each.comment.id not in destroyed]
        if len(replies) > 1:
            yield "a command got several replies", str(command)
        if command.is_confirmed and command.is_refused:
            yield "a command was both confirmed and refused", str(command)
        if not command.answers and not may_be_past_a_limit(record, command, commands):
            yield "a command got no answer", str(command)


def _only_accepted_commands_take_effect(record, commands):
    accepted = Counter((each.deed.thread, each.verb) for each in commands if not each.is_refused)
    for merge in record.effects_of("merged"):
        if not accepted[merge.thread, "merge"]:
            yield "a refused command took effect", f"#{merge.thread.number} was merged"
    for thread, count in Counter(each.thread for each in reading.posts(record, "suggest:")).items():
        if count > accepted[thread, "suggest"]:
            yield "a command took effect too often", f"#{thread.number} got {count} rounds of suggestions"


def _nothing_is_written_without_cause(record):
    if not record.quiet_since:
        yield "Usher never fell silent", f"its last write was {record.writes[-1].request}"
    elif writes := [each for each in record.writes if each.at > record.quiet_since]:
        yield "a write with nothing changed and nothing due", f"{len(writes)} writes, the first {writes[0].request}"


def _a_removed_label_stays_off(record):
    for removal in record.deeds_of("unlabelled"):
        thread = removal.thread
        moves = record.deeds_of("pushed", "commented", "reviewed", "marked ready", "made a draft", on=thread)
        moves += record.deeds_of("labelled", "unlabelled", on=thread)  # such as WIP, which changes the stage
        moves += record.effects_of("requested", on=thread)
        for effect in record.effects_of("labelled", on=thread):
            is_put_back = effect.name == removal.text and effect.caller.began > removal.at
            if is_put_back and not any(removal.at < each.at <= effect.at for each in moves):
                yield "a label that a person removed was put back", f"{removal.text} on #{thread.number}"


def _open_and_ready(record):
    for opened in record.deeds_of("opened"):
        thread = opened.thread
        if not (thread.is_issue or thread.draft or thread.closed or record.deeds_of("destroyed", on=thread)):
            yield thread


def _pulls_are_greeted(record):
    for pull in _open_and_ready(record):
        # The Action leaves alone what was opened before its workflow was committed.
        is_older = record.moved_to_action_at and pull.created_at < record.moved_to_action_at
        if not is_older and not reading.welcomes(record, pull):
            yield "a pull request was never greeted", f"#{pull.number}"


def _promised_asks_come(record):
    for pull in _open_and_ready(record):
        is_waiting = any(not wait.ended_at for wait in waits_of(record, pull)) or may_be_in_line(pull)
        is_promised = any(words in each.body for words in _PROMISES for each in pull.comments) and not is_waiting
        if is_promised and not (_may_be_taken_up(record, pull) or _is_older_than_the_installation(record, pull)):
            yield "a promised ask never came", f"#{pull.number}"


def _is_older_than_the_installation(record, pull):
    """Whether only an App that was removed, with its data, has served it. Installing pings nobody on such a one."""
    writers = {each.caller.form for each in record.effects_of("posted", "edited", on=pull)}
    return ACTION not in writers and any(at > pull.created_at for at in record.app_installations)


def _may_be_taken_up(record, pull):
    """Whether anyone has done something that could end the asking, or make it the author's turn."""
    for deed in record.deeds_of("commented", "reviewed", on=pull):
        if deed.kind == "reviewed" or deed.text == "/usher claim" or deed.text.startswith("r?"):
            return True
        if deed.login != pull.author.login and not deed.text.startswith("/usher"):
            return True
    return False


def _describe(ping):
    return f"the {ping.caller.form} {ping.kind} {ping.name} on #{ping.thread.number} at {ping.at:%m-%d %H:%M:%S}"
