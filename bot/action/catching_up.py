"""Before it pings anyone, each run reads the commands that were posted since an earlier run last read them."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec.structs import replace

from bot.action.cache import Cache
from bot.action.preferences import KeptPreferences
from bot.action.remote import TokenRemote
from bot.action.sharing import Sharing
from bot.dispatch.config_files import config_files
from bot.dispatch.feature import Feature, schema_of
from bot.github.nodes import Account, Listed, Overview
from bot.jobs.unread import OVERLAP, STILL_READING, Reader, Search, changed_threads
from bot.records.preferences import Preference
from bot.sealed.preferences import last_words
from bot.sealed.threads import Found, RepositoryNotes, SealedState, newest_state_in
from bot.sealed.trust import Trust
from bot.writing.storage import NotKept

# How long a search may go on, in pages and in time. An event's run leaves a long one to the sweeps.
LIMITS_OF_AN_EVENT, LIMITS_OF_A_SWEEP = (8, timedelta(seconds=20)), (60, timedelta(minutes=3))
# When taking over from the App, commands are read from this long before the App's earliest known comment.
BEFORE_THE_APPS_COMMENT = timedelta(days=30)
MAY_NOT_READ_ISSUES = "I cannot read who has opted out until my workflow has the permission `issues: write`"


class CatchUp:
    """What a run knows about the whole repository. The method `run` fills this in, and each later call updates it."""

    def __init__(self, remote: TokenRemote, features: tuple[Feature, ...], cache: Cache, *, is_sweep: bool) -> None:
        self._remote = remote
        self._clock = remote.client.clock
        self._features = features
        self._cache = cache
        self._is_sweep = is_sweep
        self._is_first_ever = False
        self._notes: RepositoryNotes | None = None
        self.trust = Trust(remote)
        self.kept = KeptPreferences(remote, self.trust, cache)
        self.sharing = Sharing(self.trust)
        # For each thread, the time of its first comment that may need an answer.
        self.unanswered = dict(cache.unanswered)
        # These preferences could not be saved, but this run still obeys them.
        self.unkept: list[Preference] = []
        self.newly_saved: list[Preference] = []
        self.unread = ""  # why some preferences may not have been read
        self.problem = ""  # for maintainers
        self.previous_search_at = self._clock.now()

    @property
    def times(self) -> RepositoryNotes:
        """The repository's notes, for reading their times. Unlike `notes`, this leaves out what the run has added."""
        assert self._notes
        return self._notes

    @property
    def has_run(self) -> bool:
        return self._notes is not None

    @property
    def notes(self) -> RepositoryNotes:
        """The repository's notes with all that this run has learned so far, for the next run to find."""
        assert self._notes
        return replace(
            self._notes,
            read_until=min([self._notes.read_until, *self.unanswered.values()]),
            people=max(self.kept.people, self._notes.people),
            homes=self.kept.issue_numbers or self._notes.homes,
            accounts=sorted(self.trust.accounts, key=lambda who: who.login),
        )

    async def run(self, overview: Overview, read_at: datetime) -> None:
        """Reads the stored preferences and the new commands, starting from an overview that was read at `read_at`."""
        self.trust.note_overview(overview)
        if viewer := overview.viewer:
            is_an_app = viewer.login.endswith("[bot]")
            self.trust.accounts.add(
                Account(login=viewer.login.removesuffix("[bot]"), type="Bot") if is_an_app else viewer
            )
        if not self._notes:
            self._notes = await self._latest_notes(overview, read_at)
            self.previous_search_at = self._notes.read_until
        self._notes.noted_at = read_at
        if not overview.homes:
            self.unread = MAY_NOT_READ_ISSUES
            self.problem = "Nobody is pinged, because the token may not read issues. Add `issues: write`."
            return
        await self.kept.read(list(overview.homes.page), overview.viewer, whole=self._is_sweep)
        expected = await self._restore_lost_preferences()
        search = await self._search(overview, read_at)
        self._cache.search = None if search.is_done else search
        self.unread = "" if search.is_done else STILL_READING
        if search.is_done:
            self._notes.read_until = search.started_at
            self._is_first_ever = False
        if expected > self.kept.people:
            self.problem += f" Those of {expected - self.kept.people} of {expected} people have not been found again."

    async def found_on(self, thread: Listed) -> Found | None:
        """Finds the newest sealed state in the comments that came with a listed thread."""
        comments = [*thread.comments, *(each for each in thread.latest if each.body)]
        await self.trust.examine(comments, thread.number)
        self.sharing.note(comments, thread.number, found := newest_state_in(comments, thread.number, self.trust))
        return found

    async def save(self, said: list[Preference]) -> None:
        """Saves preferences, and notes which of them are new. Raises NotKept."""
        self.newly_saved += await self.kept.save(said)

    def leave_in_cache(self) -> None:
        if self._notes:
            self._cache.notes = self.notes
            self._cache.unanswered = self.unanswered if self._cache.search else {}
            self._cache.preferences = last_words([*self._cache.preferences, *self.kept.all])

    async def _latest_notes(self, overview: Overview, now: datetime) -> RepositoryNotes:
        """Returns the newest notes in the cache or in recent threads' seals, or else the notes for a first run."""
        self.trust.accounts.update(self._cache.notes.accounts if self._cache.notes else ())
        sealed_states = await self._sealed_states_on(await self._recent_threads(overview))
        if every := [each for each in (self._cache.notes, *(each.notes for each in sealed_states)) if each]:
            newest = max(every, key=lambda notes: (notes.noted_at, notes.read_until))
            self.trust.accounts.update(newest.accounts)
            return replace(newest)
        self._is_first_ever = True
        known = min((each.installed_at for each in sealed_states), default=None)
        installed_at = known or await self._remote.workflow_added_at() or now.replace(microsecond=0)
        return RepositoryNotes(
            noted_at=now, installed_at=installed_at, served_since=installed_at, marks_since=now, read_until=installed_at
        )

    async def _recent_threads(self, overview: Overview) -> list[Listed]:
        if overview.active_pulls:
            return [*overview.active_pulls.page, *(overview.active_issues.page if overview.active_issues else ())]
        # GitHub gave up on the full overview query, so the pull requests need a request of their own.
        return list(await anext(self._remote.active("pulls")))

    async def _sealed_states_on(self, threads: Iterable[Listed]) -> list[SealedState]:
        return [found.state for thread in threads if (found := await self.found_on(thread))]

    async def _restore_lost_preferences(self) -> int:
        """Puts back what has gone missing from the preferences issues.

        If commands must be read again for that, returns how many people had preferences before. Otherwise returns 0.
        """
        assert self._notes
        notes, is_lost = self._notes, self.kept.people < self._notes.people
        if lacking := await self.kept.lacking(notes.homes):
            self.problem = "Some preferences were gone from their issue, and have been restored from a copy."
            await self._save_or_hold(lacking)
        if not is_lost and set(notes.homes) <= set(self.kept.issue_numbers):
            return 0
        # The commands are still on GitHub, so preferences that no copy holds can be read from them again.
        copy_is_from = self._cache.notes.read_until if self._cache.notes else notes.served_since
        self.problem = self.problem or "Preferences were gone from their issue, so all commands are read again."
        self._cache.search, self._is_first_ever = None, False
        expected = notes.people
        self._notes = replace(notes, read_until=min(notes.read_until, copy_is_from), people=0, homes=[])
        return expected

    async def _search(self, overview: Overview, read_at: datetime) -> Search:
        """Reads new comments, as far as the limits allow, and saves the preferences that their commands set."""
        assert self._notes
        search = Search(since=self._notes.read_until - OVERLAP, started_at=read_at)
        if (earlier := self._cache.search) and earlier.since <= search.since < earlier.started_at:
            search = earlier
        config = config_files(overview, schema_of(self._features)).config
        reader = Reader(self._remote, overview.project.id, self._features, config, await self._remote.client.app_name())
        pages_left, longest = LIMITS_OF_A_SWEEP if self._is_sweep else LIMITS_OF_AN_EVENT
        commands: list[list[Preference]] = []

        def may_go_on() -> bool:
            return pages_left > 0 and self._clock.now() < read_at + longest and not self._remote.is_low_on_requests

        async for page in changed_threads(self._remote, search, overview, may_go_on):
            pages_left -= 1
            sealed_states = await self._sealed_states_on(page)
            if self._is_first_ever:
                self._choose_start(search, sealed_states)
            for thread in page:
                said = await reader.said_on(thread, search.since, with_older=self._is_first_ever)
                commands += said.preferences
                if said.unanswered_since and thread.updated_at >= self._notes.installed_at:
                    self.unanswered[thread.number] = max(said.unanswered_since, self._notes.installed_at)
        await self._save_commands(commands)
        return search

    def _choose_start(self, search: Search, sealed_states: list[SealedState]) -> None:
        """Moves the start of a first search away from the installation, if the threads show a better time."""
        assert self._notes
        if noted := [each.notes for each in sealed_states if each.notes]:
            newest = max(noted, key=lambda notes: notes.noted_at)
            self._notes = replace(newest, noted_at=self._notes.noted_at)
            search.since, self._is_first_ever = newest.read_until - OVERLAP, False
        elif first := self.sharing.apps_first_comment_at:
            # The App kept its preferences in its database, and they are found again only in people's commands.
            search.since = min(search.since, first - BEFORE_THE_APPS_COMMENT)
            self._notes.read_until = search.since + OVERLAP
            if self.sharing.app_wrote_since(self._notes.installed_at - BEFORE_THE_APPS_COMMENT):
                self._notes.served_since = min(self._notes.served_since, first)

    async def _save_commands(self, commands: list[list[Preference]]) -> None:
        allowed = []
        for said in commands:
            try:
                self.kept.check(said)
            except NotKept:
                # The command gets its refusal later, when the pipeline reads its thread.
                continue
            allowed += said
        await self._save_or_hold(allowed)

    async def _save_or_hold(self, said: list[Preference]) -> None:
        try:
            await self.save(said)
        except NotKept as refusal:
            self.unkept += said
            self.problem = f'A preference was not saved. Its author is told: "{refusal}"'
