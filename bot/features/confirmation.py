"""Checking that a command which acts on the repository still stands, and is about the pull request as it is now."""

from datetime import datetime, timedelta

from bot.dispatch.feature import CommandCall, Refusal, Withdrawn
from bot.dispatch.thread import Thread
from bot.github.nodes import Comment, Review
from bot.github.transport import Unavailable
from bot.text.own_words import own_words

GOOD_FOR = timedelta(hours=1)


async def confirm(call: CommandCall, pull: Thread, outcome: str) -> None:
    """Checks that the command still stands.

    Raises Withdrawn if its comment was deleted. Raises Refusal if there is any other doubt, with a message that starts
    with `outcome`, such as "Not merged".
    """
    if cause := await _doubt_about_command(call, pull) or await _change_since(call, pull):
        raise Refusal(f"{outcome}. {cause} Please look at it and ask again.")


async def _doubt_about_command(call: CommandCall, pull: Thread) -> str:
    text = call.comment.body or ""
    comment = _listed_comment(call, pull)
    if not call.is_in_review and not await pull.has_comment(call.comment.id):
        raise Withdrawn
    if pull.now - call.at > GOOD_FOR:
        return "I could not get to the command within an hour."
    reviews = _listed_reviews(call, pull)
    if not comment and not reviews:
        raise Unavailable("GitHub does not list the command yet")
    is_changed = comment and (comment.last_edited_at or comment.body.split() != text.split())
    if is_changed or any(review.last_edited_at for review in reviews):
        return "The command was edited."
    if comment and comment.created_via_email and not (call.is_first_line or own_words(text).is_mailed):
        return "I cannot tell your words from the mail that you answered, so put the command on the first line."
    return ""


def _listed_comment(call: CommandCall, pull: Thread) -> Comment | None:
    """The comment that holds the command, as GitHub shows it now."""
    if call.is_in_review:
        return None
    return next((each for each in pull.node.comments if each.id == call.comment.id), None)


def _listed_reviews(call: CommandCall, pull: Thread) -> list[Review]:
    """The reviews that may hold the command, going by their author and time."""
    if not call.is_in_review:
        return []
    reviews = pull.node.reviews or ()
    return [each for each in reviews if each.author == call.by and _is_same_second(each.submitted_at, call.at)]


async def _change_since(call: CommandCall, pull: Thread) -> str:
    node, state, seen = pull.node, await pull.merge_state(), call.thread
    pushes = [
        pull.head_moved_at,
        *(at for at, _ in node.events("HeadRefForcePushedEvent")),
    ]
    if any(at and at >= call.at for at in pushes):
        return "There was a push after the command."
    if state.base_changed_at and state.base_changed_at >= call.at:
        return "The base branch was changed after the command."
    # GitHub's times are whole seconds, so the title and description that came with the command are compared too.
    differs = seen.title is not None and (seen.title, (seen.body or "").split()) != (node.title, node.body.split())
    if differs or (state.reworded_at and state.reworded_at > call.at):
        return "The title or the description was changed after the command."
    return ""


def _is_same_second(one: datetime | None, other: datetime) -> bool:
    return one is not None and int(one.timestamp()) == int(other.timestamp())
