"""What a handler can know about a pull request or issue. All but the first snapshot is loaded on demand."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime
from functools import cached_property, wraps
from typing import Any, NamedTuple, TypeVar

from bot.config.loading import CONFIG_PATHS, ORGANISATIONS, S, Schema, Source, load_config, organisation_source
from bot.config.policy import Paths
from bot.config.teams import MOST_TEAMS, teams_in, with_members
from bot.dispatch.caches import Caches
from bot.dispatch.needs import Need
from bot.dispatch.storage import Storage
from bot.github.credentials import Credentials
from bot.github.nodes import Account, Check, CheckSuite, Comment, Commit, Link, MergeState, RepositoryNode, ThreadNode
from bot.github.remote import Collaborators, FileChange, Gone, PastPull, Remote, ThreadSnapshot, WorkflowRun
from bot.history.accounts import is_login
from bot.owners.ownership import Ownership, find_owners, owner_files
from bot.reviewers.history import History
from bot.text.background import without_blocking
from bot.text.holds import is_work_in_progress
from bot.text.mentions import asked_in_thread, may_ask_someone, mentioned_in

T = TypeVar("T")

# A pull request has dragged in another branch when this many of its commits are by this many other people.
FOREIGN_COMMITS, FOREIGN_AUTHORS = 20, 3
MOST_ASKED_ABOUT = 15  # people in one run, where GitHub gives no full list of collaborators
SHORT_COMMENT = 1000  # characters
_LASTING_BRANCH = re.compile(
    r"main|master|trunk|dev|devel|develop|development|next|staging|(?:stable|release)(?:[-/].+)?"
)


class Context(NamedTuple):
    """All that a run on one repository is connected to."""

    remote: Remote
    credentials: Credentials
    storage: Storage
    caches: Caches
    schema: Schema


def _once(load: Callable[["Facts"], Awaitable[T]]) -> Callable[["Facts"], Awaitable[T]]:
    @wraps(load)
    async def remembered(facts: "Facts") -> T:
        if load not in facts._loaded:
            facts._loaded[load] = await load(facts)
        value: T = facts._loaded[load]
        return value

    return remembered


class Facts:
    def __init__(self, context: Context, snapshot: ThreadSnapshot, now: datetime) -> None:
        self._context, self._remote, self.known = context, context.remote, context.storage.known
        self._looked_up: set[str] = set()
        self._loaded: dict[object, Any] = {}
        self.project, self.node, organisation = snapshot
        self.now = now  # from just before the snapshot was asked for
        self.number = self.node.number
        self.author = self.node.author or Account()
        self.is_pull = self.node.type == "PullRequest"
        self.default_branch = self.project.default_branch_ref
        self.guide = (self.project.contributing_guidelines or Link()).url or ""
        self.own_config = _config_file(self.project, "")
        self.organisation_config, self.has_lost_organisation = None, False
        last, good_texts = self.known.organisation_config, dict(self.known.good_config)
        if not self.project.name_with_owner.endswith("/.github"):
            self.organisation_config = _config_file(organisation, ORGANISATIONS)
            if last is not None:
                good_texts |= {ORGANISATIONS + path: last for path in CONFIG_PATHS}
                if not organisation:  # GitHub answers alike for one that is out of reach and one that does not exist
                    self.organisation_config, self.has_lost_organisation = organisation_source(last), True
        sources = [source for source in (self.organisation_config, self.own_config) if source]
        self.config = load_config(sources, good_texts, context.schema)

    def settings(self, kind: type[S]) -> S:
        return self.config.settings(kind)

    async def expand_teams(self) -> list[str]:
        """Puts each team's members in its place in the config. Returns the teams that could not be read."""
        if not (teams := teams_in(self.config)):
            return []
        found = {team: await self.members_of(team) for team in teams[:MOST_TEAMS]}
        members = {team: [who.login.lower() for who in people] for team, people in found.items() if people is not None}
        unread = [team for team in teams if team not in members]
        may_ping = self.config.may_ping and not set(unread) & set(self.config.policy.reviewers.never)
        self.config = replace(with_members(self.config, members), may_ping=may_ping)
        return unread

    async def members_of(self, team: str) -> list[Account] | None:
        key = (self._context.credentials.id, "team", team)
        return await self._context.caches.recent(key, lambda: self._remote.team_members(team))

    @property
    def is_ruled_out(self) -> bool:
        """Whether the config's `ignore` covers it."""
        node = self.node
        return self.config.policy.ignore.covers(self.author.login, node.title, node.label_names, node.base_ref_name)

    @property
    def is_ignored(self) -> bool:
        """Whether it is ruled out, a deleted account's, or that of a machine which is not in `reviewers.bots`."""
        bots = (login.removesuffix("[bot]") for login in self.config.policy.reviewers.bots)
        return self.is_ruled_out or not (
            self.author.is_person or self.author.login.lower().removesuffix("[bot]") in bots
        )

    @cached_property
    def is_draft(self) -> bool:
        """Whether it is a draft, or a pull request whose title says that it is work in progress."""
        return self.node.is_draft or (self.is_pull and is_work_in_progress(self.node.title))

    async def lacks(self, need: Need) -> str:
        """A sentence that names the missing permissions, or nothing."""
        missing = " and ".join(
            f"`{permission}`" for permission in await self._context.credentials.lacks(need.permissions)
        )
        return missing and self._context.credentials.lack_message.format(missing)

    @_once
    async def history(self) -> History:
        return await self._context.storage.history()

    @_once
    async def changed_files(self) -> list[FileChange]:
        listed = list(self.node.files or ())
        # GraphQL gave the first hundred, and does not say what a file was called before.
        if self.node.changed_files > len(listed) or any(file.change_type == "RENAMED" for file in listed):
            return await self._remote.files(self.number)
        return [FileChange(file.path) for file in listed]

    @_once
    async def matched_paths(self) -> Paths:
        """What the config says of the changed paths, a renamed file's old one included."""
        names = (name for file in await self.changed_files() for name in (file.filename, file.previous_filename))
        paths, policy = list(dict.fromkeys(filter(None, names))), self.config.policy
        return await asyncio.to_thread(policy.paths, paths) if policy.has_patterns else policy.paths(paths)

    async def paths(self) -> list[str]:
        """The changed paths that are not ignored."""
        return (await self.matched_paths()).counted

    @_once
    async def owner_texts(self) -> dict[str, str]:
        wanted = owner_files(await self.paths(), self.config.policy.reviewers.codeowners)
        head = self.default_branch and self.default_branch.target
        return await self.texts(head.oid, wanted) if head else {}

    @_once
    async def ownership(self) -> Ownership:
        paths, texts, place = await self.paths(), await self.owner_texts(), self.config.policy.reviewers.codeowners
        if not texts:
            return Ownership()
        return await asyncio.to_thread(find_owners, paths, texts, place)

    async def texts(self, commit: str, paths: list[str]) -> dict[str, str]:
        """Those of these files that exist at this commit."""
        cache = self._context.caches.texts
        found = {path: cache[key] for path in paths if (key := (self.known.id, commit, path)) in cache}
        if missing := [path for path in paths if path not in found]:
            for path, text in (await self._remote.texts(commit, missing)).items():
                found[path] = cache[self.known.id, commit, path] = text
        return {path: text for path, text in found.items() if text is not None}

    @_once
    async def commits(self) -> list[Commit]:
        """The last hundred commits."""
        return await self._remote.commits(self.number)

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
        """The author's other pull requests here, or None if GitHub does not tell."""
        pulls = await self._remote.pulls_by(self.author.login)
        return None if pulls is None else [pull for pull in pulls if pull.number != self.number]

    async def checks(self) -> list[Check]:
        return await self._remote.checks(self.node.head_ref_oid)

    async def check_suites(self) -> list[CheckSuite]:
        return await self._remote.check_suites(self.node.head_ref_oid)

    async def has_ci(self) -> bool:
        """Whether the default branch has workflows, or checks on its last commit."""
        head = self.default_branch and self.default_branch.target
        return bool(head and (await self._remote.workflows(head.oid) or await self._remote.checks(head.oid)))

    async def workflow_runs(self) -> list[WorkflowRun]:
        return await self._remote.workflow_runs(self.node.head_ref_oid)

    @_once
    async def merge_state(self) -> MergeState:
        return await self._remote.merge_state(self.number)

    async def is_stacked(self) -> bool:
        """Whether it is in one of GitHub's stacks, or based on another open pull request's short-lived branch."""
        base, name = (await self.merge_state()).base_ref, self.node.base_ref_name
        if base and base.open_from_it.total_count and not (base.protection or base.merged_from_it.total_count):
            is_default = self.default_branch and self.default_branch.name == name
            if not is_default and not _LASTING_BRANCH.fullmatch(name):
                return True
        return bool((await self._remote.pull(self.number)).stack)

    async def other_thread(self, number: int) -> ThreadNode | None:
        """Another thread here, with all the comments of collaborators and the short ones of other people."""

        async def fetch() -> ThreadNode | None:
            try:
                thread = (await self._remote.snapshot(number)).thread
            except Gone:
                return None
            collaborators = (await self.collaborators()).by_id

            def is_wanted(comment: Comment) -> bool:
                return len(comment.body) <= SHORT_COMMENT or bool(comment.author and comment.author.id in collaborators)

            thread.comments.nodes[:] = [each for each in thread.comments if is_wanted(each)]
            await self._remote.add_earlier_comments(thread, is_wanted)
            return thread

        return await self._context.caches.recent((self.known.id, "thread", number), fetch)

    async def collaborators(self) -> Collaborators:
        return await self._context.caches.recent((self.known.id, "collaborators"), self._remote.collaborators)

    async def unlisted_collaborator(self, login: str) -> Account | None:
        """Someone whom an incomplete list of collaborators has left out."""
        if (await self.collaborators()).is_complete or not is_login(login := login.lower()):
            return None
        if login not in self._looked_up and len(self._looked_up) >= MOST_ASKED_ABOUT:
            return None
        self._looked_up.add(login)
        key, is_private = (self.known.id, "access", login), self.project.is_private
        return await self._context.caches.recent(key, lambda: self._remote.access_of(login, is_private))

    async def is_collaborator(self, person: Account) -> bool:
        if person.id in (await self.collaborators()).by_id:
            return True
        return person.is_person and bool(
            (found := await self.unlisted_collaborator(person.login)) and found.id == person.id
        )

    async def has_comment(self, comment_id: int) -> bool:
        is_listed = any(comment.id == comment_id for comment in self.node.comments)
        return is_listed or await self._remote.comment_body(comment_id) is not None

    async def named_in_cc_lines(self, *, by_outsiders: bool = True) -> list[str]:
        """The logins and teams, in lower case, that the author or a collaborator has asked for a review."""

        async def counts(who: Account, text: str) -> bool:
            is_own = by_outsiders and who == self.author and not self.is_ignored
            return may_ask_someone(text) and (is_own or await self.is_collaborator(who))

        description = self.node.body if await counts(self.author, self.node.body) else ""
        comments = [each.text for each in self.node.remarks if await counts(each.who, each.text)]
        named = await without_blocking([description, *comments], lambda: asked_in_thread(description, comments))
        return list(dict.fromkeys(name.lower() for name in named if name.lower() != self.author.login.lower()))

    async def mentioned_in_description(self) -> set[str]:
        body = self.node.body if "@" in self.node.body else ""
        return await without_blocking([body], lambda: mentioned_in(body, is_description=True))


def _config_file(repository: RepositoryNode | None, whose: str) -> Source | None:
    for path, blob in zip(CONFIG_PATHS, (repository.yml, repository.yaml) if repository else (), strict=False):
        if blob:
            # GitHub gives no text for a binary file, such as one saved as UTF-16. It must not pass for an empty one.
            return Source(whose + path, "\0" if blob.text is None else blob.text)
    return None
