"""Reading a repository with the user's own token. A checkout can stand in for its default branch."""

from datetime import timedelta
from pathlib import Path

from bot.config.loading import CONFIG_PATHS
from bot.dispatch.caches import FRESH_FOR
from bot.github.client import Client
from bot.github.nodes import Blob, Overview, RepositoryNode
from bot.github.remote import Collaborators, Remote, ThreadSnapshot, assignable_in
from bot.local.cache import recall, remember
from bot.local.checkout import read_files


class PreviewRemote(Remote):
    def __init__(self, client: Client, full_name: str, checkout: Path | None) -> None:
        super().__init__(client, full_name)
        self._checkout = checkout
        self._overview = Overview(RepositoryNode())

    async def read_pull(self, number: int) -> ThreadSnapshot:
        """Reads the pull request, along with the repository-wide lists that stand in for Usher's own records."""
        snapshot = await self.snapshot(number, asToken=True, withActivity=True)
        self._overview = snapshot.overview
        if self._checkout:
            files, project = read_files(self._checkout, CONFIG_PATHS), snapshot.overview.project
            project.yml, project.yaml = (Blob(files[path]) if path in files else None for path in CONFIG_PATHS)
        return snapshot

    async def collaborators(self) -> Collaborators:
        """Returns the collaborators, or the assignable users if the token may not list collaborators.

        The latter list counts as complete, since such a token may not ask about a single person's access either.
        """
        key, now = self._key("collaborators"), self.client.clock.now()
        read_at, listed = recall(key) or (now, None)
        if listed is None or not read_at <= now < read_at + timedelta(seconds=FRESH_FOR):
            listed = await super().collaborators()
            remember(key, (now, listed))
        return listed if listed.by_id else Collaborators(assignable_in(self._overview).by_id, is_complete=True)

    async def texts(self, revision: str, paths: list[str]) -> dict[str, str | None]:
        branch = self._overview.project.default_branch_ref
        if self._checkout and branch and branch.target and revision == branch.target.oid:
            return dict.fromkeys(paths) | read_files(self._checkout, paths)
        known: dict[str, str | None] = recall(key := self._key(f"files at {revision}")) or {}
        if missing := [path for path in paths if path not in known]:
            known |= await super().texts(revision, missing)
            remember(key, known)
        return {path: known[path] for path in paths}

    def _key(self, subject: str) -> str:
        viewer = self._overview.viewer
        return f"{subject} {self.client.base_url} {self.full_name.lower()} {viewer and viewer.id}"
