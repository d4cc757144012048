"""Learn from each merge as it happens, and keep count of whose review is still awaited."""

from bot.dispatch.feature import Event, Feature
from bot.dispatch.thread import Thread
from bot.github.merged import change_from
from bot.text.background import without_blocking

feature = Feature("learning", ignores_talk=True, at_once={})


# Every run brings the open requests up to date, so it is enough that these events start one.
@feature.register("pull_request", action=("closed", "review_requested", "review_request_removed"))
@feature.register("pull_request_review", action=("submitted", "dismissed"))
async def learn(event: Event, pull: Thread) -> None:
    if pull.node.merged_at:
        node, files, repository = pull.node, await pull.changed_files(), pull.project.name_with_owner
        texts = [node.body, *(comment.body for comment in node.comments)]
        if change := await without_blocking(texts, lambda: change_from(node, repository, files)):
            pull.learn(change)
