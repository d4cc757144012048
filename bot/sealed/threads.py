"""A thread's state as the Action keeps it in Usher's comments. The App reads it too, when it takes over a thread."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import msgspec

from bot.github.nodes import Account, Comment, ThreadNode, TimelineEvent
from bot.github.token import WORKFLOWS_LOGIN
from bot.records.memory import StoredThread, copy_of, remember, request_note
from bot.sealed import seals
from bot.sealed.trust import Trust
from bot.text import sticky

# "The mark" is Usher's reaction to a thread on which it has commented. It stays even if the comment is deleted.
MARK = "HEART"


class RepositoryNotes(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What a run knew about the whole repository. Every seal and the cache hold a copy, and the newest copy counts."""

    noted_at: datetime
    installed_at: datetime
    served_since: datetime  # earlier than `installed_at` if the App was there before
    # A thread from before this time may have had Usher's comment without getting the mark.
    marks_since: datetime
    read_until: datetime  # every command before this has been dealt with
    people: int = 0  # how many people have stored preferences
    homes: list[int] = []  # the numbers of the preferences issues
    accounts: list[Account] = []  # under which Usher has written


class SealedState(msgspec.Struct, omit_defaults=True):
    """What a seal holds. Changing a field's name or meaning takes a new version of the seal."""

    thread: StoredThread
    looked_at: datetime  # when the thread was read, by the run that wrote this
    installed_at: datetime
    notes: RepositoryNotes | None = None
    quota_uses: dict[str, datetime] = {}  # on this thread, with the time at which each ends
    adds_a_mention: bool = False  # whether the edit that wrote this seal added a mention


class Found(NamedTuple):
    comment: Comment
    state: SealedState


def newest_state_in(comments: Iterable[Comment], number: int, trust: Trust) -> Found | None:
    """Returns the newest sealed state in these comments, with the comment that holds it. The first of equals wins."""
    found = [Found(each, held) for each in comments if (held := seals.decode(trust.seal_of(each, number), SealedState))]
    newest = max(found, key=lambda each: each.state.thread.version, default=None)
    if newest:
        newest.state.thread.memory.last_read_at = newest.state.looked_at
    return newest


def as_if_landed(state: StoredThread) -> StoredThread:
    """Changes a state in place to what it is once its attempted writes have landed, as nearly all do.

    A seal is not rewritten only to say that an attempt has landed, so its readers have to assume that.
    """
    for attempt in state.memory.attempts.values():
        remember(state, attempt.decision)
    state.memory.attempts = {}
    return state


async def sealed_states(trust: Trust, nodes: list[ThreadNode]) -> dict[int, StoredThread]:
    """Returns the sealed state of each thread that has one, by thread number."""
    states = {}
    for node in nodes:
        if found := (await read_sealed(node, trust)).found:
            states[node.number] = as_if_landed(found.state.thread)
    return states


class Sealed(NamedTuple):
    comments: list[Comment]
    unsealed: list[Comment]
    found: Found | None


async def read_sealed(node: ThreadNode, trust: Trust) -> Sealed:
    """Finds the Action's comments on a thread, and the newest state in them.

    It also changes `node`, so that what the Action did with a person's token counts as Usher's and not as theirs.
    """
    await trust.examine(node.comments, node.number)
    for who in _markers(node):
        # A deleted comment takes its seal with it. Then only the mark and the deletion show whose token Usher had.
        if who.is_person and any(each.deleted_comment_author == who for each in node.deletions):
            await trust.examine_person(who)
    sealed = Sealed(
        [each for each in node.comments if trust.seal_of(each, node.number)],
        [each for each in node.comments if trust.is_unsealed(each, node.number)],
        newest_state_in(node.comments, node.number, trust),
    )
    usher = Account(login=WORKFLOWS_LOGIN, type="Bot")
    _credit_comments_and_labels(usher, node, sealed, trust)
    _credit_requests_and_assignments(usher, node, sealed, trust)
    return sealed


def _credit_comments_and_labels(usher: Account, node: ThreadNode, sealed: Sealed, trust: Trust) -> None:
    """Makes `usher` the author of the Action's comments, and of label changes by a person whose token it has used."""
    for comment in (*sealed.comments, *sealed.unsealed):
        if comment.author and comment.author.type != "Bot":
            comment.author = usher
    for event in (*node.labelings, *node.unlabelings):
        if event.actor and event.actor.type != "Bot" and trust.is_usher(event.actor):
            event.actor = usher


