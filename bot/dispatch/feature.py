"""What a feature declares: its handlers, settings, commands and needs. Help, set-up and the docs derive from it."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from gidgethub import routing, sansio

from bot.dispatch.settings import Settings
from bot.github.nodes import Account
from bot.github.payloads import Payload

if TYPE_CHECKING:
    from bot.dispatch.thread import Thread

TIMER = "timer"  # the event that `wake_at` brings
# After any of these, a pull request may have become ready for what Usher does unprompted.
PULL_CHANGED = ("opened", "reopened", "ready_for_review", "edited", "synchronize", "labeled", "unlabeled")


class Event(sansio.Event):
    """`payload` is `data`, typed."""

    def __init__(self, name: str, guid: str, payload: Payload) -> None:
        super().__init__(msgspec.to_builtins(payload), event=name, delivery_id=guid)
        self.payload = payload


@dataclass(frozen=True, eq=False)
class Need:
    """Permissions and events that the App must have. Any but the basics is a choice at set-up."""

    name: str
    purpose: str
    permissions: dict[str, str]
    events: tuple[str, ...] = ()


BASICS = Need(
    "basics",
    "Welcome, reviewers, commands, topics, cc lines and reminders",
    {"metadata": "read", "contents": "read", "issues": "read", "pull_requests": "write"},
    ("pull_request", "pull_request_review", "issue_comment", "repository"),
)
TEAMS = Need("teams", "Teams in CODEOWNERS and in cc lines", {"members": "read"})


class Refusal(Exception):
    """A command will not be carried out. The message is the reply, in Markdown."""


@dataclass(frozen=True)
class Order:
    """One use of a command."""

    by: Account
    words: str  # what follows the verb
    at: datetime


Handler = Callable[[Event, "Thread"], Awaitable[None]]
Obey = Callable[[Order, "Thread"], Awaitable[str | None]]  # returns the reply, if there is more to say than a reaction


@dataclass(frozen=True)
class Command:
    obey: Obey
    usage: str
    summary: str
    who: Literal["anyone", "author"] = "anyone"  # "author" lets in those with write access too
    aliases: tuple[str, ...] = ()
    on_issues: bool = False
    as_tvm_bot: bool = False  # also answers to @tvm-bot

    @property
    def verb(self) -> str:
        return self.usage.split()[0]


class Feature(routing.Router):
    """A gidgethub router. The feature's name is its key in the config, if it has settings."""

    def __init__(
        self,
        name: str,
        settings: type[Settings] | None = None,
        *,
        needs: Iterable[Need] = (),
        off_by_default: bool = False,
    ) -> None:
        super().__init__()
        self.name = name
        self.settings = settings
        self.needs = (BASICS, *needs)
        self.off_by_default = off_by_default
        self.commands: list[Command] = []
        self.events: set[str] = set()
        self._order: dict[Handler, None] = {}

    def add(self, func: Any, event_type: str, **data_detail: Any) -> None:
        """Unlike gidgethub's, this takes a tuple of values too: `action=("opened", "edited")`."""
        self.events.add(event_type)
        self._order[func] = None
        for key, values in data_detail.items():
            for value in values if isinstance(values, tuple) else [values]:
                super().add(func, event_type, **{key: value})
        if not data_detail:
            super().add(func, event_type)

    def handlers_for(self, event: Event) -> list[Handler]:
        """In the order in which they are written, which gidgethub does not keep."""
        found = self.fetch(event) if event.event in self.events else frozenset()
        return [handler for handler in self._order if handler in found]

    def command(self, usage: str, summary: str, **options: Any) -> Callable[[Obey], Obey]:
        def declare(obey: Obey) -> Obey:
            self.commands.append(Command(obey, usage, summary, **options))
            return obey

        return declare


def needs_of(features: Iterable[Feature]) -> list[Need]:
    """The basics first."""
    return list(dict.fromkeys(need for feature in features for need in feature.needs))
