"""Telling whoever asked for a reviewer that this person cannot be asked."""

from collections.abc import Container
from datetime import timedelta

from bot.dispatch.effects import State
from bot.dispatch.feature import PULL_CHANGED, Event
from bot.dispatch.markup import code, mentions, plain
from bot.dispatch.thread import Thread
from bot.github.nodes import Account
from bot.github.payloads import CommentPart
from bot.records.preferences import WhyNot
from bot.review.state import account_of
from bot.text.background import without_blocking
from bot.text.mentions import NOBODY, asked_in, handed_to, may_ask_someone

SECTION = "unavailable"
# Whoever made a request longer ago than this does not hear that the reviewer cannot be asked.
RECENT = timedelta(days=1)
MOST_REPLIES = 3
MOST_NAMES = 3  # after `r?` in one text, that are checked


class Unavailable(State):
    key = "hand_over"
    to_tell: dict[int, bool] = {}  # by the id of someone who was asked for and cannot be asked


async def tell_askers(event: Event, pull: Thread) -> None:
    """Says who was asked for and cannot be asked.

    A request in a comment gets a reply. Any other gets a line in Usher's comment, where a new mention notifies the
    asker.
    """
    to_tell = pull.state(Unavailable).to_tell
    released = (ask for ask in pull.review.log if ask.kind == "released" and to_tell.get(ask.person_id))
    lines = {account_of(ask): _cannot_be_asked(ask.login, ask.reason) for ask in released}
    to_tell |= {who.id: False for who in lines}
    if event.said:
        await _reply(event.said, pull, lines)
    elif event.payload.action in PULL_CHANGED and not pull.has_comment_already and await pull.may_ping():
        for line in await _failed_hand_overs(pull, pull.author, pull.node.body, is_description=True):
            _add_line(pull, line)
    for who, line in lines.items():
        if pull.has_comment_already and (asker := _recent_asker(pull, who)):
            reached = await pull.people.count_pings(await pull.people.reachable([asker]), f"told of {who.id}")
            _add_line(pull, f"{mentions(reached)} {line}".strip())
        elif not pull.has_comment_already or event.payload.action == "edited":
            _add_line(pull, line)


async def _reply(said: CommentPart, pull: Thread, lines: dict[Account, str]) -> None:
    """Replies to a comment that asks for people who cannot be asked, and removes those people from `lines`."""
    text = said.body or ""
    writer = said.user or Account()
    if not (may_ask_someone(text) and await pull.may_request()):
        return
    if writer.id != pull.author.id and not await pull.people.is_collaborator(writer):
        return
    replies = await _lines_for_reply(said, writer, pull, lines)
    # A sweep can bring the same comment again, and it must get only one reply.
    if replies and pull.once(f"told-asker:{said.id}"):
        keys = (key for count in range(MOST_REPLIES) if pull.once(key := f"cannot-ask:{count}"))
        if free_key := next(keys, None):
            pull.say_once(free_key, "\n".join(replies))


async def _lines_for_reply(said: CommentPart, writer: Account, pull: Thread, lines: dict[Account, str]) -> list[str]:
    """A line for each person whom the comment asks for in vain. Any that is in `lines` is taken out of there."""
    text = said.body or ""
    names = await without_blocking([text], lambda: asked_in(text)) if pull.review.released else ()
    asked_for = list((await pull.people.insiders_by_name(names)).values())
    earlier = [who for who in asked_for if who not in lines and _was_released_untold(pull, who, said)]
    replies = [lines.pop(who) for who in asked_for if who in lines]
    replies += [_cannot_be_asked(who.login, why) for who, why in (await pull.people.why_not(earlier)).items()]
    answered = {who.login.lower() for who in asked_for if who.id in pull.review.released}
    return replies + await _failed_hand_overs(pull, writer, text, skip=answered)


def _was_released_untold(pull: Thread, who: Account, said: CommentPart) -> bool:
    """Whether an earlier run stopped waiting for this person, and the writer of this comment has not heard of it."""
    if who.id not in pull.review.released:
        return False
    if pull.review.released[who.id] < said.created_at:
        return True
    # A run for another event can read this comment's cc line before the comment's own run does.
    return who.id in pull.state(Unavailable).to_tell and f"{plain(who.login)} " not in pull.section(SECTION)


async def _failed_hand_overs(
    pull: Thread, writer: Account, text: str, *, is_description: bool = False, skip: Container[str] = ()
) -> list[str]:
    """A line for each name after `r?` that Usher cannot ask. The names in `skip` have been answered already."""
    if "cc_lines" in pull.config.switched_off:
        return []
    names = await without_blocking([text], lambda: handed_to(text, is_description=is_description))
    names = [name for name in dict.fromkeys(names) if name not in (NOBODY, writer.login.lower()) and name not in skip]
    lines = []
    for name in names[:MOST_NAMES]:
        if why := await _why_no_hand_over(pull, name, is_mentioned=f"@{name}" in text.lower()):
            lines.append(f"I cannot ask {code(name)} for a review, because {why}.")
    return lines


async def _why_no_hand_over(pull: Thread, name: str, *, is_mentioned: bool) -> str:
    """Why the review cannot be handed to this person or team, or "" if there is nothing to say.

    A past reviewer who was mentioned with an @ counts as asked, although GitHub takes no request for them.
    """
    if "/" in name:
        owner = pull.project.name_with_owner.partition("/")[0].lower()
        is_allowed = name.startswith(f"{owner}/") and name in await pull.named_by_collaborators()
        return "" if is_allowed else "only a collaborator can ask for a team, and only for one of this organisation"
    why = (await pull.people.check([name], for_request=not is_mentioned, to_ping=False)).unavailable.get(name)
    if why is WhyNot.NOT_AN_INSIDER:
        return "I know no reviewer here by that name"
    # Whoever was mentioned is in the log of asks, and has a line of their own if they are absent.
    return f"that person {why}" if why and (why is WhyNot.AUTHOR or not is_mentioned) else ""


def _recent_asker(pull: Thread, reviewer: Account) -> Account | None:
    requests = (each for each in pull.node.timeline_items if each.requested_reviewer == reviewer)
    askers = [each.actor for each in requests if each.actor and each.created_at and pull.now < each.created_at + RECENT]
    return askers[-1] if askers else None


def _add_line(pull: Thread, line: str) -> None:
    if pull.is_ours and line not in pull.section(SECTION):
        pull.set_section(SECTION, f"{pull.section(SECTION)}\n{line}".strip())


def _cannot_be_asked(login: str, why: str) -> str:
    return f"{plain(login)} {why}, so I am not waiting for their review."
