"""Carrying out the commands in a new comment or review: once, with permission, and without flooding the thread."""

import zlib
from dataclasses import replace
from datetime import timedelta

from bot.dispatch.calls import calls_in, find_command, names_speaker, preferences_set_by
from bot.dispatch.effects import Outcome, State
from bot.dispatch.feature import WHO_MAY, Command, CommandCall, Event, Feature, Refusal, Withdrawn, switched_on
from bot.dispatch.markup import code
from bot.dispatch.repository import Context
from bot.dispatch.thread import Thread
from bot.github.nodes import Account, Comment
from bot.records.limits import Quota
from bot.text import sticky
from bot.writing.outlet import ActionRefused, Outlet
from bot.writing.steps import Merge
from bot.writing.storage import KeptThread, NotKept

# These limits are for one thread. Past them a command still takes effect, but gets no reply or no reaction.
MOST_REPLIES_TO_A_PERSON = 5
MOST_REPLIES_TO_OUTSIDERS = 10
MOST_REACTIONS_TO_A_PERSON = 15
# These limits are for one person, across threads.
ANSWERS_TO_AN_OUTSIDER = Quota("answers", 20, timedelta(hours=1))
ANSWERS_TO_A_COLLABORATOR = Quota("answers", 100, timedelta(hours=1))

MAY_HAVE_BEEN_ANSWERED = (
    "Nothing was done. A comment that may have been my answer to this has been deleted or overwritten. "
    "If you still want it, say it again."
)


class Answers(State):
    key = "commands"
    answered: dict[str, bool] = {}  # by comment
    said: dict[str, bool] = {}  # by the reply's checksum and the head commit
    replies: dict[str, int] = {}  # by account id, and for "outsiders"
    reactions: dict[str, int] = {}


class _NoFurtherAnswer(Exception):
    """A command may have been answered already, so it is dropped without a reply."""


async def answer(
    event: Event, thread: Thread, features: tuple[Feature, ...], context: Context, kept: KeptThread, outlet: Outlet
) -> None:
    if not event.said:
        return
    app_name = await context.credentials.app_name()
    state = thread.state(Answers)
    if not (calls := await calls_in(event.payload, app_name, names_speaker(thread.review.asks, event.payload))):
        return
    first = calls[0][1]
    reply_key = sticky.reply_key(first.comment.id, is_in_review=first.is_in_review, is_inline=first.is_inline)
    key = reply_key.removeprefix(sticky.REPLY)
    if key in state.answered or reply_key in kept.own or await _has_a_reaction(first, thread, context, kept):
        return
    state.answered[key] = True
    available = _available_commands(features, thread)
    replies = []
    reaction = None
    for invocation, call in calls:
        try:
            if not (command := find_command(invocation, features, thread.config, app_name)):
                continue
            if command.acts_on_repository:
                _check_is_unanswered(call, reply_key, thread, kept)
            reply = await _carry_out(command, replace(call, available=available), thread, context, outlet)
            replies.append(reply or _default_reply(command, thread))
            reaction = reaction or "+1"
        except (Refusal, NotKept) as refusal:
            replies.append(str(refusal))
            reaction = "confused"
        except (Withdrawn, _NoFurtherAnswer):
            return
    if reaction:
        await _respond(thread, first, key, reaction, _joined_reply(replies, thread, kept))


def _available_commands(features: tuple[Feature, ...], thread: Thread) -> tuple[Command, ...]:
    commands = (each for feature in switched_on(features, thread.config) for each in feature.commands)
    return tuple(each for each in commands if thread.is_pull or each.on_issues)


def _check_is_unanswered(call: CommandCall, reply_key: str, thread: Thread, kept: KeptThread) -> None:
    """Raises Refusal or _NoFurtherAnswer if an earlier run may have answered this command."""
    # An unfinished run has posted a reply that people can read, and that reply may be a refusal.
    if reply_key in kept.half_posted:
        raise _NoFurtherAnswer
    if any(map(kept.is_usher, _lost_a_comment(call, thread, kept))):
        if thread.node.closed:
            raise _NoFurtherAnswer
        raise Refusal(MAY_HAVE_BEEN_ANSWERED)


def _default_reply(command: Command, thread: Thread) -> str:
    """The reply for a command that gave none, which is usually empty."""
    # If the state can only be stored in a comment, and there is none yet, this reply becomes that comment.
    return "" if thread.can_remember or command.sets else "Done."


def _joined_reply(replies: list[str], thread: Thread, kept: KeptThread) -> str:
    """The distinct replies as one text, or "" if Usher has posted that text already."""
    reply = "\n\n".join(dict.fromkeys(filter(None, replies)))
    return "" if _is_there_already(reply, thread, kept) else reply


