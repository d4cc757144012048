"""Tell the author when a pull request drags in another branch's commits. Nobody is pinged until that is fixed."""

from bot.dispatch.feature import PULL_CHANGED, Event, Feature
from bot.dispatch.markup import code
from bot.dispatch.thread import Thread

feature = Feature("wrong_base", at_once={})


@feature.register("pull_request", action=PULL_CHANGED)
async def warn(event: Event, pull: Thread) -> None:
    if not pull.is_ready:
        return
    warning = (
        f"Many of these commits are by other people, so {code(pull.node.base_ref_name)} may be the wrong base branch. "
        "I will not ask anyone until you rebase or change the base. If it is meant to be like this, "
        "someone with write access can say `/usher suggest`."
    )
    pull.set_section("base", warning if await pull.has_foreign_commits() else "")
