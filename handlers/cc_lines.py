"""Make `cc @a @b`, `@a, please review` and `r? @a` into review requests, once for each person.

Such lines count in the description, and in comments by the author or a collaborator, up to `reviewers.max` people. `r?
@a` from someone who has the review hands it over. On a machine's pull request only collaborators' lines count.
"""

from datetime import datetime

from bot.config.policy import Reviewers
from bot.dispatch.effects import State
from bot.dispatch.feature import PULL_CHANGED, TIMER, Event, Feature
from bot.dispatch.markup import plain
from bot.dispatch.needs import TEAMS
from bot.dispatch.people import NEWCOMERS_SHARE, SHARE_FOR_A_MAINTAINER
from bot.dispatch.settings import Settings
from bot.dispatch.thread import Thread
from bot.features.waiting import WAIT_FOR_THE_LIMIT, must_wait
from bot.github.nodes import Account
from bot.text.background import without_blocking
from bot.text.mentions import handed_to


class CcLines(Settings):
    """`cc @a @b`, `@a, please review` and `r? @a` become review requests."""


class Requested(State):
    key = "cc_lines"
    requests: int = 0
    is_waiting: bool = False  # until the pull request can be reviewed, or for someone's daily limit


feature = Feature("cc_lines", CcLines, needs=[TEAMS], ignores_talk=True, at_once={})


@feature.register("pull_request", action=PULL_CHANGED)
@feature.register("issue_comment", action="created")
@feature.register("pull_request_review", action="submitted")
@feature.register("pull_request_review_comment", action="created")
@feature.register(TIMER)
async def request(event: Event, pull: Thread) -> None:
    if not (pull.is_pull and (named := await pull.named_in_cc_lines()) and await pull.may_request()):
        return
    state, successors = pull.state(Requested), await _hand_over(event, pull, named)
    named = [name for name in named if not (pull.was_requested(name) or _was_let_go_since(pull, name))]
    has_waited, state.is_waiting = state.is_waiting, bool(named) and not successors and await must_wait(pull)
    if state.is_waiting or (event.event == TIMER and not has_waited):
        return
    await _request(pull, state, named, successors)
    if event.payload.sender in (pull.node.assignees or ()) and not pull.settings(Reviewers).assign:
        found = await pull.people.available([name for name in successors if "/" not in name], for_request=True)
        for person in await pull.people.count_pings(list(found.values())[:1], "request"):
            pull.log_ask(person, "assigned")


async def _request(pull: Thread, state: Requested, named: list[str], successors: list[str]) -> None:
    """Requests a review from the named people and teams that can be asked, up to `reviewers.max`.

    Successors take the place of whoever handed the review over, and so come on top of that cap.
    """
    people = await _people_to_request(pull, named)
    teams = await _teams(pull, named)
    named = [name for name in named if name in people or name in teams]
    most = pull.settings(Reviewers).max
    others = [name for name in named if name not in successors][: _room_for_requests(pull, state)]
    wanted = [name for name in named if name in successors][:most] + others
    counted = await _count_pings(pull, wanted, people)
    requested = [name for name in wanted if name in teams or people[name] in counted]
    if requested != wanted:
        state.is_waiting = True
        pull.wake_at(pull.now + WAIT_FOR_THE_LIMIT)
    state.requests += sum(name in others for name in requested)
    pull.request_once(people[name].login if name in people else name for name in requested)
    _log_requests(pull, counted)


async def _people_to_request(pull: Thread, named: list[str]) -> dict[str, Account]:
    """The accounts of the named people who can be requested, by name. Teams are left out."""
    people = await pull.people.available([name for name in named if "/" not in name], for_request=True)
    return {name: who for name, who in people.items() if not await _was_absent_when_named(pull, name, who)}


def _room_for_requests(pull: Thread, state: Requested) -> int:
    """How many more requests `reviewers.max` allows."""
    holding = sum(ask.kind == "requested" for ask in pull.review.waiting)
    return max(pull.settings(Reviewers).max - max(state.requests, holding), 0)


async def _count_pings(pull: Thread, wanted: list[str], people: dict[str, Account]) -> list[Account]:
    """Counts a ping for each wanted person who is within their daily limit, and returns those people."""
    by_collaborators = await pull.named_by_collaborators() if people else []
    counted = []
    for name in wanted:
        if name in people:
            share = SHARE_FOR_A_MAINTAINER if name in by_collaborators else NEWCOMERS_SHARE
            counted += await pull.people.count_pings([people[name]], "request", newcomers_share=share)
    return counted


def _log_requests(pull: Thread, people: list[Account]) -> None:
    """Logs an ask for each of these people who is not waited for already."""
    waited_for = {ask.person_id for ask in pull.review.waiting}
    for person in people:
        if person.id not in waited_for:
            pull.log_ask(person, "requested")


def _was_let_go_since(pull: Thread, name: str) -> bool:
    """Whether Usher stopped waiting for this person after they were last named. If so, they are not requested."""
    ends = [ask.asked_at for ask in pull.review.log if ask.kind == "released" and ask.login.lower() == name]
    return bool(ends) and not any(at > ends[-1] for at in _times_named(pull, name))


async def _was_absent_when_named(pull: Thread, name: str, person: Account) -> bool:
    """Whether this person has come back from an opt-out or an absence since they were last named.

    This works even if the log of asks has no entry for them. The thread's last change counts as a naming, since the
    description may have been edited that late.
    """
    return bool(await pull.people.came_back_after([person], max([pull.changed_at, *_times_named(pull, name)])))


def _times_named(pull: Thread, name: str) -> list[datetime]:
    return [each.at for each in pull.node.remarks if any(f"{sign}{name}" in each.text.lower() for sign in ("@", "r? "))]


async def _hand_over(event: Event, pull: Thread, named: list[str]) -> list[str]:
    """If the speaker has the review and hands it over with `r?`, logs that they passed and returns the successors."""
    if not ((said := event.said) and said.user and (text := said.body)):
        return []
    names = [
        name
        for name in await without_blocking([text], lambda: handed_to(text))
        if name in named and name != said.user.login.lower()
    ]
    # A sweep can bring the same comment again, and it must count only once.
    is_new = names and pull.once(f"handed-over:{said.id}")
    if not (is_new and await pull.is_held_by(said.user)):
        return []
    if successors := [*await pull.people.insiders_by_name(names), *await _teams(pull, names)]:
        pull.log_ask(said.user, "passed", f"handed it over to {', '.join(map(plain, successors))}")
    return successors


async def _teams(pull: Thread, named: list[str]) -> list[str]:
    """The named teams to request. A team is many people, so it counts only if a collaborator named it."""
    owner = pull.project.name_with_owner.partition("/")[0].lower()
    if not any(name.startswith(f"{owner}/") for name in named):
        return []
    by_insiders = await pull.named_by_collaborators()
    teams = [name for name in named if name in by_insiders and name.startswith(f"{owner}/")]
    if teams and (lack := await pull.lacks(TEAMS)):
        pull.set_section("teams", f"I could not ask the team for a review. {lack}")
        return []
    pull.set_section("teams", "")
    return teams
