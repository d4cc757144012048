"""Reading one repository on GitHub. Nothing here writes or caches."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec
from gidgethub import BadRequest

from bot.github import queries
from bot.github.client import Client, is_final
from bot.github.nodes import (
    Account,
    Blob,
    Check,
    CheckSuite,
    ClosedIssue,
    Comment,
    Commit,
    Ending,
    File,
    Listed,
    MergeState,
    Node,
    Numbered,
    Overview,
    Page,
    Profile,
    PullCommit,
    ReviewThread,
    Rollup,
    ThreadNode,
)
from bot.github.paging import each_page
from bot.github.transport import Unavailable

T = TypeVar("T")
ThreadKind = Literal["pulls", "issues"]

MOST_PULLS = 5000  # in a list
MOST_FILES = 3000  # GitHub's limit on a pull request's list of files
MAX_PAGES = 20  # of checks
SMALL_PAGE = 25  # of comments, after GitHub has given up on a larger query
# If a repository has more collaborators, the access of each unlisted person is requested separately.
MAX_COLLABORATORS = 300
# GitHub starts to check for conflicts when it is first asked. This is how long to wait before asking again.
TIME_TO_FIND_CONFLICTS = timedelta(seconds=3)
WORKFLOWS = ".github/workflows/"
WORKFLOW_PATH = f"{WORKFLOWS}usher.yml"  # where `usher init` writes the Action's workflow
MAX_FILE_BYTES = 3_000_000  # GitHub ignores a CODEOWNERS of this size


class Gone(Exception):
    """The repository, pull request or issue no longer exists, or the App cannot access it."""


class TooManyChecks(Exception):
    """A commit has more checks than Usher reads."""


class FileChange(msgspec.Struct):
    filename: str
    previous_filename: str | None = None


class RestPull(msgspec.Struct):
    merged: bool = False
    stack: Any = None  # not available in GraphQL


class PullNumber(msgspec.Struct):
    number: int


class WorkflowRun(msgspec.Struct):
    id: int
    name: str | None = None
    workflow_id: int = 0
    conclusion: str | None = None  # None while it runs
    event: str = ""
    head_branch: str | None = None
    head_repository: Numbered | None = None
    # These are the pull requests now open from the run's branch. GitHub lists none for a fork's branch.
    pull_requests: list[PullNumber] | None = None
    created_at: datetime | None = None
    run_attempt: int = 1
    run_started_at: datetime | None = None  # of the latest attempt


class PastPull(NamedTuple):
    number: int
    merged: bool
    is_open: bool
    closed_at: datetime | None


class AuthorsPulls(NamedTuple):
    pulls: list[PastPull]
    are_all: bool


class ThreadSnapshot(NamedTuple):
    """A pull request or issue at one moment, with its repository and config files."""

    thread: ThreadNode
    overview: Overview


@dataclass(frozen=True)
class Collaborators:
    by_id: dict[int, Account]
    # If the list is incomplete, `Remote.access_of` can check a person who is not in it.
    is_complete: bool
    writers: frozenset[int] | None = None  # ids of the people with write access; None if unknown

    @cached_property
    def by_login(self) -> dict[str, Account]:
        """The collaborators by their logins in lower case."""
        return {person.login.lower(): person for person in self.by_id.values()}


def assignable_in(overview: Overview) -> Collaborators:
    """The people who can be assigned, as an incomplete list of collaborators.

    A token may be refused the real list of collaborators, or be shown only part of it.
    """
    profiles = overview.assignable.page if overview.assignable else ()
    accounts = (Account(id=each.id, login=each.login) for each in profiles)
    return Collaborators({who.id: who for who in accounts if who.is_person}, is_complete=False)


class _Reaction(msgspec.Struct):
    content: str
    user: Account | None


class _Merge(Node):
    merged_at: datetime | None


class _RestMerge(msgspec.Struct):
    merged_at: datetime | None = None


class _RestIssue(msgspec.Struct):
    number: int
    state: str
    closed_at: datetime | None = None
    pull_request: _RestMerge | None = None


class _FromBranch(Node):
    number: int
    owner: Account | None


class _Closing(Node):
    issues: Page[ClosedIssue] | None


class _Touch(Node):
    committed_date: datetime
    pulls: Page[_Merge] | None


class _Checked(Node):
    status_check_rollup: Rollup | None = None


class _Collaborator(Account, frozen=True, kw_only=True):
    permissions: dict[str, bool] = {}


class _FullPages(Node):
    id: int
    pull_requests: Page[ThreadNode]


class _InFull(Node):
    repository: _FullPages | None


class Remote:
    def __init__(self, client: Client, full_name: str, repository_id: int | None = None) -> None:
        self.client = client
        self.full_name = full_name
        self._id = repository_id

    @property
    def path(self) -> str:
        return f"/repos/{self.full_name}"

    async def snapshot(self, number: int, **parts: bool) -> ThreadSnapshot:
        """A thread as it is now, with its last hundred comments. `parts` switches on optional parts of the query."""
        overview, is_in_full = await self._read_thread(number, parts)
        project = overview.project
        if not (thread := project.thread):
            raise Gone(f"{self.full_name}#{number}")
        self.full_name = project.name_with_owner
        thread.changed_files = project.size.changed_files if project.size else len(list(thread.files or ()))
        if not is_in_full:
            await self._add_what_was_left_out(thread)
        return ThreadSnapshot(thread, overview)

    async def overview(self, **parts: bool) -> Overview:
        """The repository and its config files, with no thread."""
        return (await self._read_thread(0, parts))[0]

    async def comment_pages(
        self, number: int, before: str | None = None, size: int = 100
    ) -> AsyncGenerator[Page[Comment]]:
        """A thread's comments, from the newest page backwards. Each page is read when it is reached."""

        async def read(size: int, before: str | None) -> Page[Comment]:
            paging = {"number": number, "size": size, "before": before}
            return await self._query_path(Page[Comment], queries.COMMENTS, "thread comments", **paging) or Page()

        async for page in each_page(read, size, after=before):
            yield page

    async def add_earlier_comments(
        self,
        number: int,
        comments: Page[Comment],
        wanted: Callable[[Comment], bool],
        is_early_enough: Callable[[Comment], bool] = lambda comment: False,
    ) -> None:
        """Reads earlier pages of comments, and adds the `wanted` ones to the front of `comments`.

        Reading stops at the thread's first comment, or after a page with a comment that `is_early_enough`.
        """
        if not comments.page_info.more or any(map(is_early_enough, comments)):
            return
        async for page in self.comment_pages(number, comments.page_info.cursor):
            comments.page_info = page.page_info
            comments.nodes[:0] = [each for each in page if wanted(each)]
            if any(map(is_early_enough, page)):
                return

    async def answerers(self, comment_id: int, *, is_inline: bool) -> list[Account]:
        """The accounts that have given a comment one of the reactions that Usher uses to answer a command."""
        url = f"{self.path}/{'pulls' if is_inline else 'issues'}/comments/{comment_id}/reactions?per_page=100"
        reactions = msgspec.convert(await self._get_or_none(url) or [], list[_Reaction])
        return [each.user for each in reactions if each.user and each.content in ("+1", "confused")]

    async def merged(self, size: int, after: str | None) -> Page[ThreadNode]:
        answer: _FullPages = (
            await self._query_following_rename(_InFull, queries.MERGED, size=size, after=after)
        ).repository
        return answer.pull_requests

    async def pulls(self, *states: str, since: datetime | None = None, most: int = MOST_PULLS) -> list[Listed]:
        """The pull requests in these states, the last updated first. `since` leaves out those updated earlier."""
        found: list[Listed] = []
        async for page in each_page(partial(self._listed, queries.PULLS, states=states), min(most, 100)):
            found += (updated := [pull for pull in page if not since or pull.updated_at >= since])
            if len(found) >= most or len(updated) < len(list(page)):
                break
        return found

    def active(self, kind: ThreadKind, after: str | None = None) -> AsyncGenerator[Page[Listed]]:
        """Pages of pull requests or of issues with their latest comments, the last updated first."""
        document = queries.ACTIVE_PULLS if kind == "pulls" else queries.ACTIVE_ISSUES
        return each_page(partial(self._listed, document), 50, after=after)

    async def pulls_in_full(self, states: list[str], size: int, after: str | None) -> Page[ThreadNode]:
        """A page of pull requests, the last updated first, with the fields that decide whose turn it is."""
        paging = {"states": states, "size": size, "after": after}
        answer: _FullPages = (await self._query_following_rename(_InFull, queries.QUEUE, **paging)).repository
        return answer.pull_requests

    async def pulls_with_first_reviews(self, size: int, after: str | None) -> Page[ThreadNode]:
        """A page of pull requests in any state, the last updated first, with the fields that waiting times need."""
        paging = {"size": size, "after": after}
        page: Page[ThreadNode] | None = await self._query_path(
            Page[ThreadNode], queries.WAITS, "pullRequests", **paging
        )
        if not page:
            raise Gone(self.full_name)
        return page

    async def pulls_from(self, branch: str) -> list[tuple[int, str]]:
        """The open pull requests from branches of this name, as numbers with the login of the branch's owner."""
        page = await self._query_path(Page[_FromBranch], queries.FROM_BRANCH, "pullRequests", branch=branch)
        return [(each.number, each.owner.login) for each in page or () if each.owner]

    async def mergeable(self, numbers: list[int]) -> list[str]:
        """The `mergeable` state of each pull request. Asking makes GitHub start to work out the unknown states."""
        wanted = queries.numbered(numbers)
        found = await self._query_path(dict[str, dict[str, str] | None], queries.conflicts(len(numbers)), "", **wanted)
        return [((found or {}).get(name) or {}).get("mergeable", "UNKNOWN") for name in wanted]

    async def added_at(self, path: str) -> datetime | None:
        """When a file reached the default branch, going by its last hundred commits. None if GitHub cannot tell."""
        try:
            commits = await self._query_path(Page[_Touch], queries.ADDED, "defaultBranchRef target history", file=path)
        except Unavailable:
            # On a long history this query always times out, so a retry would not help.
            return None
        times = (
            next((p.merged_at for p in each.pulls or () if p.merged_at), each.committed_date) for each in commits or ()
        )
        return min(times, default=None)

    async def texts(self, revision: str, paths: list[str]) -> dict[str, str | None]:
        """Each file's text, or None if it is missing, binary or too large."""
        wanted = queries.numbered([f"{revision}:{path}" for path in paths])
        found = await self._query_path(dict[str, Blob | None], queries.files(len(paths)), "", **wanted) or {}
        texts = {}
        for path, blob in zip(paths, map(found.get, wanted), strict=True):
            texts[path] = blob.text if blob and blob.byte_size < MAX_FILE_BYTES else None
            if blob and blob.is_truncated and texts[path]:
                where = {"path": path, "ref": revision}
                url = f"{self.path}/contents/{{+path}}{{?ref}}"
                texts[path] = await self.client.getitem(url, where, accept="application/vnd.github.raw")
        return texts

    async def files(self, number: int) -> list[FileChange]:
        return await self.client.pages(FileChange, f"{self.path}/pulls/{number}/files", MOST_FILES)

    async def commits(self, number: int) -> list[Commit]:
        """A pull request's last hundred commits."""
        page = await self._query_path(Page[PullCommit], queries.COMMITS, "pullRequest commits", number=number)
        return [each.commit for each in page or ()]

    async def checks(self, sha: str) -> list[Check]:
        return (await self.checks_of([sha]))[sha]

    async def checks_of(self, commits: list[str]) -> dict[str, list[Check]]:
        """The newest run of each check on each commit. GitHub also lists replaced runs, in no set order."""
        found = {}
        for sha, first in zip(commits, await self._pages_of_checks(commits), strict=True):

            async def read_on(after: str | None, sha: str = sha) -> Page[Check]:
                return (await self._pages_of_checks([sha], after))[0]

            checks = sorted(await _all_pages(first, read_on), key=lambda check: check.id or 0)
            newest = {(each.check_suite and each.check_suite.source, each.name): each for each in checks}
            found[sha] = list(newest.values())
        return found

    async def endings(self, numbers: list[int]) -> dict[int, Ending]:
        """Whether and when each of these pull requests and issues was closed. Unknown numbers are left out."""
        return await self._by_number(Ending, queries.endings, numbers)

    async def check_suites(self, sha: str) -> list[CheckSuite]:
        """The newest suite of each workflow or App. A workflow that has not started has a suite, but no checks."""

        async def read(after: str | None) -> Page[CheckSuite]:
            paging = {"sha": sha, "after": after}
            return await self._query_path(Page[CheckSuite], queries.SUITES, "commit checkSuites", **paging) or Page()

        suites = await _all_pages(await read(None), read)
        return list({suite.source: suite for suite in sorted(suites, key=lambda suite: suite.id or 0)}.values())

    async def workflows(self, revision: str) -> list[str]:
        """The paths of the workflow files."""
        folder = f"{revision}:{WORKFLOWS}".rstrip("/")
        return [
            each.path
            for each in await self._query_path(list[File], queries.WORKFLOWS, "folder entries", folder=folder) or ()
        ]

    async def merge_state(self, number: int) -> MergeState:
        state: MergeState | None = await self._query_path(MergeState, queries.MERGE_STATE, "pullRequest", number=number)
        if not state:
            raise Gone(f"{self.full_name}#{number}")
        return state

    async def pull(self, number: int) -> RestPull:
        return msgspec.convert(await self.client.getitem(f"{self.path}/pulls/{number}"), RestPull)

    async def workflow_runs(self, sha: str) -> list[WorkflowRun]:
        """The runs on a commit, newest first."""
        url = f"{self.path}/actions/runs?head_sha={{sha}}"
        return await self.client.pages(WorkflowRun, url, 500, "workflow_runs", sha=sha)

    async def collaborators(self) -> Collaborators:
        try:
            listed = await self.client.pages(_Collaborator, f"{self.path}/collaborators", MAX_COLLABORATORS)
        except BadRequest as error:
            if not is_final(error):
                raise
            return Collaborators({}, is_complete=False)
        people = {who.id: Account(id=who.id, login=who.login) for who in listed if who.is_person}
        writers = frozenset(who.id for who in listed if who.permissions.get("push"))
        is_complete = len(listed) < MAX_COLLABORATORS
        return Collaborators(people, is_complete, writers if is_complete else None)

    async def access_of(self, login: str, is_private: bool) -> Account | None:
        """The account with this login if it is a collaborator, or else None.

        Read access counts only on a private repository, since anyone may read a public one.
        """
        answer = await self._permission(login) or {"permission": "none"}
        is_more = answer["permission"] in ("admin", "write") or answer.get("role_name") == "triage"
        has_access = is_more or (is_private and answer["permission"] == "read")
        return msgspec.convert(answer["user"], Account) if has_access and answer.get("user") else None

    async def can_write(self, login: str) -> bool:
        answer = await self._permission(login)
        return bool(answer) and answer["permission"] in ("admin", "write")

    async def team_members(self, team: str) -> list[Account] | None:
        """The members of `org/team`, or None if the team does not exist or may not be read."""
        organisation, slug = team.split("/", 1)
        try:
            url = "/orgs/{organisation}/teams/{slug}/members"
            return await self.client.pages(Account, url, 1000, organisation=organisation, slug=slug)
        except BadRequest as error:
            if not is_final(error):
                raise
            return None

    async def pulls_by(self, login: str) -> AuthorsPulls:
        """A person's newest pull requests, and their oldest open ones. Unlike search, this list does not lag."""
        url = f"{self.path}/issues?per_page=100{{&creator,state,direction}}"
        items = await self._get_or_none(url, creator=login, state="all")
        are_all = items is not None and len(items) < 100
        if items and not are_all:
            items += await self._get_or_none(url, creator=login, state="open", direction="asc") or []
        pulls = {
            each.number: PastPull(each.number, bool(each.pull_request.merged_at), each.state == "open", each.closed_at)
            for each in msgspec.convert(items or [], list[_RestIssue])
            if each.pull_request
        }
        return AuthorsPulls(list(pulls.values()), are_all)

    async def other_pulls(self, numbers: list[int]) -> list[ThreadNode]:
        """The pull requests with these numbers that exist, with their first comments but no description."""
        return list((await self._by_number(ThreadNode, queries.other_pulls, numbers)).values())

    async def issues_closed_by(self, numbers: list[int]) -> dict[int, dict[int, list[str]]]:
        """For each of these pull requests, the labels of each open issue of this repository that it closes."""
        return {
            number: {
                issue.number: [label.name for label in issue.labels or ()]
                for issue in closing.issues or ()
                if not issue.closed and issue.repository.name_with_owner.lower() == self.full_name.lower()
            }
            for number, closing in (await self._by_number(_Closing, queries.closed_issues, numbers)).items()
        }

    async def comment_body(self, comment_id: int) -> str | None:
        """A comment's text, or None once it is deleted."""
        comment = await self._get_or_none(f"{self.path}/issues/comments/{comment_id}")
        return comment and str(comment["body"])

    async def profiles(self, logins: list[str]) -> list[Profile | None]:
        wanted = queries.numbered(logins)
        found = await self.client.query(dict[str, Profile | None], queries.profiles(len(logins)), **wanted)
        return [found.get(name) for name in wanted]

    async def login_of(self, account_id: int) -> str | None:
        account = await self._get_or_none(f"/user/{account_id}")
        return account and str(account["login"])

    async def _read_thread(self, number: int, parts: dict[str, bool]) -> tuple[Overview, bool]:
        """Runs the thread query, and returns the answer and whether it is complete.

        If GitHub gives up on the full query, it is sent again without its slowest parts.
        """
        try:
            return await self._query_following_rename(Overview, queries.THREAD, number=number, **parts), True
        except Unavailable:
            fewer = parts | {"inFull": False, "withActivity": False}
            return await self._query_following_rename(Overview, queries.THREAD, number=number, **fewer), False

    async def _add_what_was_left_out(self, thread: ThreadNode) -> None:
        """Reads the comments and review threads that the smaller thread query left out.

        The changed files were left out too, but are read through REST when they are needed.
        """
        async for page in self.comment_pages(thread.number, size=SMALL_PAGE):
            thread.comments = Page([*page, *thread.comments], page_info=page.page_info)
            if len(thread.comments.nodes) >= 100:
                break
        if thread.type == "PullRequest":
            # Usher can do without review threads, since each comment in them also shows up as a review with no text.
            with suppress(Unavailable):
                thread.review_threads = await self._query_path(
                    Page[ReviewThread], queries.REVIEW_THREADS, "pullRequest reviewThreads", number=thread.number
                )

    async def _listed(self, document: str, size: int, after: str | None, **variables: object) -> Page[Listed]:
        page: Page[Listed] | None = await self._query_path(
            Page[Listed], document, "page", size=size, after=after, **variables
        )
        if not page:
            raise Gone(self.full_name)
        return page

    async def _by_number(self, kind: type[T], query: Callable[[int], str], numbers: list[int]) -> dict[int, T]:
        wanted = queries.numbered(numbers)
        found = await self._query_path(dict[str, Any], query(len(numbers)), "", **wanted) or {}
        return {
            number: msgspec.convert(found[name], kind, strict=False)
            for name, number in wanted.items()
            if found.get(name)
        }

    async def _permission(self, login: str) -> Any:
        return await self._get_or_none(f"{self.path}/collaborators/{{login}}/permission", login=login)

    async def _pages_of_checks(self, commits: list[str], after: str | None = None) -> list[Page[Check]]:
        wanted, document = queries.numbered(commits), queries.checks(len(commits))
        found = await self._query_path(dict[str, _Checked | None], document, "", after=after, **wanted) or {}
        rollups = (commit and commit.status_check_rollup for commit in map(found.get, wanted))
        return [rollup.contexts if rollup else Page() for rollup in rollups]

    async def _get_or_none(self, url: str, **url_vars: str) -> Any:
        try:
            return await self.client.getitem(url, url_vars)
        except BadRequest as error:
            if error.status_code == 401:
                raise
            return None

    async def _query(self, kind: Any, document: str, **variables: object) -> Any:
        owner, name = self.full_name.split("/")
        return await self.client.query(kind, document, owner=owner, name=name, **variables)

    async def _query_path(self, kind: Any, document: str, path: str, **variables: object) -> Any:
        part = await self._query(dict, document, **variables)
        for step in ("repository", *path.split()):
            part = part and part.get(step)
        return msgspec.convert(part, kind, strict=False) if part else None

    async def _query_following_rename(self, kind: Any, document: str, **variables: object) -> Any:
        """Runs a query and checks the repository's id: GitHub follows a rename only until the old name is taken."""
        answer = await self._query(kind, document, **variables)
        if answer.repository and self._id in (None, answer.repository.id):
            return answer
        current = await self._get_or_none(f"/repositories/{self._id}") if self._id else None
        if not current or current["full_name"] == self.full_name:
            raise Gone(self.full_name)
        self.full_name = current["full_name"]
        return await self._query_following_rename(kind, document, **variables)


async def _all_pages(page: Page[T], read_on: Callable[[str | None], Awaitable[Page[T]]]) -> list[T]:
    """All of a commit's checks or suites, starting from `page`. Raises TooManyChecks past MAX_PAGES pages."""
    items = list(page)
    for _ in range(MAX_PAGES - 1):
        if page.page_info.more:
            page = await read_on(page.page_info.cursor)
            items += page
    if page.page_info.more:
        raise TooManyChecks
    return items
