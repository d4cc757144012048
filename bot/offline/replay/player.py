"""Playing recorded deliveries in order, with the clock and the history as they stood at each."""

import re
from bisect import bisect_left
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection

from bot.clock import ManualClock
from bot.config.loading import CONFIG_PATHS
from bot.dispatch.feature import Feature
from bot.environment import Environment
from bot.github.nodes import Account
from bot.history.accounts import is_login
from bot.history.change import Change
from bot.history.jsonl import read_history
from bot.jobs.intake import accept
from bot.jobs.recorder import history_file
from bot.jobs.services import Services, open_services
from bot.jobs.settings import check_settings
from bot.jobs.worker import start_working
from bot.offline.github.api import OfflineGitHub, Request
from bot.offline.github.model import Pull, Repository
from bot.offline.replay.payloads import read_payload
from bot.offline.replay.recordings import Entry, Recorded
from bot.offline.replay.state_builder import StateBuilder
from bot.records.progress import Progress
from bot.store import changes, inbox, repositories
from bot.store.sqlite_runner import SQLiteRunner

_EPOCH = datetime(1970, 1, 2, tzinfo=UTC)


@dataclass
class Given:
    """What the command line adds to a recording, or overrides in it."""

    history: list[Change] | None = None
    files: list[str] | None = None
    checkout: Callable[[list[str]], dict[str, str]] | None = None  # from changed paths to config and owner files


class Write(NamedTuple):
    pull: Pull | None
    request: Request


@dataclass
class Played:
    recorded: Recorded
    pull: Pull | None
    is_wanted: bool
    at: datetime
    by_timers: list[Write]  # since the last delivery
    writes: list[Write]
    failures: list[str]


