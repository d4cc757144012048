"""Add labels by changed path, each once. Settings: `labels`, in bot/config/policy.py.

What has been done is read from the pull request's timeline, so that a label which someone took off stays off.
"""

import asyncio

from bot.config.policy import Labels
from bot.dispatch.feature import BECAME_READY, PULL_CHANGED, TIMER, Event, Feature
from bot.dispatch.thread import Thread

MOST_EVENTS = 20  # that GitHub shows of the labels that were taken off
MOST_LABELS = 100  # that GitHub allows on a pull request

feature = Feature("labels", Labels, off_by_default=True, at_once={"pull_request": [*BECAME_READY, "synchronize"]})


@feature.register("pull_request", action=PULL_CHANGED)
# The timer tries again after a label could not be created.
@feature.register(TIMER)
async def label_by_path(event: Event, pull: Thread) -> None:
    removed = [each.label.name for each in pull.node.unlabelings if each.label]
    if not (pull.is_pull and pull.is_ours) or pull.node.closed or len(removed) >= MOST_EVENTS:
        return
    known = {label.lower() for label in (*pull.node.label_names, *removed)}
    wanted = await asyncio.to_thread(pull.settings(Labels).of_paths, await pull.all_paths())
    new = [label for label in wanted if label.lower() not in known]
    if new and not await pull.has_foreign_commits():
        for label in new[: MOST_LABELS - len(pull.node.label_names)]:
            pull.edit("add label", label)
