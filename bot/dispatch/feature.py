"""What a feature declares: its handlers, settings, commands and needs. Help, set-up and the docs derive from it."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, Literal

import msgspec
from gidgethub import routing, sansio

from bot.config.loading import Config, Schema
from bot.config.policy import OFF_BY_DEFAULT, SECTIONS
from bot.dispatch.effects import Outcome
from bot.dispatch.needs import BASICS
from bot.dispatch.needs import Need as Need
from bot.dispatch.repository import RepositoryFacts
from bot.dispatch.thread import Thread
from bot.github.nodes import Account
from bot.github.payloads import CommentPart, Payload, ThreadPart
from bot.writing.steps import Record

TIMER = "timer"  # the event that `wake_at` brings
BECAME_READY = ("opened", "reopened", "ready_for_review")
# After any of these, a pull request may have become ready for what Usher does unprompted.
PULL_CHANGED = (*BECAME_READY, "edited", "synchronize", "labeled", "unlabeled", "unlocked")
COMMENT_EVENTS = {
    ("issue_comment", "created"),
    ("pull_request_review", "submitted"),
    ("pull_request_review_comment", "created"),
}
_REVIEWERS_CHANGED = ("review_requested", "review_request_removed", "assigned", "unassigned")
_USUAL_ACTIONS = {"pull_request": (*PULL_CHANGED, "closed"), "issues": ("opened", "reopened", "edited", "closed")}


class Event(sansio.Event):
    """A delivery or a timer. `payload` is gidgethub's `data`, typed."""

    def __init__(self, name: str, guid: str, payload: Payload) -> None:
        super().__init__(msgspec.to_builtins(payload), event=name, delivery_id=guid)
        self.payload = payload

    @property
    def said(self) -> CommentPart | None:
        """The new comment or review that this event reports, if any."""
        return self.payload.said if (self.event, self.payload.action) in COMMENT_EVENTS else None


class Refusal(Exception):
    """A command will not be carried out. The message is the reply, in Markdown."""


class Withdrawn(Exception):
    """A command's comment was deleted before it was carried out. It gets no answer."""


@dataclass(frozen=True)
class CommandCall:
    """One use of a command."""

    by: Account
    comment: CommentPart  # as it was delivered, and so is `thread`
    thread: ThreadPart
    repository_id: int
    is_in_review: bool  # in a review's summary
    is_inline: bool  # in a review thread
    words: str  # what follows the verb
    is_bare: bool  # said as just "stop"
    is_first_line: bool
    available: tuple["Command", ...] = ()  # the commands that work here

    @property
    def at(self) -> datetime:
        return self.comment.created_at


Handler = Callable[[Event, Thread], Awaitable[None]]
RepositoryHandler = Callable[[RepositoryFacts], Awaitable[list[Record]]]
Actions = Mapping[str, Sequence[str]]  # by event
CommandHandler = Callable[[CommandCall, Thread], Awaitable[str | Outcome | None]]  # a string is the reply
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
    handler: CommandHandler
    usage: str
    summary: str
    who: Who | Callable[[Config], Who] = "anyone"
    aliases: tuple[str, ...] = ()
    also_accepts: tuple[str, ...] = ()  # words that may follow a verb that takes no argument
    sets: Preferences | None = None  # stored with the delivery, before GitHub is asked anything
    on_issues: bool = False
    as_tvm_bot: bool = False  # also answers to @tvm-bot
    acts_on_repository: bool = False  # if so, it counts only as a plain line of its own

    @property
    def verb(self) -> str:
        return self.usage.split()[0]

    def allowed(self, config: Config) -> Who:
        return self.who(config) if callable(self.who) else self.who


