"""Rebuilding the state of a thread that the App serves from its comments, for runs that cannot read its database."""

from msgspec.structs import replace

from bot.github.nodes import Account, Comment, Page, ThreadNode
from bot.github.remote import Remote
from bot.records.asks import Ask
from bot.records.memory import OwnComment, StoredThread
from bot.review.shown_asks import shown_asks, suggested_in
from bot.sealed.trust import Trust
from bot.text import sticky
from bot.text.invocations import invocations_in, may_hold_commands
from bot.text.mentions import handed_to
from bot.text.remarks import MOST_READ


async def state_from_the_apps_comments(
    remote: Remote, trust: Trust, node: ThreadNode, own: list[Comment]
) -> StoredThread:
    """Works out who was asked, has passed or has claimed the review, as far as the thread shows it."""
    state = StoredThread(asks=await _asks_in_comments(remote, node, own))
    state.memory.saw_opening = True
    state.asks += _those_who_may_have_passed(node, {ask.person_id for ask in state.asks})
    state.asks += _assignments_by_usher(node, trust, {ask.person_id for ask in state.asks})
    for comment in own:
        if sticky.key_of(comment.body) == sticky.STICKY:
            _add_details(state, comment)
            _note_replies(state, node, comment)
    return state


async def _asks_in_comments(remote: Remote, node: ThreadNode, own: list[Comment]) -> list[Ask]:
    """The asks that show in the App's comments, and in the commands that were confirmed with a thumbs-up."""
    suggested = await _suggested_people(remote, own)
    confirmed = [each for each in node.comments if any(kind.content == "THUMBS_UP" for kind in each.answer_reactions)]
    commenters = {each.author for each in confirmed if each.author and each.author.is_person}
    in_order = sorted([*own, *confirmed], key=lambda each: each.created_at)
    shown = replace(node, body="", comments=Page([*in_order]))
    return [ask for ask in shown_asks(shown, suggested | commenters, {}) if ask.person_id > 0]


async def _suggested_people(remote: Remote, own: list[Comment]) -> set[Account]:
    """The accounts that the App's comments suggest as reviewers. Teams are left out."""
    logins = list(dict.fromkeys(login for comment in own for login in suggested_in(comment) if "/" not in login))
    if not logins:
        return set()
    return {Account(id=each.id, login=each.login) for each in await remote.profiles(logins) if each}


def _assignments_by_usher(node: ThreadNode, trust: Trust, logged: set[int]) -> list[Ask]:
    """An entry for each time that Usher, or any bot, assigned someone who is already logged."""
    found = []
    for event in node.timeline_items:
        is_by_usher = event.actor and (event.actor.is_machine or trust.is_usher(event.actor))
        if (who := event.assignee) and event.created_at and is_by_usher and who.id in logged:
            found.append(Ask(person_id=who.id, login=who.login, kind="assigned", asked_at=event.created_at))
    return found


def _those_who_may_have_passed(node: ThreadNode, logged: set[int]) -> list[Ask]:
    """Entries for the people whose comments pass on the review or hand it over, unless they are logged already.

    The App has taken their names out of its comment. They are logged as told, so that they are not asked again.
    """
    found = {
        who.id: Ask(person_id=who.id, login=who.login, kind="told", asked_at=at)
        for who, at, text, _ in node.remarks
        if who != node.author and who.id not in logged
        if handed_to(text[:MOST_READ]) or any(each.verb == "pass" for each in invocations_in(text[:MOST_READ], ""))
    }
    return list(found.values())


def _add_details(state: StoredThread, welcome: Comment) -> None:
    """Copies each suggested reviewer's reason from the welcome.

    The last reviewer is dated to the welcome's last edit, which may have added that name.
    """
    lines = sticky.parse(welcome.body).get(sticky.CCS, "").splitlines()
    named = [ask for ask in state.asks if ask.kind == "suggested" and ask.asked_at == welcome.created_at]
    for ask in named:
        start = f"- **{ask.login}** "
        ask.reason = next((line.removeprefix(start) for line in lines if line.startswith(start)), "")
    if named and welcome.last_edited_at:
        named[-1].asked_at = welcome.last_edited_at


def _note_replies(state: StoredThread, node: ThreadNode, welcome: Comment) -> None:
    """Marks commands in reviews from before the welcome's last write as answered, even if the reply is gone now."""
    for review in node.reviews or ():
        if review.submitted_at and review.submitted_at < welcome.written_at and may_hold_commands(review.body, ""):
            state.memory.posts[sticky.reply_key(review.id, is_in_review=True)] = OwnComment(deleted=True)