class Player:
    def __init__(self, features: Iterable[Feature], given: Given) -> None:
        self._features = features
        self._given = given
        self._clock = ManualClock(_EPOCH)
        self._github = OfflineGitHub(self._clock)
        self._builder = StateBuilder(self._github)
        self._histories: dict[Path | None, list[Change]] = {}
        self._stored_counts: dict[int, int] = {}  # how many changes are stored for each repository
        self.missing_facts = self._builder.missing_facts

    async def play(self, recordings: list[Recorded]) -> AsyncIterator[Played]:
        # Every payload is parsed first, so that bad input is reported before anything is played.
        deliveries = [(recorded, read_payload(recorded)) for recorded in recordings]
        for recorded, parsed in deliveries:
            for account in (*parsed.accounts(), *(recorded.entry.collaborators or ())):
                self._builder.user(account)
        with TemporaryDirectory() as folder:
            environment = Environment(
                database_url=f"sqlite:///{folder}/replay.db", gh_api_url="http://127.0.0.1", usher_pace_writes=False
            )
            async with open_services(
                environment, self._features, self._github, str, clock=self._clock, is_scratch=True
            ) as opened:
                services = replace(opened, sees_conflicts=True)
                await start_working(services)
                # The latest time is kept for each thread, so that a thread's time never runs backwards.
                latest: dict[int, datetime] = {}
                for place, (recorded, parsed) in enumerate(deliveries):
                    number = parsed.thread.number if parsed.thread else 0
                    moment = parsed.moment or (self._clock.now() if place else datetime.now(UTC))
                    moment = latest[number] = max(moment, latest.get(number, moment))
                    await run_until(services, self._clock, moment)
                    by_timers = self._take_writes()
                    payload, pull = self._builder.apply(recorded.entry, parsed)
                    if pull:
                        await self._prepare(services, recorded, pull)
                    guid = recorded.entry.guid or f"replay:{place}"
                    outcome = await accept(services, recorded.entry.event, guid, msgspec.json.encode(payload))
                    await run_until(services, self._clock, moment)
                    failures = await _take_failures(services)
                    yield Played(recorded, pull, outcome != "ignored", moment, by_timers, self._take_writes(), failures)

    def _take_writes(self) -> list[Write]:
        writes = [
            Write(self._github.pull_of(request.path), request) for request in self._github.requests if request.is_write
        ]
        self._github.requests.clear()
        return writes

    async def _prepare(self, services: Services, recorded: Recorded, pull: Pull) -> None:
        """Gives the offline GitHub and the database the facts that a payload does not hold."""
        entry = recorded.entry
        repository = pull.repository
        self._set_changed_files(pull)
        config_before = _config_texts(repository)
        self._set_repository_files(entry, pull)
        history = self._history(recorded, repository)
        self._set_collaborators(entry, repository, history)
        self._set_authors_past_pulls(entry, pull, history)
        known_until = bisect_left(history, self._clock.now(), key=lambda change: change.merged_at)
        stored = await services.database.read(repositories.by_id, repository.id)
        is_same = stored and repository.installation and stored.installation_id == repository.installation.id
        if not (is_same and self._stored_counts.get(repository.id) == known_until):
            await services.database.write(self._store_history, repository, history, known_until)
        if stored and config_before != _config_texts(repository):
            await check_settings(services, stored)  # as the server does every hour

    def _set_changed_files(self, pull: Pull) -> None:
        if self._given.files is not None:
            pull.files = self._given.files
        if not pull.files and not pull.is_issue:
            self.missing_facts["the changed files (--files gives them)"] = None

    def _set_repository_files(self, entry: Entry, pull: Pull) -> None:
        if self._given.checkout:
            pull.repository.files = self._given.checkout(pull.files)
        elif entry.checkout is not None:
            pull.repository.files = entry.checkout or {}
        else:
            self.missing_facts["the repository's config and owner files (--checkout gives them)"] = None

    def _set_authors_past_pulls(self, entry: Entry, pull: Pull, history: list[Change]) -> None:
        repository = pull.repository
        for number in entry.other_pulls or ():
            if number not in repository.pulls and pull.author:
                self._github.open_pull(repository, pull.author.login, number=number, closed=True)
        # A history shows only merged pull requests, but with the author association it is enough to know who is new.
        is_known = entry.other_pulls is not None or bool(history) or pull.association.startswith("FIRST_TIME")
        repository.lists_past_pulls = is_known

    def _history(self, recorded: Recorded, repository: Repository) -> list[Change]:
        beside = history_file(recorded.file.parent, repository.id)
        source = beside if self._given.history is None and beside.exists() else None
        if source not in self._histories:
            found = read_history(source) if source else self._given.history
            if found is None:
                self.missing_facts["a history to learn reviewers from (--history gives one)"] = None
            self._histories[source] = sorted(map(self._with_accounts, found or ()), key=lambda change: change.merged_at)
        return self._histories[source]

    def _with_accounts(self, change: Change) -> Change:
        logins = sorted(filter(is_login, change.people()))
        if len(logins) < len(change.people()):
            self.missing_facts["logins for those whom the history knows only by name, so they are never mentioned"] = (
                None
            )
        users = {name: self._builder.user(Account(login=name, id=change.ids.get(name, 0))) for name in logins}
        return msgspec.structs.replace(change, ids={name: user.id for name, user in users.items() if user})

    def _set_collaborators(self, entry: Entry, repository: Repository, history: list[Change]) -> None:
        github = self._github
        if entry.collaborators is not None:
            writers = {github.user(login) for login in entry.writers} | set(
                filter(repository.can_write, repository.collaborators)
            )
            people = filter(None, map(self._builder.user, entry.collaborators))
            repository.collaborators = {user: "write" if user in writers else "read" for user in people}
            return
        # Owner files go stale, so their names count as collaborators only when there is no history.
        trusted = [text for path, text in repository.files.items() if path in CONFIG_PATHS or not history]
        named = "the history, who can also write, and the config" if history else "the config and owner files"
        self.missing_facts[f"who has access, so the collaborators are those in {named}"] = None
        for word in (word for text in trusted for word in re.findall(r"[\w-]+", text)):
            repository.collaborators.setdefault(github.user(word), "read")
        if repository.id not in self._stored_counts:
            repository.collaborators |= {github.user(name): "write" for change in history for name in change.ids}

    def _store_history(self, connection: Connection, repository: Repository, history: list[Change], count: int) -> None:
        assert repository.installation
        row = repositories.StoredRepository(
            id=repository.id,
            installation_id=repository.installation.id,
            account_id=repository.owner.id,
            full_name=repository.full_name,
            private=repository.private,
            since=_EPOCH,
            progress=Progress(caught_up_to=_EPOCH),
        )
        stored = self._stored_counts.get(repository.id, 0) if repositories.add(connection, row).revision else 0
        if count < stored:
            changes.drop_after(connection, repository.id, self._clock.now())
        changes.save(connection, repository.id, history[stored:count], from_github=True)
        self._stored_counts[repository.id] = count


def _config_texts(repository: Repository) -> list[str | None]:
    return [repository.files.get(path) for path in CONFIG_PATHS]


async def run_until(services: Services, clock: ManualClock, moment: datetime) -> None:
    """Moves the clock to `moment`, stopping at each timer on the way, and runs every job that is due."""
    runner = services.runner
    assert isinstance(runner, SQLiteRunner)
    await runner.settle()
    while (timer := runner.next_timer()) and timer <= moment:
        await clock.sleep_until(timer)
        await runner.settle()
    clock.moment = moment


async def _take_failures(services: Services) -> list[str]:
    failed = await services.database.read(inbox.failing)
    for job in failed:
        await services.database.write(inbox.finish, job.guid)
    return [job.error for job in failed]
