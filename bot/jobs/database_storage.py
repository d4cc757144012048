"""A run's storage on the server: the database, with the inbox for its timers."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import Connection

from bot.dispatch.feature import TIMER
from bot.errors import Later
from bot.github.nodes import Account, ThreadNode
from bot.github.payloads import Payload, RepositoryPart, ThreadPart, decode_payload
from bot.github.remote import Remote
from bot.jobs.database_thread import DatabaseThread
from bot.jobs.services import Services, thread_key
from bot.jobs.take_over import TakeOver
from bot.records.asks import Workload
from bot.records.limits import Priority, Quota
from bot.records.memory import StoredThread
from bot.records.preferences import Preference, WhyNot, absence
from bot.reviewers.history import History
from bot.sealed.threads import sealed_states
from bot.sealed.trust import Trust
from bot.store import changes, forgotten, inbox, installations, pacing, preferences, quotas, repositories, threads
from bot.store.inbox import Job
from bot.store.installations import LastRead
from bot.store.repositories import StoredRepository
from bot.writing.steps import Notice, OtherTimer, Record, RepositorySeen, Timer
from bot.writing.storage import TOO_MANY_TOPICS, Known, NotKept


class NoSlot(Later):
    """The job must wait for a slot to write in. Its next run reserves the slot before it asks GitHub anything."""

    def __init__(self, slot: pacing.Slot, now: datetime) -> None:
        super().__init__(max(now, slot.at - pacing.reach(slot.priority)), "pacing writes")
        self.priority = slot.priority


class DatabaseStorage:
    def __init__(
        self, services: Services, remote: Remote, repository: StoredRepository, last_read: LastRead, jobs: list[Job]
    ) -> None:
        self.known = Known(
            id=repository.id,
            installed_at=repository.since,
            remembers_since=max(repository.since, repository.pruned_until or repository.since),
            has_all_history=bool(repository.progress.caught_up_to),
            good_config=repository.good_config,
            organisation_config=last_read.organisation_config,
            notices=repository.notices,
            sees_conflicts=services.sees_conflicts,
        )
        self._services, self._read, self._write = services, services.database.read, services.database.write
        self._remote = remote
        self._repository = repository
        self._seen = RepositorySeen(
            repository.full_name,
            repository.private,
            repository.good_config,
            last_read.organisation_config,
            last_read.app_name,
        )
        self._jobs = jobs
        self._has_slot = False

    async def load_thread(self, number: int) -> DatabaseThread:
        # The row is read first, so that a save by another worker in between makes ours fail.
        saved = await self._read(threads.load, self.known.id, number)
        snapshot, installed_at = await self._remote.snapshot(number), self.known.installed_at
        take_over = TakeOver(self._remote, number, installed_at)
        thread = DatabaseThread(snapshot, saved, partial(self._save_thread, number), take_over)
        app = Account(login=await self._services.github.slug(), type="Bot")
        await thread.find_own_comments(self._remote, app, installed_at)
        return thread

    async def states_of(self, nodes: list[ThreadNode]) -> dict[int, StoredThread]:
        numbers = [node.number for node in nodes]
        own = await self._services.database.read_much(threads.load_many, self.known.id, numbers)
        # Seals are read even for threads that have a row, since they show which comments the Action wrote with a
        # person's token.
        return await sealed_states(Trust(self._remote), nodes) | own

    async def _save_thread(self, number: int, old: StoredThread, new: StoredThread) -> None:
        def save(connection: Connection) -> bool:
            kept = forgotten.load(connection).from_thread(new)
            return threads.save(connection, self.known.id, number, old, kept, self._services.clock.now())

        if not (self._services.dry_run or await self._write(save)):
            # Another worker has saved first, and may have finished this job long ago. Without a new timer, no run would
            # check whether we have just posted a duplicate.
            soon = self._services.clock.now() + timedelta(seconds=5)
            await self.record(number, [Timer(soon)])
            raise Later(soon, "another worker has taken this over")

    async def record(self, number: int, records: Sequence[Record]) -> None:
        if new := [record for record in records if record != self._seen]:
            await self._write(self._store_all, number, new)

    async def wake_those_waiting_for(self, number: int) -> None:
        """Brings a timer event to the pull requests that wait for this thread."""
        waiting = await self._read(threads.waiting_for_thread, self.known.id, number)
        await self.record(number, [OtherTimer(other, self._services.clock.now()) for other in waiting])

    async def history(self) -> History:
        return await self._services.histories.of(self._repository)

    async def unavailable(self, person_ids: Collection[int]) -> dict[int, WhyNot]:
        now = self._services.clock.now()
        found = await self._read(preferences.unavailable, self._repository.account_id, now, list(person_ids))
        return {person_id: why for person_id, (_, why) in found.items()}

    async def preferences(self, names: list[str]) -> list[Preference]:
        return await self._read(preferences.named, self._repository.account_id, names)

    async def save_preferences(self, said: list[Preference]) -> None:
        account_id, now = self._repository.account_id, self._services.clock.now()

        def save(connection: Connection) -> bool:
            if any(absence(each, now) for each in said):
                for repository_id, number in threads.waiting_for(connection, account_id, said[0].person_id, now):
                    if repository := repositories.by_id(connection, repository_id):
                        self._add_timer(connection, repository, number, now)
            return preferences.save(connection, account_id, said)

        if not await self._write(save):
            raise NotKept(TOO_MANY_TOPICS)

    async def workload(self, now: datetime) -> list[Workload]:
        return await self._read(threads.workload, self.known.id, now)

    async def use_quota(
        self, limits: Sequence[Quota], person_id: int, number: int, subject: str, asked_at: datetime | None
    ) -> bool:
        now, subject = self._services.clock.now(), f"{self.known.id}:{number}:{subject}"
        return await self._write(quotas.use, limits, self._repository.account_id, person_id, subject, now)

    async def wait_to_write(self, priority: Priority, patience: timedelta) -> None:
        if not self._has_slot:
            await self._reserve(priority, patience)
        self._has_slot = False

    async def reserve_awaited_slot(self) -> None:
        """Reserves the slot that the jobs waited for, before GitHub is read, so that waiting costs no queries."""
        if all(job.priority for job in self._jobs):
            await self._reserve(Priority(max(job.priority for job in self._jobs)), None)
            self._has_slot = True

    async def is_out_of_date(self) -> bool:
        known = {job.guid for job in self._jobs}
        due = await self._read(inbox.due, self._jobs[0].key, self._services.clock.now())
        return any(job.guid not in known and job.event != TIMER and not (job.attempts or job.priority) for job in due)

    async def _reserve(self, priority: Priority, patience: timedelta | None) -> None:
        services, now = self._services, self._services.clock.now()
        if services.environment.usher_pace_writes and not services.dry_run:
            sender, installation_id = decode_payload(self._jobs[-1].payload).sender, self._repository.installation_id
            slot = await self._write(
                pacing.reserve, installation_id, now, priority, sender.id if sender else 0, patience
            )
            if not slot.is_reserved:
                raise NoSlot(slot, now)
            await services.clock.sleep_until(slot.at)

    def _add_timer(self, connection: Connection, repository: StoredRepository, number: int, at: datetime) -> None:
        key, where = thread_key(repository.id, number), RepositoryPart(repository.id, repository.full_name)
        payload = Payload(repository=where, issue=ThreadPart(number=number))
        job = self._services.job(f"{key}:{at.timestamp()}", key, TIMER, payload, repository.installation_id, at)
        self._services.runner.enqueue(connection, job)

    def _store_all(self, connection: Connection, number: int, records: list[Record]) -> None:
        for record in records:
            self._store(connection, number, record)

    def _store(self, connection: Connection, number: int, record: Record) -> None:
        repository = self._repository
        match record:
            case Timer(at):
                self._add_timer(connection, repository, number, at)
            case OtherTimer(other, at):
                self._add_timer(connection, repository, other, at)
            case Notice(subject, text):
                repositories.set_notice(connection, repository.id, subject, text)
            case RepositorySeen(full_name, private, good_config, shared, app_name):
                repositories.update(
                    connection, repository.id, full_name=full_name, private=private, good_config=good_config
                )
                installations.save(
                    connection, repository.installation_id, app_name=app_name, organisation_config=shared
                )
            case _:
                changes.save(connection, repository.id, [record], from_github=True)
