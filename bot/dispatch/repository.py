"""What a run can know about a repository. All but its config is loaded on demand."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from bot.config.loading import S, Schema
from bot.config.policy import Board
from bot.config.teams import MOST_TEAMS, teams_in, with_members
from bot.dispatch.caches import Caches
from bot.dispatch.config_files import config_files
from bot.dispatch.needs import Need
from bot.dispatch.storage import Storage
from bot.github.credentials import Credentials
from bot.github.hosts import site_of
from bot.github.nodes import Account, Comment, Link, RepositoryNode, ThreadNode
from bot.github.remote import Collaborators, Gone, Remote
from bot.history.accounts import is_login

MOST_ASKED_ABOUT = 15  # people in one run, where GitHub gives no full list of collaborators
SHORT_COMMENT = 1000  # characters


class Context(NamedTuple):
    """All that a run on one repository is connected to."""

    remote: Remote
    credentials: Credentials
    storage: Storage
    caches: Caches
    schema: Schema


class RepositoryFacts:
    def __init__(
        self, context: Context, project: RepositoryNode, organisation: RepositoryNode | None, now: datetime
    ) -> None:
        self.context, self._remote, self.known = context, context.remote, context.storage.known
        self._looked_up: set[str] = set()
        self.project = project
        self.now = now  # from just before GitHub was asked
        self.default_branch = project.default_branch_ref
        self.site = site_of(self._remote.client.base_url)
        self.guide = (project.contributing_guidelines or Link()).url or ""
        self.config, self.own_config, self.organisation_config, self.has_lost_organisation = config_files(
            project, organisation, context.schema, self.known.good_config, self.known.organisation_config
        )

    def settings(self, kind: type[S]) -> S:
        return self.config.settings(kind)

    @property
    def board_issue(self) -> int:
        """0 if there is no board."""
        return 0 if "board" in self.config.switched_off else self.settings(Board).issue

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
        key = (self.context.credentials.id, "team", team)
        return await self.context.caches.recent(key, lambda: self._remote.team_members(team))

    async def lacks(self, need: Need) -> str:
        """A sentence that names the missing permissions, or nothing."""
        missing = " and ".join(
            f"`{permission}`" for permission in await self.context.credentials.lacks(need.permissions)
        )
        return missing and self.context.credentials.lack_message.format(missing)

    async def default_texts(self, paths: list[str]) -> dict[str, str]:
        """Those of these files that the default branch has."""
        head = self.default_branch and self.default_branch.target
        return await self.texts(head.oid, list(dict.fromkeys(paths))) if head else {}

    async def texts(self, commit: str, paths: list[str]) -> dict[str, str]:
        """Those of these files that exist at this commit."""
        cache = self.context.caches.texts
        found = {path: cache[key] for path in paths if (key := (self.known.id, commit, path)) in cache}
        if missing := [path for path in paths if path not in found]:
            for path, text in (await self._remote.texts(commit, missing)).items():
                found[path] = cache[self.known.id, commit, path] = text
        return {path: text for path, text in found.items() if text is not None}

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

        return await self.context.caches.recent((self.known.id, "thread", number), fetch)

    async def collaborators(self) -> Collaborators:
        return await self.context.caches.recent((self.known.id, "collaborators"), self._remote.collaborators)

    async def unlisted_collaborator(self, login: str) -> Account | None:
        """Someone whom an incomplete list of collaborators has left out."""
        if (await self.collaborators()).is_complete or not is_login(login := login.lower()):
            return None
        if login not in self._looked_up and len(self._looked_up) >= MOST_ASKED_ABOUT:
            return None
        self._looked_up.add(login)
        key, is_private = (self.known.id, "access", login), self.project.is_private
        return await self.context.caches.recent(key, lambda: self._remote.access_of(login, is_private))

    async def is_collaborator(self, person: Account) -> bool:
        if person.id in (await self.collaborators()).by_id:
            return True
        return person.is_person and bool(
            (found := await self.unlisted_collaborator(person.login)) and found.id == person.id
        )


async def read_repository(context: Context) -> RepositoryFacts:
    now = context.remote.client.clock.now()
    project, organisation, _ = await context.remote.settings()
    return RepositoryFacts(context, project, organisation, now)
