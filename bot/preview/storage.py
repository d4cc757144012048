"""A run's storage for a preview. It works out what it can from GitHub, and keeps nothing."""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime, timedelta

from bot.github.nodes import Account, Listed, ThreadNode
from bot.github.remote import Remote, ThreadSnapshot
from bot.jobs.database_thread import DatabaseThread
from bot.jobs.shown_state import state_from_the_apps_comments
from bot.jobs.take_over import TakeOver
from bot.records.asks import Ask, Workload
from bot.records.limits import Priority, Quota
from bot.records.memory import StoredThread
from bot.records.preferences import Preference, WhyNot, unavailable_among
from bot.review.shown_asks import suggested_in
from bot.reviewers.history import History
from bot.reviewers.load import workloads_of
from bot.sealed.preferences import last_words, read_preferences_issue
from bot.sealed.threads import is_by_an_app, is_the_apps, sealed_states
from bot.sealed.trust import Trust
from bot.text import sticky
from bot.writing.steps import Record
from bot.writing.storage import Known, Send

_ALWAYS = datetime(2000, 1, 1, tzinfo=UTC)  # so that no pull request counts as older than the installation


class _UntouchedThread(DatabaseThread):
    async def finish(self, send: Send) -> None:
        """Unlike the App, a preview does not take the thread over from the Action."""


class PreviewStorage:
    def __init__(self, remote: Remote, snapshot: ThreadSnapshot, history: History) -> None:
        self._remote = remote
        self._unused_snapshot: ThreadSnapshot | None = snapshot
        self._overview = snapshot.overview
        self._history = history
        self._trust = Trust(remote, snapshot.overview)
        self._said: list[Preference] = []
        self.known = Known(snapshot.overview.project.id, _ALWAYS, _ALWAYS, True, {}, None, {})

    @property
    def is_served_by_the_app(self) -> bool:
        pulls = self._recent_pulls()
        return any(is_the_apps(each, pull.number, self._trust) for pull in pulls for each in pull.comments)

    async def read_preferences(self) -> None:
        """Reads the preferences that the Action keeps on GitHub. The App's are in its database, out of reach."""
        for issue in self._overview.homes.page if self._overview.homes else ():
            for said in (await read_preferences_issue(self._remote, issue, self._trust)).values():
                self._said += said
        self._said = last_words(self._said)

    async def load_thread(self, number: int) -> DatabaseThread:
        """Loads a thread as the App would, but with the state from its comments in place of a database row."""
        if not (snapshot := self._unused_snapshot):
            snapshot = ThreadSnapshot((await self._remote.snapshot(number)).thread, self._overview)
        self._unused_snapshot = None
        node = snapshot.thread
        await self._remote.add_earlier_comments(number, node.comments, lambda each: bool(sticky.key_of(each.body)))
        await self._trust.examine(node.comments, number)
        welcome = next((each for each in node.comments if is_the_apps(each, number, self._trust)), None)
        state, app = StoredThread(), (welcome and welcome.author) or Account(type="Bot")
        if welcome:
            own = [each for each in node.comments if each == welcome or (each.author == app and is_by_an_app(each))]
            state = await state_from_the_apps_comments(self._remote, self._trust, node, own)
        for comment in node.comments:
            comment.viewer_did_author = False  # the token's owner is not Usher
        thread = _UntouchedThread(snapshot, state, _save_nothing, TakeOver(self._remote, number, _ALWAYS))
        await thread.find_own_comments(self._remote, app, _ALWAYS)
        # These reactions are answers to commands, and a preview answers none.
        thread.state.memory.reactions, thread.state.memory.inline_reactions = [], []
        return thread

    async def states_of(self, nodes: list[ThreadNode]) -> dict[int, StoredThread]:
        return await sealed_states(self._trust, nodes)

    async def history(self) -> History:
        return self._history

    async def unavailable(self, person_ids: Collection[int]) -> dict[int, WhyNot]:
        now = self._remote.client.clock.now()
        waiting = {each.person_id: each.waiting for each in await self.workload(now)}
        said = (each for each in self._said if each.person_id in person_ids)
        return {who: why for who, (_, why) in unavailable_among(said, now, lambda who: waiting.get(who, 0)).items()}

    async def preferences(self, names: list[str]) -> list[Preference]:
        return [each for each in self._said if each.name in names]

    async def workload(self, now: datetime) -> list[Workload]:
        return workloads_of((ask for pull in self._recent_pulls() for ask in self._suggestions_on(pull)), now)

    async def use_quota(
        self, limits: Sequence[Quota], person_id: int, number: int, subject: str, asked_at: datetime | None
    ) -> bool:
        return True

    async def record(self, number: int, records: Sequence[Record]) -> None:
        """Keeps nothing."""

    async def save_preferences(self, said: list[Preference]) -> None:
        """Does nothing: a preview answers no command, so there is never a preference to save."""

    async def wait_to_write(self, priority: Priority, patience: timedelta) -> None:
        """Nothing is written, so nothing waits."""

    async def is_out_of_date(self) -> bool:
        return False

    def _recent_pulls(self) -> list[Listed]:
        return list(self._overview.active_pulls.page) if self._overview.active_pulls else []

    def _suggestions_on(self, pull: Listed) -> Iterator[Ask]:
        reviewers = {each.author.login for each in pull.reviews or () if each.author}
        for comment in pull.comments:
            if comment.author and comment.author.type == "Bot" and sticky.key_of(comment.body):
                for login in suggested_in(comment):
                    if person_id := self._history.ids.get(login.lower()):
                        ask = Ask(person_id=person_id, login=login, kind="suggested", asked_at=comment.created_at)
                        ask.state = "over" if pull.closed or login in reviewers else "waiting"
                        yield ask


async def _save_nothing(old: StoredThread, new: StoredThread) -> None:
    pass