class Feature(routing.Router):
    """A gidgethub router with a feature's handlers and commands. Its name is its key in the config, if it has settings.

    - `greets`: what the feature puts in Usher's comment goes first when writes have to wait.
    - `ignores_talk`: once the review is taken up, the feature may miss comments that hold no command and ask nobody.
    - `follows_every_pull`: a sweep also runs on each pull request with a new conflict, and on each pull request from
      before Usher was installed that has changed.
    - `at_once`: the events that the Action cannot leave to a sweep, or a function of the config that gives them. By
      default, these are all the events that the feature registers for.
    - `notices`: the subjects of the feature's notices, which are withdrawn when it is switched off.
    """

    def __init__(
        self,
        name: str,
        settings: type[msgspec.Struct] | None = None,
        *,
        needs: Iterable[Need] = (),
        off_by_default: bool = False,
        greets: bool = False,
        ignores_talk: bool = False,
        follows_every_pull: bool = False,
        at_once: Actions | Callable[[Config], Actions] | None = None,
        notices: Iterable[str] = (),
    ) -> None:
        super().__init__()
        self.name = name
        self.settings = settings
        self.needs = (BASICS, *needs)
        self.off_by_default = off_by_default
        self.greets = greets
        self.ignores_talk = ignores_talk
        self.follows_every_pull = follows_every_pull
        self.notices = tuple(notices)
        self.repository_handlers: list[RepositoryHandler] = []
        self._at_once = at_once
        self._actions: dict[str, list[str]] = {}
        self.commands: list[Command] = []
        self.events: set[str] = set()
        self._order: dict[Handler, None] = {}

    def add(self, func: Any, event_type: str, **data_detail: Any) -> None:
        """Registers a handler. Unlike gidgethub's, this takes a tuple too: `action=("opened", "edited")`."""
        self.events.add(event_type)
        self._order[func] = None
        for key, values in data_detail.items():
            for value in values if isinstance(values, tuple) else [values]:
                super().add(func, event_type, **{key: value})
                if key == "action":
                    self._actions.setdefault(event_type, []).append(value)
        if not data_detail:
            super().add(func, event_type)
            self._actions.setdefault(event_type, []).extend(_USUAL_ACTIONS.get(event_type, ()))

    def register_for_moves(self, handler: Handler) -> Handler:
        """Registers a handler for timers, and for every event that can change the blockers or who is asked.

        The events for the results of checks arrive only after a handler has called `Thread.watch_head`.
        """
        self.add(handler, "pull_request", action=(*PULL_CHANGED, *_REVIEWERS_CHANGED, "converted_to_draft"))
        self.add(handler, "pull_request_review", action="dismissed")
        self.add(handler, "pull_request_review_thread", action=("resolved", "unresolved"))
        self.add(handler, "check_run", action="completed")
        self.add(handler, "status", state=("success", "failure", "error"))
        for name, action in COMMENT_EVENTS:
            self.add(handler, name, action=action)
        self.add(handler, TIMER)
        return handler

    def register_for_repository(self, handler: RepositoryHandler) -> RepositoryHandler:
        """Registers a handler for the check of the whole repository, which runs about once an hour."""
        self.repository_handlers.append(handler)
        return handler

    def wanted_at_once(self, config: Config) -> Actions:
        """The actions, by event, that must start the Action's workflow because this feature cannot wait for a sweep."""
        if self._at_once is None:
            return self._actions
        return self._at_once(config) if callable(self._at_once) else self._at_once

    def handlers_for(self, event: Event) -> list[Handler]:
        """The event's handlers in the order in which they are written, which gidgethub does not keep."""
        found = self.fetch(event) if event.event in self.events else frozenset()
        return [handler for handler in self._order if handler in found]

    def command(self, usage: str, summary: str, **options: Any) -> Callable[[CommandHandler], CommandHandler]:
        """Returns a decorator that declares its function as the handler of a `/usher` command.

        The first word of `usage` is the verb, `summary` is shown in the help, and `options` are further fields of
        `Command`. The handler returns a reply, an `Outcome` or None, or raises Refusal.
        """

        def declare(handler: CommandHandler) -> CommandHandler:
            self.commands.append(Command(handler, usage, summary, **options))
            return handler

        return declare

    def preference(self, usage: str, summary: str, **options: Any) -> Callable[[Preferences], Preferences]:
        """Returns a decorator that declares a command which only sets the speaker's preferences and needs no reply.

        The decorated function returns the new values by name, or raises Refusal. The command works on issues too.
        """

        async def no_reply(call: CommandCall, thread: Thread) -> None:
            return None

        def declare(sets: Preferences) -> Preferences:
            self.command(usage, summary, sets=sets, on_issues=True, **options)(no_reply)
            return sets

        return declare


def needs_of(features: Iterable[Feature]) -> list[Need]:
    """What these features need, the basics first."""
    return list(dict.fromkeys(need for feature in features for need in feature.needs))


@cache
def schema_of(features: tuple[Feature, ...]) -> Schema:
    declared = {feature.name: feature.settings for feature in features if feature.settings}
    off = OFF_BY_DEFAULT | {feature.name for feature in features if feature.off_by_default}
    return Schema(declared | SECTIONS, off)


def switched_on(features: Iterable[Feature], config: Config) -> list[Feature]:
    return [feature for feature in features if feature.name not in config.switched_off]