async def _has_a_reaction(call: CommandCall, thread: Thread, context: Context, kept: KeptThread) -> bool:
    """Whether Usher has reacted to the command. Like a reply, that means that it is done, whatever the state says.

    Any App's reaction counts, since Usher may have been running as that App. Once a comment is gone, a maintainer's
    reaction counts too: Usher may have used that maintainer's token, and the lost comment may have been the only sign.
    """
    comment = next((each for each in _comments_like(call, thread) if each.id == call.comment.id), None)
    if not (comment and comment.answer_reactions):
        return False
    if comment.is_answered:
        return True
    for who in await context.remote.answerers(comment.id, is_inline=call.is_inline):
        if who.login.endswith("[bot]") or kept.is_usher(who):
            return True
        if (kept.has_lost_state or who in _lost_a_comment(call, thread, kept)) and await thread.people.can_write(who):
            return True
    return False


def _lost_a_comment(call: CommandCall, thread: Thread, kept: KeptThread) -> list[Account]:
    """The writers of the comments that have been deleted or overwritten since the command was said."""
    node, own = thread.node, {each.id for found in kept.own.values() for each in found}
    deleted = [(each.deleted_comment_author, each.created_at) for each in node.deletions]
    overwritten = [(each.author, each.created_at) for each in node.comments if each.editor and each.id not in own]
    return [who for who, at in deleted + overwritten if who and at and at > call.comment.created_at]


def _is_there_already(reply: str, thread: Thread, kept: KeptThread) -> bool:
    """Whether Usher has posted this reply since the last push.

    The comments are searched because the App and the Action do not share state, and the other may have posted it.
    """
    since = thread.head_moved_at or thread.node.created_at
    own = ((key, each) for key, found in kept.own.items() for each in found)
    return any(each.body == sticky.with_key(reply, key) and each.created_at > since for key, each in own)


def _comments_like(call: CommandCall, thread: Thread) -> list[Comment]:
    if call.is_in_review:
        return []
    return thread.node.inline_comments if call.is_inline else list(thread.node.comments)


async def _carry_out(
    command: Command, call: CommandCall, thread: Thread, context: Context, outlet: Outlet
) -> str | None:
    """Checks that the command is allowed, runs it and performs its actions. Returns the reply, or raises Refusal."""
    if not thread.is_pull and not command.on_issues:
        raise Refusal(f"`{command.verb}` works only on pull requests.")
    if call.is_inline and command.acts_on_repository:
        raise Refusal(f"Nothing was done. Say `/usher {command.verb}` in the conversation, not in a review thread.")
    await _check_permission(command, call.by, thread)
    # The preferences are usually stored already. Storing them again raises NotKept if they could not be kept.
    if said := preferences_set_by(command, call):
        await context.storage.save_preferences(said)
    if not isinstance(outcome := await command.handler(call, thread), Outcome):
        return outcome
    for action in outcome.actions:
        try:
            await outlet.perform(action)
        except ActionRefused as error:
            hint = action.hint if isinstance(action, Merge) else ""
            raise Refusal(f"GitHub refused: {code(str(error), 300)} {hint}".strip()) from None
        if isinstance(action, Merge):
            # The handlers run after this, and must not ask, remind or label as if the pull request were still open.
            thread.node.closed, thread.node.merged_at = True, thread.now
    return outcome.reply


async def _check_permission(command: Command, person: Account, thread: Thread) -> None:
    who = command.allowed(thread.config)
    if who == "anyone" or (who != "writers" and person.id == thread.author.id):
        return
    if who == "participants" and person.login.lower() in await thread.people.involved(thread.review):
        return
    if not await thread.people.can_write(person):
        raise Refusal(f"`{command.verb}` is for {WHO_MAY[who]}.")


async def _respond(thread: Thread, call: CommandCall, key: str, reaction: str, reply: str) -> None:
    state, person = thread.state(Answers), f"{call.by.id}"
    is_collaborator = await thread.people.is_collaborator(call.by)
    if not thread.can_remember:
        state.reactions[person] = sum(
            each.is_answered for each in _comments_like(call, thread) if each.author == call.by
        )
    quota = ANSWERS_TO_A_COLLABORATOR if is_collaborator else ANSWERS_TO_AN_OUTSIDER
    if not await thread.people.within_quota([call.by], quota, key, call.comment.created_at):
        return
    # The REST API has no reactions for a review, so a command in a review always needs a reply.
    if call.is_in_review:
        reply = reply or "Done."
    elif _count(state.reactions, person) <= MOST_REACTIONS_TO_A_PERSON:
        thread.react(call.comment.id, reaction, is_inline=call.is_inline)
    if not reply or (said := f"{zlib.crc32(reply.encode())}:{thread.node.head_ref_oid[:12]}") in state.said:
        return
    state.said[said] = True
    is_within = _count(state.replies, person) <= MOST_REPLIES_TO_A_PERSON * (2 if is_collaborator else 1)
    if is_within and (is_collaborator or _count(state.replies, "outsiders") <= MOST_REPLIES_TO_OUTSIDERS):
        thread.say_once(sticky.REPLY + key, reply)


def _count(counts: dict[str, int], key: str) -> int:
    counts[key] = counts.get(key, 0) + 1
    return counts[key]
