"""Reading a repository with a workflow's token. Repository-wide lists are reused, and Usher's own checks are hidden."""

from collections.abc import AsyncGenerator, AsyncIterator
from datetime import datetime

from bot.action.inputs import Inputs
from bot.dispatch.caches import Caches
from bot.github.nodes import Apart, Check, CheckSuite, Listed, Overview, Page, RepositoryNode
from bot.github.remote import Collaborators, Remote, ThreadKind, assignable_in
from bot.github.token import TokenClient

# All the repository's workflows share one hourly budget of requests. Usher leaves this share of it to the others.
KEPT_FOR_OTHERS = 0.2


class TokenRemote(Remote):
    client: TokenClient

    def __init__(self, client: TokenClient, inputs: Inputs, caches: Caches) -> None:
        super().__init__(client, inputs.repository)
        self.latest_overview = Overview(RepositoryNode())  # the latest that was read with `asToken`
        self.overview_read_at = client.clock.now()
        self._later_pages: dict[tuple[ThreadKind, str | None], Page[Listed]] = {}  # of that overview's lists
        self._inputs = inputs
        self._caches = caches

    @property
    def is_low_on_requests(self) -> bool:
        return any(each.remaining < KEPT_FOR_OTHERS * each.limit for each in self.client.rate_limits.values())

    async def workflow_added_at(self) -> datetime | None:
        return await self.added_at(self._inputs.workflow_path)

    async def active(self, kind: ThreadKind, after: str | None = None) -> AsyncGenerator[Page[Listed]]:
        async for page in super().active(kind, after):
            self._later_pages[kind, after] = page
            after = page.page_info.cursor
            yield page

    async def changed_since(self, since: datetime) -> AsyncIterator[Listed]:
        """Yields the threads updated since a time, as of the latest overview. No page is requested twice."""
        overview = self.latest_overview
        lists: dict[ThreadKind, Apart[Listed] | None] = {"pulls": overview.active_pulls}
        # The list of preferences issues came back, which shows that the token may read issues.
        if overview.homes:
            lists["issues"] = overview.active_issues
        for kind, first in lists.items():
            page = first.page if first else await self._page_after(kind, None)
            while True:
                for thread in (changed := [each for each in page if each.updated_at >= since]):
                    yield thread
                if not page.page_info.more or len(changed) < len(list(page)):
                    break
                page = await self._page_after(kind, page.page_info.cursor)

    async def _page_after(self, kind: ThreadKind, cursor: str | None) -> Page[Listed]:
        return self._later_pages.get((kind, cursor)) or await anext(self.active(kind, cursor))

    async def collaborators(self) -> Collaborators:
        return assignable_in(self.latest_overview)

    async def checks_of(self, commits: list[str]) -> dict[str, list[Check]]:
        return {
            sha: [each for each in checks if not self._is_own(each.check_suite, each.name)]
            for sha, checks in (await super().checks_of(commits)).items()
        }

    async def check_suites(self, sha: str) -> list[CheckSuite]:
        suites = await super().check_suites(sha)
        # Without the permission `actions: read`, a suite does not name its workflow. Its checks still name their job.
        is_hidden = any(each.is_of_actions and not each.workflow_run for each in suites)
        checks = (await super().checks_of([sha]))[sha] if is_hidden else []
        own = {each.check_suite.id for each in checks if each.check_suite and self._is_own(each.check_suite, each.name)}
        return [each for each in suites if not (self._is_own(each) or each.id in own)]

    async def workflows(self, revision: str) -> list[str]:
        return [path for path in await super().workflows(revision) if path != self._inputs.workflow_path]

    def _is_own(self, suite: CheckSuite | None, job: str = "") -> bool:
        if not (suite and suite.is_of_actions):
            return False
        if not (run := suite.workflow_run):
            return job == self._inputs.job
        # On `pull_request`, the author's version of the workflow file runs, so that run may not be Usher's.
        return bool(run.file and run.file.path == self._inputs.workflow_path and run.event != "pull_request")

    async def _read_thread(self, number: int, parts: dict[str, bool]) -> tuple[Overview, bool]:
        began_at = self.client.clock.now()
        overview, is_in_full = await super()._read_thread(number, parts)
        if overview.viewer:
            self.latest_overview = overview
            self.overview_read_at = began_at
            self._later_pages.clear()
            self.client.login = overview.viewer.login.removesuffix("[bot]")
            profiles = overview.assignable.page if overview.assignable else ()
            self._caches.profiles.update({(self.client.id, each.id): each for each in profiles})
        return overview, is_in_full
