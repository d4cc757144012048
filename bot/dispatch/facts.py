"""What a handler can know about a pull request or issue. All but the first snapshot is loaded on demand."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import cached_property, wraps
from typing import Any, TypeVar

from bot.config.loading import CONFIG_PATHS, S, Source, load_config
from bot.config.policy import Ignore, Reviewers
from bot.dispatch.feature import Need
from bot.github.nodes import Account, Check, CheckSuite, Comment, Commit, Link, MergeState, RepositoryNode, ThreadNode
from bot.github.remote import FileChange, Gone, PastPull, Remote, ThreadSnapshot, WorkflowRun
from bot.jobs.histories import History
from bot.jobs.services import Services
from bot.owners.ownership import Ownership, find_owners, owner_files
from bot.store.installations import LastRead
from bot.store.repositories import StoredRepository

T = TypeVar("T")

# A pull request has dragged in another branch when this many of its commits are by this many other people.
FOREIGN_COMMITS, FOREIGN_AUTHORS = 20, 3
_ORGANISATIONS = "the organisation's "
_FEW_FILES = 30
SHORT_COMMENT = 1000  # characters
_LASTING_BRANCH = re.compile(
    r"main|master|trunk|dev|devel|develop|development|next|staging|(?:stable|release)(?:[-/].+)?"
)


def _once(load: Callable[["Facts"], Awaitable[T]]) -> Callable[["Facts"], Awaitable[T]]:
    @wraps(load)
    async def remembered(facts: "Facts") -> T:
        if load not in facts.loaded:
            facts.loaded[load] = await load(facts)
        value: T = facts.loaded[load]
        return value

    return remembered


class Facts:
    def __init__(
        self,
        services: Services,
        repository: StoredRepository,
        remote: Remote,
        now: datetime,
        snapshot: ThreadSnapshot,
        last_read: LastRead,
    ) -> None:
        self.services = services
        self.repository = repository
        self.remote = remote
        self.installation = services.github.installation(repository.installation_id)
        self.project, self.node, organisation = snapshot
        self.now = now  # from just before the snapshot was asked for
        self.number = self.node.number
        self.author = self.node.author or Account()
        self.is_pull = self.node.type == "PullRequest"
        self.default_branch = self.project.default_branch_ref
        self.guide = (self.project.contributing_guidelines or Link()).url or ""
        self.own_config = _config_file(self.project, "")
        self.is_under_organisation = not self.project.name_with_owner.endswith("/.github")
        self.organisation_config = _config_file(organisation if self.is_under_organisation else None, _ORGANISATIONS)
        # GitHub answers alike for a repository that is private and out of reach, and for one that does not exist.
        last, good_texts = last_read.organisation_config, dict(repository.good_config)
        self.has_lost_organisation = self.is_under_organisation and not organisation and last is not None
        if last is not None:
            if self.has_lost_organisation:
                self.organisation_config = Source(_ORGANISATIONS + CONFIG_PATHS[0], last)
            good_texts |= {_ORGANISATIONS + path: last for path in CONFIG_PATHS}
        sources = [source for source in (self.organisation_config, self.own_config) if source]
        self.config = load_config(sources, good_texts, services.features)
        self.loaded: dict[object, Any] = {}

    def settings(self, kind: type[S]) -> S:
        return self.config.settings(kind)

    @cached_property
    def is_ignored(self) -> bool:
        """A bot's, a deleted account's, or one that the config rules out."""
        node = self.node
        return not self.author.is_person or self.settings(Ignore).covers(
            self.author.login, node.title, node.label_names, node.base_ref_name
        )

    async def lacks(self, need: Need) -> str:
        """A sentence that names the missing permissions, or nothing."""
        missing = " and ".join(f"`{permission}`" for permission in await self.installation.lacks(need.permissions))
        return missing and f"The App lacks the permission {missing}, which an owner can grant in its settings."

    @_once
    async def history(self) -> History:
        return await self.services.histories.of(self.repository)

    async def think(self, work: Callable[[], T]) -> T:
        """For all work on the history's experience."""
        return await self.services.histories.think(work, is_quick=self.node.changed_files <= _FEW_FILES)

    @_once
    async def changed_files(self) -> list[FileChange]:
        listed = list(self.node.files or ())
        # GraphQL gave the first hundred, and does not say what a file was called before.
        if self.node.changed_files > len(listed) or any(file.change_type == "RENAMED" for file in listed):
            return await self.remote.files(self.number)
        return [FileChange(file.path) for file in listed]

    @_once
    async def paths(self) -> list[str]:
        """Those that count: old names too, ignored paths not."""
        names = (name for file in await self.changed_files() for name in (file.filename, file.previous_filename))
        paths, ignore = list(dict.fromkeys(filter(None, names))), self.settings(Ignore)
        return await asyncio.to_thread(ignore.counted, paths) if ignore.paths else paths

    @_once
    async def owner_texts(self) -> dict[str, str]:
        wanted = owner_files(await self.paths(), self.settings(Reviewers).codeowners)
        head = self.default_branch and self.default_branch.target
        return await self.texts(head.oid, wanted) if head else {}

    @_once
    async def ownership(self) -> Ownership:
        paths, texts, place = await self.paths(), await self.owner_texts(), self.settings(Reviewers).codeowners
        if not texts:
            return Ownership()
        return await asyncio.to_thread(find_owners, paths, texts, place)

    async def texts(self, commit: str, paths: list[str]) -> dict[str, str]:
        """Those of these files that exist at this commit."""
        cache = self.services.caches.texts
        found = {path: cache[key] for path in paths if (key := (self.repository.id, commit, path)) in cache}
        if missing := [path for path in paths if path not in found]:
            for path, text in (await self.remote.texts(commit, missing)).items():
                found[path] = cache[self.repository.id, commit, path] = text
        return {path: text for path, text in found.items() if text is not None}

    @_once
    async def commits(self) -> list[Commit]:
        """The last hundred."""
        return await self.remote.commits(self.number)

    @_once
    async def has_foreign_commits(self) -> bool:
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
    async def authors_other_pulls(self) -> list[PastPull] | None:
        """None if that is unknown."""
        pulls = await self.remote.pulls_by(self.author.login)
        return None if pulls is None else [pull for pull in pulls if pull.number != self.number]

    async def checks(self) -> list[Check]:
        return await self.remote.checks(self.node.head_ref_oid)

    async def check_suites(self) -> list[CheckSuite]:
        return await self.remote.check_suites(self.node.head_ref_oid)

    async def has_ci(self) -> bool:
        """Whether the default branch has workflows, or checks on its last commit."""
        head = self.default_branch and self.default_branch.target
        return bool(head and (await self.remote.has_workflows(head.oid) or await self.remote.checks(head.oid)))

    async def workflow_runs(self) -> list[WorkflowRun]:
        return await self.remote.workflow_runs(self.node.head_ref_oid)

    @_once
    async def merge_state(self) -> MergeState:
        return await self.remote.merge_state(self.number)

    async def is_stacked(self) -> bool:
        """In one of GitHub's stacks, or based on another open pull request's branch, unless that is a lasting one."""
        base, name = (await self.merge_state()).base_ref, self.node.base_ref_name
        if base and base.open_from_it.total_count and not (base.protection or base.merged_from_it.total_count):
            is_default = self.default_branch and self.default_branch.name == name
            if not is_default and not _LASTING_BRANCH.fullmatch(name):
                return True
        return bool((await self.remote.pull(self.number)).stack)

    async def other_thread(self, number: int) -> ThreadNode | None:
        """With all the comments of collaborators, and the short ones of other people."""

        async def fetch() -> ThreadNode | None:
            try:
                thread = (await self.remote.snapshot(number)).thread
            except Gone:
                return None
            collaborators = {account.id for account in await self.collaborators()}

            def is_wanted(comment: Comment) -> bool:
                return len(comment.body) <= SHORT_COMMENT or bool(comment.author and comment.author.id in collaborators)

            thread.comments.nodes[:] = [each for each in thread.comments if is_wanted(each)]
            await self.remote.add_earlier_comments(thread, is_wanted)
            return thread

        return await self.services.caches.recent((self.repository.id, "thread", number), fetch)

    async def collaborators(self) -> list[Account]:
        return await self.services.caches.recent((self.repository.id, "collaborator list"), self.remote.collaborators)


def _config_file(repository: RepositoryNode | None, whose: str) -> Source | None:
    for path, blob in zip(CONFIG_PATHS, (repository.yml, repository.yaml) if repository else (), strict=False):
        if blob:
            # GitHub gives no text for a binary file, such as one saved as UTF-16. It must not pass for an empty one.
            return Source(whose + path, "\0" if blob.text is None else blob.text)
    return None
