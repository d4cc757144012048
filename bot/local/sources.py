"""Where commands get history: a file, a clone, the database or GitHub."""

from pathlib import Path

from bot.errors import BadInput
from bot.history.change import Change
from bot.history.git.clone import Clone
from bot.history.jsonl import read_history
from bot.history.machines import without_merge_machines
from bot.history.people import with_people_settled
from bot.local.clone_history import USUAL_LIMIT, read_clone
from bot.local.repository_names import clone_of, name_here, name_in
from bot.reviewers.stored_facts import StoredFacts


class HistorySource:
    """The one source of history that a command was given. If it was given none, the source is the clone here.

    An empty `github` stands for the repository of the clone here.
    """

    def __init__(
        self, file: Path | None = None, git: Path | None = None, repo: str | None = None, github: str | None = None
    ) -> None:
        named = [source for source in (file, git, repo, github) if source is not None]
        if len(named) > 1:
            raise BadInput("give only one source of history: a history file, --git, --repo or --github")
        self.file, self.repo = file, repo
        self.github = None if github is None else name_in(github) if github else name_here()
        self.log = Clone(git) if git else None if named else _clone_here()  # the clone that gives the history
        self.clone = clone_of(self.github) if self.github else self.log  # a clone of the same project
        self.warnings: list[str] = []

    @property
    def name(self) -> str:
        folder = self.log and (self.log.work_tree or self.log.path.resolve())
        return (
            self.repo
            or self.github
            or (self.file.name.partition(".")[0] if self.file else folder.name if folder else "")
        )

    @property
    def work_tree(self) -> Path | None:
        return self.clone.work_tree if self.clone else None

    def changes(self) -> list[Change]:
        """The source's changes. Warnings about what a clone's history lacks are added to `warnings`.

        They come oldest merge first, except that a history file keeps its own order.
        """
        if self.log:
            return read_clone(self.log, self.log.default_branch(), USUAL_LIMIT, self.warnings.append)
        if self.file is not None:
            return without_merge_machines(read_history(self.file))
        if self.github:
            from bot.local.github_history import all_merges

            with all_merges(self.github) as merges:
                return with_people_settled(merges.changes())
        from bot.local.database import load_changes

        return load_changes(str(self.repo))

    def stored_facts(self) -> StoredFacts | None:
        if not self.repo:
            return None
        from bot.local.database import load_facts

        return load_facts(self.repo)


def _clone_here() -> Clone:
    try:
        return Clone(Path())
    except BadInput as error:
        raise BadInput(f"{error}; run this in a clone, or give a history file, --git DIR, --repo or --github") from None
