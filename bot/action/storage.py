"""A run's storage in the Action, which is GitHub itself. The cache only saves time."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from functools import partial

from msgspec.structs import replace

from bot.action.cache import Cache
from bot.action.catching_up import CatchUp
from bot.action.kept_thread import SealedThread
from bot.action.quotas import Quotas
from bot.action.remote import TokenRemote
from bot.action.sharing import TIME_FOR_THE_APP, LeftToTheApp, unanswered_commands
from bot.action.stored_state import without_what_is_done
from bot.dispatch.feature import Feature
from bot.dispatch.missed_events import may_need_an_answer
from bot.errors import Later
from bot.github.nodes import Comment, Listed, Overview, ThreadNode
from bot.github.remote import ThreadSnapshot
from bot.github.transport import Unavailable
from bot.jobs.shown_state import state_from_the_apps_comments
from bot.merges import Merges
from bot.records.asks import LOAD_WINDOW, REVIEW_KINDS, Ask, Workload
from bot.records.limits import Priority, Quota
from bot.records.memory import OwnComment, StoredThread, copy_of
from bot.records.preferences import LIMIT, NO_LIMIT, Preference, WhyNot, unavailable_among
from bot.records.progress import ENOUGH_HISTORY
from bot.reviewers.history import History
from bot.reviewers.load import workloads_of
from bot.sealed.preferences import last_words
from bot.sealed.threads import Sealed, as_if_landed, had_a_comment, is_the_apps, read_sealed, sealed_states
from bot.text import sticky
from bot.writing.steps import Notice, Record
from bot.writing.storage import Known

MOST_MERGES = 2000
# Sweeps normally update the history more often than this, so an event's run need not read merges.
HISTORY_IS_FRESH_FOR = timedelta(hours=6)
TIME_FOR_A_GREETING = timedelta(seconds=30)
# After this many writes a run makes one a second, which is under GitHub's limit of 80 a minute.
WRITES_WITHOUT_A_PAUSE = 20
CATCH_UP_EVERY = timedelta(seconds=30)  # in a long run
# A thread that was read longer ago than this is read again before the first write.
SLOW_STEP = timedelta(seconds=8)


class ActionStorage:
    def __init__(self, remote: TokenRemote, features: tuple[Feature, ...], cache: Cache, *, is_sweep: bool) -> None:
        self._remote = remote
        self._clock = remote.client.clock
        self._cache = cache
        self._caught_up_at: datetime | None = None
        self._read_at: datetime | None = None  # when the current thread was read; None after its first write
        self._is_read_again = False
        self._open_pulls: list[Listed] | None = None
        self.catch_up = CatchUp(remote, features, cache, is_sweep=is_sweep)
        self.quotas = Quotas(remote, self.catch_up, cache.quota_uses)
        self.merges = Merges(cache, MOST_MERGES)
        self._has_read_merges = False
        self.threads: dict[int, SealedThread] = {}  # as this run has left them
        self.notices: dict[str, str] = {}
        self.writes = 0

    @property
    def known(self) -> Known:
        notes = self.catch_up.times
        return Known(
            id=self._remote.latest_overview.project.id,
            installed_at=notes.installed_at,
            remembers_since=notes.served_since,
            has_all_history=self.merges.has_all,
            good_config={},
            organisation_config=None,
            notices={},
            unread_preferences=self.catch_up.unread,
            sees_conflicts=True,
        )

    async def read_overview(self) -> Overview:
        """Reads the repository, and catches up on what has been said in it."""
        began_at = self._clock.now()
        await self._catch_up(overview := await self._remote.overview(asToken=True, withActivity=True), began_at)
        return overview

    async def load_thread(self, number: int) -> SealedThread:
        began_at = self._clock.now()
        is_behind = not self._caught_up_at or began_at > self._caught_up_at + CATCH_UP_EVERY
        snapshot = await self._remote.snapshot(number, asToken=is_behind, withActivity=is_behind)
        self._is_read_again &= number == next(reversed(self.threads), None)
        self._read_at = self._clock.now()
        if is_behind:
            await self._catch_up(snapshot.overview, began_at)
        self.threads.pop(number, None)
        self.threads[number] = thread = await self._open(snapshot, began_at)
        return thread

    async def _catch_up(self, overview: Overview, read_at: datetime) -> None:
        await self.catch_up.run(overview, read_at)
        self.quotas.count_again()
        self._caught_up_at = self._clock.now()

    async def _open(self, snapshot: ThreadSnapshot, read_at: datetime) -> SealedThread:
        node, trust, sharing = snapshot.thread, self.catch_up.trust, self.catch_up.sharing
        app_name = await self._remote.client.app_name()
        await self._remote.add_earlier_comments(
            node.number,
            node.comments,
            lambda each: bool(sticky.key_of(each.body)) or may_need_an_answer(each.body, app_name),
        )
        sealed = await read_sealed(node, trust)
        sharing.note(node.comments, node.number, sealed.found)
        sharing.note_deletions(node)
        apps_welcome = next((each for each in node.comments if is_the_apps(each, node.number, trust)), None)
        if sharing.is_app_there(self.known.installed_at, read_at):
            self._leave_to_the_app(node, bool(apps_welcome), app_name)
        own = [each for each in node.comments if each in sealed.comments or sharing.is_by_the_app(each)]
        if apps_welcome and not _is_newer_than(sealed, apps_welcome):
            state = await state_from_the_apps_comments(self._remote, trust, node, own)
            # Keep the version number, or an outdated state in an earlier reply of the Action's would seem the newest.
            state.version = sealed.found.state.thread.version if sealed.found else 0
            sealed = sealed._replace(found=None)
        else:
            state = self._state_in(sealed, own, node)
        self.quotas.note(node.number, sealed.found.state.quota_uses if sealed.found else {})
        wait = partial(self.wait_to_write, Priority.ROUTINE, timedelta())
        return SealedThread(self._remote, self.catch_up, self.quotas, wait, snapshot, read_at, sealed, own, state)

    def _leave_to_the_app(self, node: ThreadNode, has_its_comment: bool, app_name: str) -> None:
        """Raises LeftToTheApp, or Later while the App may still act. Returns if there is work that it has not done."""
        times = unanswered_commands(node, app_name)
        if has_its_comment and not times:
            raise LeftToTheApp
        if (until := max([node.ready_at, *times]) + TIME_FOR_THE_APP) > self._clock.now():
            raise Later(until, "the time that is left to Usher's App")

    def _state_in(self, sealed: Sealed, own: list[Comment], node: ThreadNode) -> StoredThread:
        state = without_what_is_done(copy_of(sealed.found.state.thread), node) if sealed.found else StoredThread()
        memory = state.memory
        seen = self._cache.last_seen.get(node.number)
        if seen and seen.head == memory.seen_head:
            memory.last_read_at = max(seen.at, memory.last_read_at or seen.at)
        if not any(sticky.key_of(each.body) == sticky.STICKY for each in (*own, *sealed.unsealed)):
            is_known = memory.posts.get(sticky.STICKY, OwnComment()).comment_id or self._may_be_the_apps_deletion(node)
            if is_known or had_a_comment(node, sealed, self.catch_up.trust, self.catch_up.times.marks_since):
                memory.posts[sticky.STICKY] = OwnComment(deleted=True)
        return state

    def _may_be_the_apps_deletion(self, node: ThreadNode) -> bool:
        """Whether the App's welcome may have been deleted here.

        If the welcome was the App's only comment, the App's account is unknown, so other bots' deleted comments count
        too.
        """
        deleted = [(each, who) for each in node.deletions if (who := each.deleted_comment_author) and who.type == "Bot"]
        if any(who in self.catch_up.sharing.apps or node.created_at < self.known.installed_at for _, who in deleted):
            return True
        return not node.is_draft and any(
            each.actor and each.actor.is_person and each.created_at and each.created_at >= node.ready_at
            for each, who in deleted
            if not self.catch_up.trust.is_usher(who)
        )

    async def states_of(self, nodes: list[ThreadNode]) -> dict[int, StoredThread]:
        return await sealed_states(self.catch_up.trust, nodes)

    async def record(self, number: int, records: Sequence[Record]) -> None:
        """Keeps only notices. A timer is already the alarm in the thread's state, and the next sweep reads merges."""
        self.notices |= {each.subject: each.text for each in records if isinstance(each, Notice) and each.text}

    async def history(self) -> History:
        """Returns the history of merges. It reads a few pages at most, since a pull request is waiting."""
        progress = self._cache.progress
        is_fresh = progress.caught_up_to and self._clock.now() - progress.caught_up_to < HISTORY_IS_FRESH_FOR
        if not (self._has_read_merges or is_fresh or progress.read >= ENOUGH_HISTORY):
            await self.read_merges(TIME_FOR_A_GREETING, ENOUGH_HISTORY)
        return self.merges.history()

    async def read_merges(self, time: timedelta, enough: int | None = None) -> None:
        """Reads more merges for up to `time`. A failure is raised only if there is no history to fall back on."""
        try:
            await self.merges.read_on(self._remote, time, enough)
        except (Unavailable, Later):
            if not self._cache.changes:
                raise
        self._has_read_merges = True

    async def unavailable(self, person_ids: Collection[int]) -> dict[int, WhyNot]:
        said = [each for each in self._preferences() if each.person_id in person_ids]
        has_limit = any(each.name == LIMIT and each.value != NO_LIMIT for each in said)
        asks = await self.asks_on(await self.open_pulls()) if has_limit else {}
        waiting = Counter(who for own in asks.values() for who in {a.person_id for a in own if a.state == "waiting"})
        return {who: why for who, (_, why) in unavailable_among(said, self._clock.now(), waiting.__getitem__).items()}

    async def preferences(self, names: list[str]) -> list[Preference]:
        return [each for each in self._preferences() if each.name in names]

    def _preferences(self) -> list[Preference]:
        kept, unkept = self.catch_up.kept.all, self.catch_up.unkept
        return last_words([*kept, *unkept]) if unkept else kept

    async def save_preferences(self, said: list[Preference]) -> None:
        self.catch_up.kept.check(said)
        await self.catch_up.save(said)

    async def workload(self, now: datetime) -> list[Workload]:
        """Counts each person's asks, but only on the recently updated pull requests that came with the overview."""
        recent = self._remote.latest_overview.active_pulls
        by_number = await self.asks_on(recent.page if recent else ())
        return workloads_of((ask for asks in by_number.values() for ask in asks), now)

    async def use_quota(
        self, limits: Sequence[Quota], person_id: int, number: int, subject: str, asked_at: datetime | None
    ) -> bool:
        return await self.quotas.use(limits, person_id, number, subject, asked_at)

    async def wait_to_write(self, priority: Priority, patience: timedelta) -> None:
        self.writes += 1
        if self.writes > WRITES_WITHOUT_A_PAUSE:
            await self._remote.client.sleep(1)

    async def is_out_of_date(self) -> bool:
        """Whether the thread was read so long ago that it must be read again before the first write.

        This is never true twice in a row, so that a slow GitHub cannot keep a run from ending.
        """
        read_at, self._read_at = self._read_at, None
        if not read_at or self._is_read_again or self._clock.now() < read_at + SLOW_STEP:
            return False
        self._is_read_again, self._caught_up_at = True, None
        next(reversed(self.threads.values())).give_up()
        return True

    async def open_pulls(self) -> list[Listed]:
        if self._open_pulls is None:
            self._open_pulls = await self._remote.pulls("OPEN")
        return self._open_pulls

    async def asks_on(self, pulls: Iterable[Listed]) -> dict[int, list[Ask]]:
        """The recent asks for a review, by pull request number. On a closed pull request, every ask counts as over."""
        by_number, now = {}, self._clock.now()
        for pull in pulls:
            if thread := self.threads.get(pull.number):
                every = thread.last_saved.asks
            else:
                found = await self.catch_up.found_on(pull)
                every = as_if_landed(found.state.thread).asks if found else []
            asks = (ask for ask in every if ask.kind in REVIEW_KINDS and ask.asked_at >= now - LOAD_WINDOW)
            by_number[pull.number] = [replace(ask, state="over") if pull.closed else ask for ask in asks]
        return by_number


def _is_newer_than(sealed: Sealed, welcome: Comment) -> bool:
    """Whether the Action has written a state since the App last wrote its comment."""
    return bool(sealed.found and sealed.found.state.looked_at > welcome.written_at)
