"""A thread's state as the Action keeps it in Usher's comments. The App reads it too, so that a move loses nothing."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import msgspec

from bot.github.nodes import Account, Comment, ThreadNode
from bot.github.token import WORKFLOWS_LOGIN
from bot.records.memory import StoredThread, copy_of, remember, request_note
from bot.sealed import seals
from bot.sealed.trust import Trust
from bot.text import sticky

MARK = "HEART"  # Usher's reaction to a thread on which it has commented. It outlasts the comment


class RepositoryNotes(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What a run knew about the whole repository. Each seal has a copy, as has the cache, and the newest counts."""

    noted_at: datetime
    installed_at: datetime
    served_since: datetime  # earlier than that if the App was there before
    marks_since: datetime  # a thread that is older may have had Usher's comment without the mark
    read_until: datetime  # every command before this has been dealt with
    people: int = 0  # whose preferences are kept
    homes: list[int] = []  # the issues that keep them
    accounts: list[Account] = []  # under which Usher has written


class Carried(msgspec.Struct, omit_defaults=True):
    """What a seal holds. Changing a field's name or meaning takes a new version of the seal."""

    thread: StoredThread
    looked_at: datetime  # when the thread was read, by the run that wrote this
    installed_at: datetime
    notes: RepositoryNotes | None = None
    quota_uses: dict[str, datetime] = {}  # on this thread, with the time at which each ends
    adds_a_mention: bool = False  # true if the edit that wrote this did


class Found(NamedTuple):
    comment: Comment
    carried: Carried


def carried_in(comments: Iterable[Comment], number: int, trust: Trust) -> Found | None:
    """The newest state that these comments hold, and the one that holds it. Of equals, the first."""
    found = [Found(each, held) for each in comments if (held := seals.decode(trust.seal_of(each, number), Carried))]
    newest = max(found, key=lambda each: each.carried.thread.version, default=None)
    if newest:
        newest.carried.thread.memory.last_read_at = newest.carried.looked_at
    return newest


def as_if_landed(state: StoredThread) -> StoredThread:
    """Changes a state to what it is once its attempts have landed, as nearly all do. That is not written again."""
    for attempt in state.memory.attempts.values():
        remember(state, attempt.decision)
    state.memory.attempts = {}
    return state


async def sealed_states(trust: Trust, nodes: list[ThreadNode]) -> dict[int, StoredThread]:
    """The state of each of these that has one, by number."""
    states = {}
    for node in nodes:
        if found := (await read_sealed(node, trust)).found:
            states[node.number] = as_if_landed(found.carried.thread)
    return states


class Sealed(NamedTuple):
    comments: list[Comment]
    unsealed: list[Comment]
    found: Found | None


async def read_sealed(node: ThreadNode, trust: Trust) -> Sealed:
    """Finds the Action's comments, and makes sure that what it did with a person's token does not count as theirs."""
    await trust.examine(node.comments, node.number)
    for who in _markers(node):
        # With the comment, its seal is gone too. All that is left of a person's token is its mark and this event.
        if who.is_person and any(each.deleted_comment_author == who for each in node.deletions):
            await trust.examine_person(who)
    sealed = Sealed(
        [each for each in node.comments if trust.seal_of(each, node.number)],
        [each for each in node.comments if trust.is_unsealed(each, node.number)],
        carried_in(node.comments, node.number, trust),
    )
    usher = Account(login=WORKFLOWS_LOGIN, type="Bot")
    for comment in (*sealed.comments, *sealed.unsealed):
        if comment.author and comment.author.type != "Bot":
            comment.author = usher
    for event in (*node.labelings, *node.unlabelings):
        if event.actor and event.actor.type != "Bot" and trust.is_usher(event.actor):
            event.actor = usher
    state = as_if_landed(copy_of(sealed.found.carried.thread)) if sealed.found else StoredThread()
    assigned = {ask.person_id for ask in state.asks if ask.kind == "assigned"}
    for event in (each for each in node.timeline_items if trust.is_usher(each.actor)):
        reviewer = event.requested_reviewer if event.type == "ReviewRequestedEvent" else None
        is_our_request = reviewer and request_note(reviewer.login) in state.memory.notes
        if is_our_request or (event.assignee and event.assignee.id in assigned):
            event.actor = usher
    return sealed


def is_the_apps(comment: Comment, number: int, trust: Trust) -> bool:
    """Whether it is the welcome of Usher's App, or one that the App has taken over."""
    if seal := trust.seal_of(comment, number):
        return seal.data == seals.TAKEN_OVER
    return is_by_an_app(comment) and _looks_like_the_welcome(comment)


def is_by_an_app(comment: Comment) -> bool:
    """Whether an App has posted it in the form of one of Usher's comments."""
    is_an_app = comment.author and comment.author.type == "Bot" and comment.author.login != WORKFLOWS_LOGIN
    return bool(is_an_app and sticky.key_of(comment.body)) and not seals.SEAL.search(comment.body)


def comes_with_the_mark(key: str, node: ThreadNode) -> bool:
    """Whether a comment with this key marks its thread. A reply does not, nor what comes before a draft's welcome."""
    return key == sticky.STICKY or not (key.startswith(sticky.REPLY) or node.is_draft)


def had_a_comment(node: ThreadNode, sealed: Sealed, trust: Trust, marks_since: datetime) -> bool:
    """Whether the Action's comment was once on a thread that has no welcome now, and is gone with its state.

    Other workflows comment under the same login, so that a comment of that login is gone shows little by itself.
    """
    edited = (each for each in node.comments if each.editor and each.editor.is_person and trust.is_usher(each.author))
    if any(_looks_like_the_welcome(each) and not seals.SEAL.search(each.body) for each in edited):
        return True
    deletions = [each for each in node.deletions if trust.is_usher(each.deleted_comment_author)]
    if sealed.found and any(comes_with_the_mark(sticky.key_of(each.body) or "", node) for each in sealed.comments):
        # The mark came with a comment that is still there, so only a later one can have been lost.
        return any(each.created_at and each.created_at > sealed.found.carried.looked_at for each in deletions)
    for who in filter(trust.is_usher, _markers(node)):
        # A person may give that reaction in their own right, so it counts only beside another sign.
        is_changed = any(each.author == who and each.editor for each in node.comments)
        if who.type == "Bot" or is_changed or any(each.deleted_comment_author == who for each in deletions):
            return True
    if node.created_at >= marks_since or node.is_draft:
        return False
    by_people = (each.created_at for each in deletions if each.actor and each.actor.is_person)
    return any(at and node.ready_at <= at for at in by_people)


def _markers(node: ThreadNode) -> list[Account]:
    marks = (each for each in node.reaction_groups or () if each.content == MARK)
    return [who for mark in marks for who in mark.reactors or ()]


def _looks_like_the_welcome(comment: Comment) -> bool:
    return comment.body.startswith(sticky.MARKER) and sticky.key_of(comment.body) == sticky.STICKY
