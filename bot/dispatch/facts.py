"""What a handler can know about a pull request or issue. All but the first snapshot is loaded on demand."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from functools import cached_property, wraps
from typing import Any, TypeVar

from bot.config.policy import Paths
from bot.dispatch.repository import Context, RepositoryFacts
from bot.github.client import NoDiff
from bot.github.nodes import MAINTAINERS, Account, Check, CheckSuite, Commit, MergeState
from bot.github.remote import AuthorsPulls, FileChange, ThreadSnapshot, WorkflowRun
from bot.owners.ownership import Ownership, find_owners, owner_files
from bot.review import gate
from bot.review.approvals import Requirement, requirement_of
from bot.review.stacks import stacked_on
from bot.reviewers.history import History
from bot.surroundings import Surroundings, read_areas, read_surroundings
from bot.text.background import without_blocking
from bot.text.mentions import asked_in_thread, may_ask_someone, mentioned_in

T = TypeVar("T")

# A pull request has dragged in another branch when this many of its commits are by this many other people.
FOREIGN_COMMITS, FOREIGN_AUTHORS = 20, 3


def _once(load: Callable[["Facts"], Awaitable[T]]) -> Callable[["Facts"], Awaitable[T]]:
    @wraps(load)
    async def remembered(facts: "Facts") -> T:
        if load not in facts._loaded:
            facts._loaded[load] = await load(facts)
        value: T = facts._loaded[load]
        return value

    return remembered


class Facts(RepositoryFacts):
    """The part of `Thread` that only reads. A method may ask GitHub, and most do so at most once in a run."""

    def __init__(self, context: Context, snapshot: ThreadSnapshot, now: datetime, once_depended_on: int = 0) -> None:
        super().__init__(context, snapshot.overview, now)
        self._loaded: dict[object, Any] = {}
        self._once_depended_on = once_depended_on
        self.node = snapshot.thread
        self.number = self.node.number
        self.author = self.node.author or Account()
        self.is_pull = self.node.type == "PullRequest"

    @property
    def is_ruled_out(self) -> bool:
        """Whether the config's `ignore` covers this thread."""
        return gate.is_ruled_out(self.node, self.config.policy)

    @property
    def is_ignored(self) -> bool:
        """Whether this thread is ruled out, or its author is a deleted account or a machine not in `reviewers.bots`."""
        return self.is_ruled_out or not gate.counts_as_a_person(self.node.author, self.config.policy)

    @cached_property
    def is_draft(self) -> bool:
        """Whether this is a draft, or a pull request whose title says that it is work in progress."""
        return gate.is_unfinished(self.node)

    @_once
    async def history(self) -> History:
        """The repository's past changes, with their authors and reviewers."""
        return await self._context.storage.history()

    @_once
    async def changed_files(self) -> list[FileChange]:
        """The files that the pull request changes. The list is partial if GitHub cannot give them all."""
        listed = list(self.node.files or ())
        # GraphQL gave the first hundred, and does not say what a file was called before.
        is_partial = self.is_pull and (self.node.files is None or self.node.changed_files > len(listed))
        if is_partial or any(file.change_type == "RENAMED" for file in listed):
            with suppress(NoDiff):
                return await self._remote.files(self.number)
        return [FileChange(file.path) for file in listed]

    async def all_paths(self) -> list[str]:
        """Every changed path, including the old paths of renamed files and the paths that the config ignores."""
        names = (name for file in await self.changed_files() for name in (file.filename, file.previous_filename))
        return list(dict.fromkeys(filter(None, names)))

    @_once
    async def matched_paths(self) -> Paths:
        """What the config says of the changed paths: which count, who is always told, and who is in their pools."""
        paths, policy = await self.all_paths(), self.config.policy
        return await asyncio.to_thread(policy.paths, paths) if policy.has_patterns else policy.paths(paths)

    async def paths(self) -> list[str]:
        """The changed paths that are not ignored."""
        return (await self.matched_paths()).counted

    @_once
    async def owner_texts(self) -> dict[str, str]:
        """The text of each owner file that may govern the changed paths, by its path on the default branch."""
        return await self.default_texts(owner_files(await self.paths(), self.config.policy.reviewers.codeowners))

    @_once
    async def ownership(self) -> Ownership:
        """Who owns the changed paths, according to the owner files."""
        paths, texts, place = await self.paths(), await self.owner_texts(), self.config.policy.reviewers.codeowners
        if not texts:
            return Ownership()
        return await asyncio.to_thread(find_owners, paths, texts, place)

    @_once
    async def commits(self) -> list[Commit]:
        """The pull request's last hundred commits."""
        return await self._remote.commits(self.number)

    @_once
    async def has_foreign_commits(self) -> bool:
        """Whether so many of the commits are by other people that the base branch is probably wrong."""
        if self.node.commits.total_count < FOREIGN_COMMITS:
            return False
        authors = [commit.author for commit in await self.commits()]
        foreign = [
            (author.user or author.email) if author else place
            for place, author in enumerate(authors)
            if not (author and author.user and author.user.id == self.author.id)
        ]
        return len(foreign) >= FOREIGN_COMMITS and len(set(foreign)) >= FOREIGN_AUTHORS

    @_once
    async def authors_other_pulls(self) -> AuthorsPulls:
        """The author's other pull requests in this repository, and whether that list is complete."""
        pulls, are_all = await self._remote.pulls_by(self.author.login)
        return AuthorsPulls([pull for pull in pulls if pull.number != self.number], are_all)

    async def is_by_a_newcomer(self) -> bool:
        """Whether the author is a person with no merged pull request and no write access.

        This goes by the author's association, the history and the list of collaborators. It does not ask GitHub about
        the author.
        """
        author, association = self.author, self.node.author_association
        if not author.is_person or association in ("OWNER", "CONTRIBUTOR"):
            return False
        if author.id in (await self.history()).authors:
            return False
        if (listed := await self.collaborators()).writers is not None:
            return author.id not in listed.writers
        return author.id not in listed.by_id and association not in MAINTAINERS

    async def checks(self) -> list[Check]:
        """The newest run of each check and status on the head commit.

        Each call asks GitHub, and may raise TooManyChecks.
        """
        return await self._remote.checks(self.node.head_ref_oid)

    async def check_suites(self) -> list[CheckSuite]:
        """The newest check suite of each workflow or App on the head commit. Each call asks GitHub."""
        return await self._remote.check_suites(self.node.head_ref_oid)

    async def has_ci(self) -> bool:
        """Whether the default branch has workflows, or checks on its last commit."""
        head = self.default_branch and self.default_branch.target
        return bool(head and (await self._remote.workflows(head.oid) or await self._remote.checks(head.oid)))

    async def workflow_runs(self) -> list[WorkflowRun]:
        """The GitHub Actions runs on the head commit, newest first. Each call asks GitHub."""
        return await self._remote.workflow_runs(self.node.head_ref_oid)

    @_once
    async def merge_state(self) -> MergeState:
        """What a merge depends on: conflicts, the merge queue, and when the base, title or description last changed."""
        return await self._remote.merge_state(self.number)

    async def is_stacked(self) -> bool:
        """Whether the pull request is in one of GitHub's stacks, or based on another open one's short-lived branch."""
        return bool(stacked_on(self.node, self.project.default_branch) or (await self._remote.pull(self.number)).stack)

    @_once
    async def surroundings(self) -> Surroundings:
        """The results of the checks, and the threads that this one depends on.

        Where `reviewers.require_labels` needs them, it also has the labels of the issues that this one closes.
        """
        settings, branch = self.config.policy.reviewers, self.project.default_branch
        return (await read_surroundings(self._remote, [self.node], settings, branch, self._once_depended_on))[0]

    @_once
    async def requirement(self) -> Requirement:
        """How many approvals the pull request needs, and from whom."""

        async def paths_and_owner_files() -> tuple[list[str], dict[str, str]]:
            return await self.paths(), await self.owner_texts()

        settings = self.config.policy.reviewers
        areas = await read_areas(self.node, settings, paths_and_owner_files, self.members_of)
        return requirement_of(self.node, settings, await self.history(), areas)

    async def has_comment(self, comment_id: int) -> bool:
        """Whether this ordinary comment still exists. GitHub is asked if the snapshot does not list it."""
        is_listed = any(comment.id == comment_id for comment in self.node.comments)
        return is_listed or await self._remote.comment_body(comment_id) is not None

    @_once
    async def named_in_cc_lines(self) -> list[str]:
        """The logins and teams, in lower case, that the author or a collaborator has asked for a review."""
        return await self._named_in_cc_lines(by_outsiders=True)

    async def named_by_collaborators(self) -> list[str]:
        """The logins and teams, in lower case, that a collaborator has asked for a review in a cc line."""
        return await self._named_in_cc_lines(by_outsiders=False)

    async def can_ask_for_reviews(self, who: Account) -> bool:
        """Whether this person's cc lines count. A collaborator's do, and the author's unless the thread is ignored."""
        return (who == self.author and not self.is_ignored) or await self.is_collaborator(who)

    async def _named_in_cc_lines(self, *, by_outsiders: bool) -> list[str]:
        counts = self.can_ask_for_reviews if by_outsiders else self.is_collaborator
        description = self.node.body if may_ask_someone(self.node.body) and await counts(self.author) else ""
        comments = [each.text for each in self.node.remarks if may_ask_someone(each.text) and await counts(each.who)]
        named = await without_blocking([description, *comments], lambda: asked_in_thread(description, comments))
        return list(dict.fromkeys(name.lower() for name in named if name.lower() != self.author.login.lower()))

    async def mentioned_in_description(self) -> set[str]:
        """The names, in lower case, that the description mentions with an @."""
        body = self.node.body if "@" in self.node.body else ""
        return await without_blocking([body], lambda: mentioned_in(body, is_description=True))
