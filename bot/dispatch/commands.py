"""Carrying out the commands in a new comment or review: once, with permission, and without flooding the thread."""

import zlib
from datetime import timedelta

from bot.dispatch.calls import calls_in, find_command, preferences_set_by
from bot.dispatch.feature import WHO_MAY, Command, CommandCall, Event, Feature, Refusal, Withdrawn
from bot.dispatch.thread import Thread
from bot.github.nodes import Account
from bot.store import preferences
from bot.store.quotas import Quota

# On one thread. Past these a command still takes effect, in silence.
MOST_REPLIES_TO_A_PERSON = 5
MOST_REPLIES_TO_OUTSIDERS = 10
MOST_REACTIONS_TO_A_PERSON = 15
# Across threads.
ANSWERS_TO_AN_OUTSIDER = Quota("answers", 20, timedelta(hours=1))
ANSWERS_TO_A_COLLABORATOR = Quota("answers", 100, timedelta(hours=1))

feature = Feature("commands")


@feature.register("issue_comment", action="created")
@feature.register("pull_request_review", action="submitted")
async def obey_comment(event: Event, thread: Thread) -> None:
    app_name, comment = await thread.services.github.slug(), event.payload.said
    if not comment or not (calls := await calls_in(event.payload, app_name, thread.asks)):
        return
    is_review, by = event.payload.review is not None, calls[0][1].by
    key = f"review-{comment.id}" if is_review else f"{comment.id}"
    if not thread.once(f"command:{key}"):
        return
    replies, reaction = [], None
    for invocation, call in calls:
        try:
            if command := find_command(invocation, thread.services.features, thread.config, app_name):
                replies.append(await _carry_out(command, call, thread))
                reaction = reaction or "+1"
        except Refusal as refusal:
            replies.append(str(refusal))
            reaction = "confused"
        except Withdrawn:
            return
    if not reaction:
        return
    quota = ANSWERS_TO_A_COLLABORATOR if await thread.people.is_collaborator(by) else ANSWERS_TO_AN_OUTSIDER
    if not await thread.people.within_quota([by], quota, key):
        return
    if is_review:  # the REST API has no reactions for a review
        replies = replies if any(replies) else ["Done."]
    elif _within(thread, f"reactions:{by.id}", MOST_REACTIONS_TO_A_PERSON):
        thread.react(comment.id, reaction)
    reply = "\n\n".join(dict.fromkeys(filter(None, replies)))
    if reply and await _may_reply(thread, by, reply):
        thread.say_once(f"reply:{key}", reply)


async def _carry_out(command: Command, call: CommandCall, thread: Thread) -> str | None:
    if not thread.is_pull and not command.on_issues:
        raise Refusal(f"`{command.verb}` works only on pull requests.")
    await _check_permission(command, call.by, thread)
    # Intake has usually stored these already. Storing them again tells whether they were kept.
    said, write = preferences_set_by(command, call), thread.services.database.write
    if said and not await write(preferences.save_all, thread.repository.account_id, said):
        raise Refusal(f"I keep at most {preferences.MOST_TOPICS} topics for you. `/usher unsubscribe all` makes room.")
    return await command.obey(call, thread)


async def _check_permission(command: Command, person: Account, thread: Thread) -> None:
    who = command.allowed(thread.config)
    if who == "anyone" or (who != "writers" and person.id == thread.author.id):
        return
    if who == "participants" and person.login.lower() in await thread.involved():
        return
    if not await thread.people.can_write(person):
        raise Refusal(f"`{command.verb}` is for {WHO_MAY[who]}.")


async def _may_reply(thread: Thread, person: Account, reply: str) -> bool:
    if not thread.once(f"said:{zlib.crc32(reply.encode())}:{thread.node.head_ref_oid[:12]}"):
        return False
    if await thread.people.is_collaborator(person):
        return _within(thread, f"replies:{person.id}", 2 * MOST_REPLIES_TO_A_PERSON)
    return _within(thread, f"replies:{person.id}", MOST_REPLIES_TO_A_PERSON) and _within(
        thread, "replies:outsiders", MOST_REPLIES_TO_OUTSIDERS
    )


def _within(thread: Thread, counter: str, most: int) -> bool:
    thread.notes[counter] = thread.notes.get(counter, 0) + 1
    return thread.notes[counter] <= most