def _credit_requests_and_assignments(usher: Account, node: ThreadNode, sealed: Sealed, trust: Trust) -> None:
    """Makes `usher` the actor of the review requests and assignments that the sealed state records as Usher's."""
    state = as_if_landed(copy_of(sealed.found.state.thread)) if sealed.found else StoredThread()
    assigned = {ask.person_id for ask in state.asks if ask.kind == "assigned"}
    for event in (each for each in node.timeline_items if trust.is_usher(each.actor)):
        reviewer = event.requested_reviewer if event.type == "ReviewRequestedEvent" else None
        is_our_request = reviewer and request_note(reviewer.login) in state.memory.notes
        if is_our_request or (event.assignee and event.assignee.id in assigned):
            event.actor = usher


def is_the_apps(comment: Comment, number: int, trust: Trust) -> bool:
    """Whether the comment is the welcome of Usher's App, or a sealed comment that the App has taken over."""
    if seal := trust.seal_of(comment, number):
        return seal.data == seals.TAKEN_OVER
    return is_by_an_app(comment) and _looks_like_the_welcome(comment)


def is_by_an_app(comment: Comment) -> bool:
    """Whether an App has posted the comment in the form of one of Usher's."""
    is_an_app = comment.author and comment.author.type == "Bot" and comment.author.login != WORKFLOWS_LOGIN
    return bool(is_an_app and sticky.key_of(comment.body)) and not seals.SEAL.search(comment.body)


def comes_with_the_mark(key: str, node: ThreadNode) -> bool:
    """Whether posting a comment with this key also puts the mark on its thread.

    The welcome always does. Other comments do unless they are replies or the thread is a draft.
    """
    return key == sticky.STICKY or not (key.startswith(sticky.REPLY) or node.is_draft)


def had_a_comment(node: ThreadNode, sealed: Sealed, trust: Trust, marks_since: datetime) -> bool:
    """Whether a thread that has no welcome now once had the Action's comment, which is gone with its state.

    Other workflows comment under the same login, so a deleted comment of that login proves little by itself.
    """
    if _has_a_welcome_without_its_seal(node, trust):
        return True
    deletions = [each for each in node.deletions if trust.is_usher(each.deleted_comment_author)]
    if sealed.found and _has_a_comment_that_marks(node, sealed):
        # The mark came with a comment that is still there, so only a deletion after the last read counts.
        return any(each.created_at and each.created_at > sealed.found.state.looked_at for each in deletions)
    if _has_ushers_mark(node, deletions, trust):
        return True
    if node.created_at >= marks_since or node.is_draft:
        return False
    return _has_a_person_deleted_since(node.ready_at, deletions)


def _has_a_welcome_without_its_seal(node: ThreadNode, trust: Trust) -> bool:
    """Whether a person has edited the seal out of Usher's welcome."""
    edited = (each for each in node.comments if each.editor and each.editor.is_person and trust.is_usher(each.author))
    return any(_looks_like_the_welcome(each) and not seals.SEAL.search(each.body) for each in edited)


def _has_a_comment_that_marks(node: ThreadNode, sealed: Sealed) -> bool:
    return any(comes_with_the_mark(sticky.key_of(each.body) or "", node) for each in sealed.comments)


def _has_ushers_mark(node: ThreadNode, deletions: list[TimelineEvent], trust: Trust) -> bool:
    for who in filter(trust.is_usher, _markers(node)):
        # A person may have added that reaction themselves, so their mark counts only together with another sign.
        is_changed = any(each.author == who and each.editor for each in node.comments)
        if who.type == "Bot" or is_changed or any(each.deleted_comment_author == who for each in deletions):
            return True
    return False


def _has_a_person_deleted_since(moment: datetime, deletions: list[TimelineEvent]) -> bool:
    by_people = (each.created_at for each in deletions if each.actor and each.actor.is_person)
    return any(at and moment <= at for at in by_people)


def _markers(node: ThreadNode) -> list[Account]:
    marks = (each for each in node.reaction_groups or () if each.content == MARK)
    return [who for mark in marks for who in mark.reactors or ()]


def _looks_like_the_welcome(comment: Comment) -> bool:
    return comment.body.startswith(sticky.MARKER) and sticky.key_of(comment.body) == sticky.STICKY
