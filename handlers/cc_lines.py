"""Lock `cc @a @b`, `@a, please review` and `r? @a` into review requests, once for each person.

They count in the description, and in comments by the author or a collaborator, up to `reviewers.max` people.
"""

from bot.config.policy import Reviewers
from bot.dispatch.effects import State
from bot.dispatch.feature import PULL_CHANGED, Event, Feature
from bot.dispatch.needs import TEAMS
from bot.dispatch.settings import Settings
from bot.dispatch.thread import Thread


class CcLines(Settings):
    """`cc @a @b`, `@a, please review` and `r? @a` become review requests."""


class Requested(State):
    key = "cc_lines"
    requests: int = 0


feature = Feature("cc_lines", CcLines, needs=[TEAMS])


@feature.register("pull_request", action=PULL_CHANGED)
@feature.register("issue_comment", action="created")
async def request(event: Event, pull: Thread) -> None:
    if not (pull.is_pull and pull.is_ready):
        return
    named = [name for name in await pull.named_in_cc_lines() if not pull.was_requested(name)]
    if not named or not await pull.may_ping():
        return
    people = await pull.people.available([name for name in named if "/" not in name], for_request=True)
    teams = await _teams(pull, named)
    room = pull.settings(Reviewers).max - pull.state(Requested).requests
    wanted = [name for name in named if name in people or name in teams][: max(room, 0)]
    pull.state(Requested).requests += len(wanted)
    pull.request_once(people[name].login if name in people else name for name in wanted)
    waiting = {ask.person_id for ask in pull.review.asks if ask.kind == "suggested" and ask.state == "waiting"}
    for person in (people[name] for name in wanted if name in people and people[name].id not in waiting):
        pull.log_ask(person, "requested")


async def _teams(pull: Thread, named: list[str]) -> list[str]:
    """The teams to request. A team is many people, so only a collaborator can have one asked."""
    owner = pull.project.name_with_owner.partition("/")[0].lower()
    if not any(name.startswith(f"{owner}/") for name in named):
        return []
    teams = [name for name in await pull.named_in_cc_lines(by_outsiders=False) if name.startswith(f"{owner}/")]
    if teams and (lack := await pull.lacks(TEAMS)):
        pull.set_section("teams", f"I could not ask the team for a review. {lack}")
        return []
    pull.set_section("teams", "")
    return teams
