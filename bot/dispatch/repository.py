"""What a run can know about a repository. All but its config is loaded on demand."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from bot.config.loading import S, Schema
from bot.config.teams import MOST_TEAMS, teams_in, with_members
from bot.dispatch.caches import Caches
from bot.dispatch.config_files import config_files
from bot.dispatch.needs import Need
from bot.github.credentials import Credentials
from bot.github.hosts import site_of
from bot.github.nodes import Account, Comment, Link, Overview, ThreadNode
from bot.github.remote import MOST_PULLS, Collaborators, Gone, Remote
from bot.history.accounts import is_login
from bot.queue_reader import read_queue
from bot.records.queue import Queue
from bot.review.entries import Project
from bot.writing.storage import Known, Storage

MOST_ASKED_ABOUT = 15  # people in one run, where GitHub gives no full list of collaborators
SHORT_COMMENT = 1000  # characters


class Context(NamedTuple):
    """All that a run on one repository is connected to."""

    remote: Remote
    credentials: Credentials
    storage: Storage
    caches: Caches
    schema: Schema

    async def members_of(self, team: str) -> list[Account] | None:
        return await self.caches.recent((self.credentials.id, "team", team), lambda: self.remote.team_members(team))


class RepositoryFacts:
    def __init__(self, context: Context, overview: Overview, now: datetime) -> None:
        self._context = context
        self._remote = context.remote
        self._looked_up: set[str] = set()
        self.project = overview.project
        self.now = now  # from just before GitHub was asked
        self.default_branch = self.project.default_branch_ref
        self.site = site_of(self._remote.client.base_url)
        self.guide = (self.project.contributing_guidelines or Link()).url or ""
        self.config, self.own_config, self.organisation_config, self.has_lost_organisation = config_files(
            overview, context.schema, self.known.good_config, self.known.organisation_config
        )

    def settings(self, kind: type[S]) -> S:
        """A feature's section of the config, given its `Settings` class."""
        return self.config.settings(kind)

    @property
    def known(self) -> Known:
        """What storage knows about the repository, such as when Usher was installed and which notices are shown."""
        return self._context.storage.known

    async def expand_teams(self) -> list[str]:
        """Replaces each team in the config with its members. Returns the teams that could not be read."""
        if not (teams := teams_in(self.config)):
            return []
        found = {team: await self.members_of(team) for team in teams[:MOST_TEAMS]}
        members = {team: [who.login.lower() for who in people] for team, people in found.items() if people is not None}
        unread = [team for team in teams if team not in members]
        may_ping = self.config.may_ping and not set(unread) & set(self.config.policy.reviewers.never)
        self.config = replace(with_members(self.config, members), may_ping=may_ping)
        return unread

    async def members_of(self, team: str) -> list[Account] | None:
        """The members of a team (org/team), or None if the team does not exist or may not be read."""
        return await self._context.members_of(team)

    async def lacks(self, need: Need) -> str:
        """A message that says what Usher's credentials lack for this need, or "" if they lack nothing."""
        credentials = self._context.credentials
        if need.starts_workflows and not credentials.starts_workflows():
            return "Nothing that the workflow's token does starts another workflow. Give the action an App's token."
        missing = " and ".join(f"`{permission}`" for permission in await credentials.lacks(need.permissions))
        return missing and credentials.lack_message.format(missing)

    async def default_texts(self, paths: list[str]) -> dict[str, str]:
        """The text of each of these files on the default branch, by path. Missing files are left out."""
        head = self.default_branch and self.default_branch.target
        return await self.texts(head.oid, list(dict.fromkeys(paths))) if head else {}

    async def texts(self, commit: str, paths: list[str]) -> dict[str, str]:
        """The text of each of these files at a commit, by path. Missing files are left out."""
        cache = self._context.caches.texts
        found = {path: cache[key] for path in paths if (key := (self.known.id, commit, path)) in cache}
        if missing := [path for path in paths if path not in found]:
            for path, text in (await self._remote.texts(commit, missing)).items():
                found[path] = cache[self.known.id, commit, path] = text
        return {path: text for path, text in found.items() if text is not None}

    async def other_thread(self, number: int) -> ThreadNode | None:
        """Reads another thread of this repository, or returns None if it does not exist.

        It has all the comments of collaborators, and only the short comments of other people.
        """

        async def fetch() -> ThreadNode | None:
            try:
                thread = (await self._remote.snapshot(number)).thread
            except Gone:
                return None
            collaborators = (await self.collaborators()).by_id

            def is_wanted(comment: Comment) -> bool:
                return len(comment.body) <= SHORT_COMMENT or bool(comment.author and comment.author.id in collaborators)

            thread.comments.nodes[:] = [each for each in thread.comments if is_wanted(each)]
            await self._remote.add_earlier_comments(number, thread.comments, is_wanted)
            return thread

        return await self._context.caches.recent((self.known.id, "thread", number), fetch)

    async def collaborators(self) -> Collaborators:
        """GitHub's list of the collaborators, which may be incomplete and a few minutes old."""
        return await self._context.caches.recent((self.known.id, "collaborators"), self._remote.collaborators)

    async def unlisted_collaborator(self, login: str) -> Account | None:
        """Asks GitHub about a login that an incomplete list of collaborators may have left out.

        Returns the account if it is a collaborator's. Returns None if it is not, if the list is complete, or if this
        run has asked about too many logins.
        """
        if (await self.collaborators()).is_complete or not is_login(login := login.lower()):
            return None
        if login not in self._looked_up and len(self._looked_up) >= MOST_ASKED_ABOUT:
            return None
        self._looked_up.add(login)
        key, is_private = (self.known.id, "access", login), self.project.is_private
        return await self._context.caches.recent(key, lambda: self._remote.access_of(login, is_private))

    async def is_collaborator(self, person: Account) -> bool:
        """Whether this person is a collaborator on the repository, with or without write access."""
        if person.id in (await self.collaborators()).by_id:
            return True
        return person.is_person and bool(
            (found := await self.unlisted_collaborator(person.login)) and found.id == person.id
        )

    async def has_write_access(self, person: Account) -> bool:
        """Whether this person has write access. The answer may be minutes old, so commands use `People.can_write`."""
        if (writers := (await self.collaborators()).writers) is not None:
            return person.id in writers
        key = self.known.id, "can write", person.id
        return await self._context.caches.recent(key, lambda: self._remote.can_write(person.login))

    async def queue(self, most: int = MOST_PULLS) -> Queue:
        """The queue of open pull requests, brought up to date by reading at most `most` of them."""
        storage, queues, key = self._context.storage, self._context.caches.queues, self.known.id
        people, history = await self.collaborators(), await storage.history()
        project = Project(self.config, people, history, self.project.is_private, self.project.default_branch)
        async with self._context.caches.lock_on(key):
            queue = await read_queue(self._remote, project, queues.get(key), storage.states_of, most)
            if most == MOST_PULLS or not queue.is_cut:
                queues[key] = queue
            return queue


async def read_repository(context: Context) -> RepositoryFacts:
    now = context.remote.client.clock.now()
    return RepositoryFacts(context, await context.remote.overview(), now)
