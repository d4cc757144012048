"""Carrying out the commands in a new comment or review: once, with permission, and without flooding the thread."""

import zlib
from difflib import get_close_matches

from bot.dispatch.feature import Command, Event, Feature, Order, Refusal
from bot.dispatch.invocations import TVM_BOT, Invocation, invocations_in
from bot.dispatch.thread import Thread
from bot.github.merged import is_machine
from bot.github.nodes import Account

# On one thread. Past these a command still takes effect, in silence.
MOST_REPLIES_TO_A_PERSON = 5
MOST_REPLIES_TO_OUTSIDERS = 10
MOST_REACTIONS_TO_A_PERSON = 15

feature = Feature("commands")


@feature.register("issue_comment", action="created")
@feature.register("pull_request_review", action="submitted")
async def obey_comment(event: Event, thread: Thread) -> None:
    comment = event.payload.said
    if not (comment and comment.body and comment.user and comment.user.is_person) or is_machine(comment.user):
        return
    app_name = await thread.services.github.slug()
    invocations = invocations_in(comment.body, app_name)
    is_review = event.payload.review is not None
    key = f"review-{comment.id}" if is_review else comment.id
    if not invocations or not thread.once(f"command:{key}"):
        return
    replies, reaction = [], None
    for invocation in invocations:
        try:
            if command := _find(invocation, thread, app_name):
                await _check_permission(command, comment.user, thread)
                replies.append(await command.obey(Order(comment.user, invocation.words, comment.created_at), thread))
                reaction = reaction or "+1"
        except Refusal as refusal:
            replies.append(str(refusal))
            reaction = "confused"
    if reaction and is_review:  # the REST API has no reactions for a review
        replies = replies if any(replies) else ["Done."]
    elif reaction and _within(thread, f"reactions:{comment.user.id}", MOST_REACTIONS_TO_A_PERSON):
        thread.react(comment.id, reaction)
    reply = "\n\n".join(dict.fromkeys(filter(None, replies)))
    if reply and await _may_reply(thread, comment.user, reply):
        thread.say_once(f"reply:{key}", reply)


def _find(invocation: Invocation, thread: Thread, app_name: str) -> Command | None:
    """None where the words were not meant for us."""
    declared = {
        word: (owner, command)
        for owner in thread.services.features
        for command in owner.commands
        for word in (command.verb, *command.aliases)
    }
    for_another_bot = invocation.prefix == TVM_BOT != f"@{app_name}"
    verb = invocation.verb or ("help" if invocation.prefix == "/usher" else "")
    if verb not in declared:
        nearest = get_close_matches(verb[:30], declared, 1, 0.7)
        if for_another_bot or (invocation.prefix != "/usher" and not nearest):  # "@usher thanks!"
            return None
        hint = f"Did you mean `/usher {declared[nearest[0]][1].verb}`?" if nearest else "`/usher help` lists them."
        raise Refusal(f"I don't know that command. {hint}")
    owner, command = declared[verb]
    is_off = owner.name in thread.config.switched_off
    if for_another_bot and (is_off or not command.as_tvm_bot):
        return None
    if is_off and not thread.config.may_ping:
        raise Refusal(f"`{command.verb}` is off until the error in the config is mended.")
    if is_off:
        raise Refusal(f"`{command.verb}` is off here. `{owner.name}: on` in `.github/usher.yml` switches it on.")
    if not thread.is_pull and not command.on_issues:
        raise Refusal(f"`{command.verb}` works only on pull requests.")
    return command


async def _check_permission(command: Command, person: Account, thread: Thread) -> None:
    if command.who == "anyone" or person.id == thread.author.id:
        return
    if not await thread.people.can_write(person):
        raise Refusal(f"You need write access to use `{command.verb}` on someone else's pull request.")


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
