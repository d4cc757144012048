"""Keep one label on each open pull request, which says whose turn it is. Settings: `stages`, in bot/config/policy.py.

A person's own change of label stands until the next move. What has been done is read from the pull request's timeline.
"""

from datetime import datetime, timedelta

from bot.config.policy import Stages
from bot.dispatch.effects import State
from bot.dispatch.feature import BECAME_READY, Event, Feature
from bot.dispatch.thread import Thread
from bot.features.waiting import watch_blockers
from bot.records.blockers import Kind, Whose
from bot.review.blockers import Turn
from bot.review.labels import stage_labels

# No event reports a conflict, so Usher checks for one this often, and for this long after the last move.
CONFLICTS_EVERY, CONFLICTS_FOR = timedelta(days=1), timedelta(days=30)


class Labelled(State):
    """The names that stage labels have had, so that a label is still removed after the config has renamed it."""

    key = "stages"
    names: list[str] = []  # of all the stage labels that the config has had
    label: str = ""  # the last one that an earlier release added


feature = Feature(
    "stages",
    Stages,
    off_by_default=True,
    follows_every_pull=True,
    at_once={"pull_request": [*BECAME_READY, "synchronize", "converted_to_draft", "closed"]},
)


@feature.register_for_moves
async def note_names(event: Event, pull: Thread) -> None:
    state, names = pull.state(Labelled), stage_labels(pull.config).values()
    if pull.is_pull and pull.is_ours and state.label not in names:
        state.names = list(dict.fromkeys([*state.names, *names]))


@feature.register_for_moves
@feature.register("pull_request", action="closed")
async def label(event: Event, pull: Thread) -> None:
    if not pull.is_pull or pull.is_ignored:
        return
    state, labels, wanted = pull.state(Labelled), stage_labels(pull.config), ""
    stage_names = {name.lower() for name in (*labels.values(), *state.names, state.label)}
    if not pull.node.closed:
        turn = await pull.turn()
        changed_at = max([turn.moved_at, *(each.since for each in turn.of_kind(Kind.UNFINISHED))])
        if not pull.is_ours and changed_at < pull.known.installed_at:
            # A pull request from before Usher was installed is left alone until something happens on it.
            return
        _watch_for_changes(pull, turn)
        wanted = labels.get(turn.whose, "")
        is_there = wanted.lower() in map(str.lower, pull.node.label_names)
        if wanted and not is_there and not _was_taken_off(pull, wanted.lower(), stage_names, turn.moved_at):
            pull.edit("add label", wanted)
    for name in pull.node.label_names:
        if name.lower() in stage_names - {wanted.lower()}:
            pull.edit("remove label", name)


def _watch_for_changes(pull: Thread, turn: Turn) -> None:
    watch_blockers(pull, turn)
    if turn.whose is not Whose.AUTHOR:
        pull.watch_head(only_failures=True)
        if not pull.known.sees_conflicts and pull.now < turn.moved_at + CONFLICTS_FOR:
            pull.wake_at(pull.now + CONFLICTS_EVERY)


def _was_taken_off(pull: Thread, label: str, stage_names: set[str], since: datetime) -> bool:
    """Whether someone else has removed this missing label since that time.

    That shows either as a person's removal, or as the label having been the last stage label to be added.
    """
    removals = [each for each in pull.node.unlabelings if each.actor and each.actor.is_person]
    changes = [
        (each.created_at, each in removals, each.label.name.lower())
        for each in (*pull.node.labelings, *removals)
        if each.label and each.created_at and each.created_at >= since.replace(microsecond=0)
    ]
    relevant = [
        (at, is_removal, name) for at, is_removal, name in changes if name in ({label} if is_removal else stage_names)
    ]
    return bool(relevant) and sorted(relevant, key=lambda change: change[:2])[-1][2] == label
