"""Keep one label on each open pull request, which says whose turn it is. Settings: `stages`, in bot/config/policy.py.

A person's own change of label stands until the next move.
"""

from datetime import timedelta

from bot.config.policy import Stages
from bot.dispatch.effects import State
from bot.dispatch.feature import Event, Feature
from bot.dispatch.thread import Thread
from bot.dispatch.turn import Whose

# No event tells of a conflict, so it is looked for.
LOOK_EVERY, LOOK_FOR = timedelta(days=1), timedelta(days=30)


class Labelled(State):
    key = "stages"
    move: str = ""  # the one that the label is for
    label: str = ""  # so that it is still removed after its name has changed in the config


feature = Feature("stages", Stages, off_by_default=True)


@feature.register_for_moves
@feature.register("pull_request", action="closed")
async def label(event: Event, pull: Thread) -> None:
    if not (pull.is_pull and pull.is_ours):
        return
    state, wanted, move = pull.state(Labelled), "", "closed"
    if not pull.node.closed:
        turn = await pull.turn()
        wanted, move = pull.stage_labels[turn.whose], f"{turn.whose.value} {turn.moved_at.timestamp()}"
        if turn.whose is not Whose.AUTHOR and pull.now < turn.moved_at + LOOK_FOR:
            pull.wake_at(pull.now + LOOK_EVERY)
    if (state.move, state.label) == (move, wanted):
        return
    others = {name.lower() for name in (*pull.stage_labels.values(), state.label)} - {wanted.lower()}
    if wanted and wanted.lower() not in map(str.lower, pull.node.label_names):
        pull.edit("add label", wanted)
    for name in pull.node.label_names:
        if name.lower() in others:
            pull.edit("remove label", name)
    state.move, state.label = move, wanted
