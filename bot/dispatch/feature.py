"""What a feature declares: its handlers, settings, commands and needs. Help, set-up and the docs derive from it."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from gidgethub import routing, sansio

from bot.dispatch.settings import Settings
from bot.github.nodes import Account
from bot.github.payloads import CommentPart, Payload, ThreadPart

if TYPE_CHECKING:
    from bot.config.loading import Config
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


class Withdrawn(Exception):
    """A command's comment was deleted before it was carried out. It gets no answer."""


@dataclass(frozen=True)
class CommandCall:
    """One use of a command."""

    by: Account
    words: str  # what follows the verb
    comment: CommentPart  # as it was delivered, like the thread
    thread: ThreadPart
    repository_id: int
    is_in_review: bool
    is_bare: bool  # said as just "stop"
    is_first_line: bool

    @property
    def at(self) -> datetime:
        return self.comment.created_at


Handler = Callable[[Event, "Thread"], Awaitable[None]]
CommandHandler = Callable[
    [CommandCall, "Thread"], Awaitable[str | None]
]  # returns the reply, if there is more to say than a reaction
Preferences = Callable[[CommandCall], dict[str, float]]  # what a command sets for its speaker, by name
Who = Literal["anyone", "participants", "author", "writers"]  # those with write access are always let in
WHO_MAY: dict[Who, str] = {
    "anyone": "anyone",
    "participants": "the author, the reviewers and people with write access",
    "author": "the author and people with write access",
    "writers": "people with write access",
}


@dataclass(frozen=True)
class Command:
    obey: CommandHandler
    usage: str
    summary: str
    who: Who | Callable[["Config"], Who] = "anyone"
    aliases: tuple[str, ...] = ()
    also_accepts: tuple[str, ...] = ()  # words that may follow a verb that takes no argument
    sets: Preferences | None = None  # stored with the delivery, before GitHub is asked anything
    on_issues: bool = False
    as_tvm_bot: bool = False  # also answers to @tvm-bot
    acts_on_repository: bool = False  # so it counts only as a plain line

    @property
    def verb(self) -> str:
        return self.usage.split()[0]

    def allowed(self, config: "Config") -> Who:
        return self.who(config) if callable(self.who) else self.who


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

    def command(self, usage: str, summary: str, **options: Any) -> Callable[[CommandHandler], CommandHandler]:
        def declare(obey: CommandHandler) -> CommandHandler:
            self.commands.append(Command(obey, usage, summary, **options))
            return obey

        return declare

    def preference(self, usage: str, summary: str, **options: Any) -> Callable[[Preferences], Preferences]:
        """Declares a command that only sets the speaker's preferences, and needs no reply."""

        async def no_reply(call: CommandCall, thread: "Thread") -> None:
            return None

        def declare(sets: Preferences) -> Preferences:
            self.command(usage, summary, sets=sets, on_issues=True, **options)(no_reply)
            return sets

        return declare


def needs_of(features: Iterable[Feature]) -> list[Need]:
    """The basics first."""
    return list(dict.fromkeys(need for feature in features for need in feature.needs))
