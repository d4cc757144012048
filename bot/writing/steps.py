"""What handlers want done, as plain data."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec

from bot.history.change import Change
from bot.records.memory import Decision, merged


class Timer(NamedTuple):
    at: datetime


class OtherTimer(NamedTuple):
    number: int
    at: datetime


class Notice(NamedTuple):
    subject: str
    text: str  # empty withdraws it


class RepositorySeen(NamedTuple):
    full_name: str
    private: bool
    good_config: dict[str, str]
    organisation_config: str | None
    app_name: str


# Records go to storage and not to GitHub. Storing one twice does no harm.
Record = Timer | OtherTimer | Notice | RepositorySeen | Change


class Merge(NamedTuple):
    sha: str
    title: str
    message: str
    hint: str = ""  # added to the reply if GitHub refuses


class Enqueue(NamedTuple):
    node_id: str
    sha: str


class Rerun(NamedTuple):
    run_id: int


Action = Merge | Enqueue | Rerun
EditKind = Literal["add label", "remove label", "assign", "unassign", "withdraw request"]


class Edit(NamedTuple):
    """A change to a pull request that is safe to repeat."""

    kind: EditKind
    name: str  # of the label, or a login


class Step(msgspec.Struct):
    """One handler's effects. The decision is remembered only once the sections, comments and edits are written."""

    sections: dict[str, str] = {}
    comments: dict[str, str] = {}
    edits: list[Edit] = []
    records: list[Record] = []
    watched_head: str = ""
    watches_passed_checks: bool = False
    decision: Decision = msgspec.field(default_factory=Decision)
    # A welcome's sections get priority when writes have to wait for a slot.
    is_welcome: bool = False
    is_answer: bool = False  # to a command


def together(decisions: Iterable[Decision]) -> Decision:
    total = Decision()
    for decision in decisions:
        total.notes |= decision.notes
        total.states = merged(total.states, decision.states)
        total.asks += decision.asks
        total.requests += decision.requests
        total.reactions += decision.reactions
        total.inline_reactions += decision.inline_reactions
    return total
