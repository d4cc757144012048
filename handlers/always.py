"""Tell those who must know of certain paths: `reviewers.always`, and an OWNERS file's `required_reviewers`."""

from bot.config.policy import Reviewers
from bot.dispatch.effects import State
from bot.dispatch.feature import PULL_CHANGED, TIMER, Event, Feature
from bot.dispatch.markup import mentions, plain
from bot.dispatch.thread import Thread
from bot.features.advice import not_yet_told
from bot.features.waiting import WAIT_FOR_THE_LIMIT, must_wait
from bot.reviewers.pick import ALWAYS_REASON, MOST_ALWAYS_TOLD
from bot.reviewers.shortlist import always_told


class Checked(State):
    key = "reviewers"
    # This is the base branch against which the paths were last checked. It is empty if they must be checked again.
    checked_base: str | None = None
    checked_diff: int = 0  # set by earlier releases in place of `checked_base`


# This shares the name of the `reviewers` feature, so that `reviewers: off` covers it.
feature = Feature("reviewers", greets=True, at_once={})


@feature.register("pull_request", action=PULL_CHANGED)
@feature.register(TIMER)
async def tell_about_paths(event: Event, pull: Thread) -> None:
    """Mentions the people who are always told about the changed paths.

    Only a new diff is checked, so that relabelling many pull requests after a change of config pings nobody.
    """
    state, base = pull.state(Checked), pull.node.base_ref_name
    is_checked = state.checked_base == base or (state.checked_base is None and state.checked_diff)
    if (is_checked and event.payload.action != "synchronize") or (event.event == TIMER and state.checked_base != ""):
        return
    if not (pull.is_pull and await pull.may_ping()):
        state.checked_base = "" if is_checked else state.checked_base
        return
    wanted = always_told(await pull.matched_paths(), await pull.ownership())
    if wanted and await must_wait(pull):
        state.checked_base = ""
        return
    state.checked_base = base
    found = await pull.people.available(wanted, new_work=False)
    due = not_yet_told(pull, list(found.values()))[:MOST_ALWAYS_TOLD]
    is_quiet = pull.settings(Reviewers).notify == "none"
    people = due if is_quiet else await pull.people.count_pings(due, "told")
    if people != due:
        state.checked_base = ""
        pull.wake_at(pull.now + WAIT_FOR_THE_LIMIT)
    if people:
        for person in people:
            pull.log_ask(person, "told", ALWAYS_REASON)
        names = f"Suggested: {', '.join(plain(who.login) for who in people)}" if is_quiet else f"cc {mentions(people)}"
        line = f"{names} (always told of changes to these paths)"
        pull.set_section("paths", f"{pull.section('paths')}\n{line}".strip())
