"""Learn from each merge as it happens, and keep count of whose review is still awaited."""

from bot.dispatch.feature import Event, Feature
from bot.dispatch.thread import Thread

feature = Feature("learning")


# Every run brings the open requests up to date, so it is enough that these events start one.
@feature.register("pull_request", action=("closed", "review_requested", "review_request_removed"))
@feature.register("pull_request_review", action=("submitted", "dismissed"))
async def learn(event: Event, pull: Thread) -> None:
    if pull.node.merged_at:
        await pull.learn()
