"""Tell the author that nobody is asked yet because some opt-outs may not have been read, and take that back later."""

from bot.dispatch.feature import PULL_CHANGED, Event, Feature
from bot.dispatch.thread import Thread

feature = Feature("holding_back", at_once={})


@feature.register("pull_request", action=PULL_CHANGED)
async def explain(event: Event, pull: Thread) -> None:
    if not (unread := pull.known.unread_preferences):
        pull.set_section("held", "")
    elif pull.is_ready and pull.config.policy.suggests and not pull.has_comment_already:
        pull.set_section("held", f"I have asked nobody yet, because {unread}. I will ask a reviewer once that is done.")
