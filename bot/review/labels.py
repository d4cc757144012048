"""What a pull request's labels say of its review, and since when."""

from datetime import datetime

from msgspec.structs import astuple

from bot.config.loading import Config
from bot.config.policy import Labels, Merge, Stages
from bot.github.nodes import ThreadNode, TimelineEvent
from bot.records.blockers import Kind, Whose
from bot.text.holds import BLOCKED_LABELS, SPAM_LABELS, UNFINISHED_LABELS, hold_labels_among, wait_labels_among

_STAGES = Whose.REVIEWERS, Whose.AUTHOR, Whose.MERGE
_MEANINGS = {Kind.BLOCKED: BLOCKED_LABELS, Kind.UNFINISHED: UNFINISHED_LABELS, Kind.SPAM: SPAM_LABELS}


def stage_labels(config: Config) -> dict[Whose, str]:
    """The name of the label for each stage. Empty unless `stages` is on."""
    names = () if "stages" in config.switched_off else astuple(config.settings(Stages))
    return {whose: name for whose, name in zip(_STAGES, names, strict=False) if name}


def wait_labels(node: ThreadNode, config: Config) -> dict[str, Kind]:
    """The labels that hold back the review, each with its kind. A label of unknown meaning waits for the author."""
    found = _waiting_among(node.label_names, node, config)
    known = {label: kind for kind, usual in _MEANINGS.items() for label in wait_labels_among(found, usual)}
    return {label: known.get(label, Kind.LABEL) for label in found}


def hold_labels(node: ThreadNode, config: Config) -> list[str]:
    """The labels that hold back the merge but not the review."""
    holds, waits = hold_labels_among(node.label_names, config.settings(Merge).hold_labels), wait_labels(node, config)
    return [label for label in holds if label not in waits]


def labelling_of(node: ThreadNode, label: str) -> TimelineEvent | None:
    """The event that last added this label, if the timeline reaches back to it."""
    return next((each for each in reversed(list(node.labelings)) if each.label and each.label.name == label), None)


def held_since(node: ThreadNode, label: str) -> datetime:
    event = labelling_of(node, label)
    return (event and event.created_at) or node.created_at


def free_of_labels_since(node: ThreadNode, config: Config) -> datetime | None:
    """When a label that held back the review or the merge was last taken off."""
    removals = {each.label.name: each.created_at for each in node.unlabelings if each.label and each.created_at}
    held = [
        *_waiting_among(list(removals), node, config),
        *hold_labels_among(removals, config.settings(Merge).hold_labels),
    ]
    return max((removals[label] for label in held), default=None)


def _waiting_among(labels: list[str], node: ThreadNode, config: Config) -> list[str]:
    """Which of these labels hold back the review.

    Usher's own stage label never does, since it only reflects the blockers. That also goes for a stage label that was
    left behind when `stages` was switched off.
    """
    stages = {name.lower() for name in stage_labels(config).values()}
    found = wait_labels_among(labels, config.policy.reviewers.wait_labels)
    by_path = {label.lower() for labels in config.settings(Labels).paths.values() for label in labels}
    others = [label for label in found if label.lower() not in stages]
    return [label for label in others if label.lower() in by_path or not _is_ushers(label, node)]


def _is_ushers(label: str, node: ThreadNode) -> bool:
    event = labelling_of(node, label)
    if not (event and event.actor and event.actor.type == "Bot"):
        return False
    # Usher's login is unknown until it has commented, and all workflows share one login. In both cases only the label's
    # default name shows that the label is Usher's.
    if node.ushers_login in ("", "github-actions"):
        return label == Stages().waiting_on_author
    return event.actor.login == node.ushers_login
