"""Thank the author, and more warmly if this is truly their first pull request here."""

from typing import Annotated, Literal

from bot.dispatch.effects import State
from bot.dispatch.feature import BECAME_READY, PULL_CHANGED, Event, Feature
from bot.dispatch.markup import fill, plain, url
from bot.dispatch.settings import Settings, about
from bot.dispatch.thread import Thread
from bot.github.nodes import MAINTAINERS
from bot.text.sticky import GREETING

THANKS = "Thanks for contributing to {repo}!"
FIRST_THANKS = "Welcome, {author}, and thanks for your first pull request to {repo}! We're glad that you're here."
GUIDE = " The [contributing guide]({guide}) has tips for a quick review."
# GitHub's `author_association` can be wrong either way, so it is trusted only to show that an author is not new.
NOT_NEW = (*MAINTAINERS, "CONTRIBUTOR")


class Welcome(Settings):
    """The greeting. Messages are Markdown, and may hold `{author}`, `{repo}` and `{guide}` (an address)."""

    audience: Annotated[
        Literal["everyone", "outsiders", "first-timers", "nobody"],
        about("Who is greeted. Outsiders are those without write access."),
    ] = "everyone"
    message: Annotated[str, about("Replaces the built-in greeting.")] = ""
    first_timer_message: Annotated[str, about("Replaces `message` on someone's first pull request.")] = ""
    returning_message: Annotated[str, about("Replaces `message` for everyone else.")] = ""
    first_merge_message: Annotated[str, about("A further comment when someone's first pull request is merged.")] = ""


class Greeting(State):
    key = "welcome"
    is_greeted: bool = False


feature = Feature("welcome", Welcome, greets=True, at_once={"pull_request": BECAME_READY})


@feature.register("pull_request", action=PULL_CHANGED)
# A deleted comment starts a run, so that the pipeline notices if the comment was Usher's.
@feature.register("issue_comment", action="deleted")
async def greet(event: Event, pull: Thread) -> None:
    settings, state = pull.settings(Welcome), pull.state(Greeting)
    if state.is_greeted or not (pull.is_pull and pull.is_ready):
        return
    state.is_greeted = True
    if settings.audience == "nobody" or (settings.audience == "outsiders" and await pull.has_write_access(pull.author)):
        return
    guide = GUIDE if pull.guide and not await _is_maintainer(pull) else ""
    if await _is_first_timer(pull):
        message = settings.first_timer_message or settings.message or FIRST_THANKS + guide
    elif settings.audience != "first-timers":
        message = settings.returning_message or settings.message or THANKS + guide
    else:
        return
    pull.set_section(GREETING, pull.section(GREETING) or _filled(message, pull))


@feature.register("pull_request", action="closed")
async def congratulate(event: Event, pull: Thread) -> None:
    message = pull.settings(Welcome).first_merge_message
    is_wanted = message and pull.node.merged_at and pull.is_ours
    if is_wanted and (await pull.history()).authors.get(pull.author.id, pull.number) == pull.number:
        others, are_all = await pull.authors_other_pulls()
        if are_all and not any(other.merged for other in others):
            pull.say_once("first-merge", _filled(message, pull))


async def _is_maintainer(pull: Thread) -> bool:
    return pull.node.author_association in MAINTAINERS or pull.author.id in (await pull.collaborators()).by_id


async def _is_first_timer(pull: Thread) -> bool:
    if pull.node.author_association in NOT_NEW or pull.author.is_machine:
        return False
    if pull.author.id in (await pull.history()).authors:
        return False
    others, are_all = await pull.authors_other_pulls()
    return are_all and all(other.number > pull.number and not other.merged for other in others)


def _filled(message: str, pull: Thread) -> str:
    name = pull.project.name_with_owner.partition("/")[2]
    return fill(message, {"author": plain(pull.author.login), "repo": plain(name), "guide": url(pull.guide)})
