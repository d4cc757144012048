"""Where commands get history: a file, a clone, the database or GitHub; and what was learned from it, cached."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from bot.errors import BadInput
from bot.history.accounts import is_login
from bot.history.change import Change, merge_order
from bot.history.git.clone import Clone
from bot.history.identity import Contact, Identities
from bot.history.jsonl import read_history
from bot.history.machines import without_merge_machines
from bot.history.people import lookalikes, with_people_settled
from bot.local.cache import recall, remember
from bot.local.clone_history import USUAL_LIMIT, read_clone, read_clone_cached
from bot.local.repository_names import clone_of, name_here, name_in
from bot.ranking.experience import Experience

if TYPE_CHECKING:  # importing SQLAlchemy takes longer than the rest of a command
    from bot.store.choosing import StoredFacts


@dataclass
class Learned:
    experience: Experience = field(default_factory=Experience)
    addresses: dict[str, str] = field(default_factory=dict)  # person in lower case to "Name <address>"
    people: Identities | None = None  # only a clone knows everyone's other names
    source_stamp: object = None
    count: int = 0
    digest: bytes = b""
    names: dict[int, str] = field(default_factory=dict)  # by account id
    stored: "StoredFacts | None" = None  # if it is from the database

    def login_of(self, person: str) -> str | None:
        """None for someone who is known only by name."""
        return (
            person
            if is_login(person) and not (self.people and person in self.people.named_only and person.istitle())
            else None
        )

    def lookalikes_of(self, person: str) -> dict[str, tuple[str, str]]:
        """The other names in the history that may be this person's, each with the full name and the login."""
        others = [name for name in self.experience.names if (" " in name) != (" " in person)]
        return {name if login == person else login: (name, login) for name, login in lookalikes([person, *others])}

    def may_hide(self, login: str) -> bool:
        """Whether this login is unknown here, while some active people are known only by name."""
        if not is_login(login) or self.experience.last_active(self.known_as(login)):
            return False
        return any(not self.login_of(name) and self.experience.is_active(name, 365) for name in self.experience.names)

    def known_as(self, login: str) -> str:
        return self.experience.spelling(self.person(Contact(login)) or login)

    def person(self, contact: Contact) -> str | None:
        """What this history calls someone who is known by a name, an address or both."""
        if self.people:
            return self.people.name(contact)
        name, address = contact.name.lower(), contact.address.lower()
        for person, mailbox in self.addresses.items():
            if mailbox.lower().endswith(f"<{address}>") or mailbox.lower().startswith(f"{name} <"):
                return person
        return Identities([contact]).name(contact)


class HistorySource:
    """With none named, it is the clone here. An empty `github` stands for that clone's repository."""

    def __init__(
        self, file: Path | None = None, git: Path | None = None, repo: str | None = None, github: str | None = None
    ) -> None:
        named = [source for source in (file, git, repo, github) if source is not None]
        if len(named) > 1:
            raise BadInput("give only one source of history: a history file, --git, --repo or --github")
        self.file, self.repo = file, repo
        self.github = None if github is None else name_in(github) if github else name_here()
        self.log = Clone(git) if git else None if named else _clone_here()  # the clone that gives the history
        self.clone = clone_of(self.github) if self.github else self.log  # of the same project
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
        """The oldest merge first. What is missing from them is added to `warnings`."""
        if self.log:
            return read_clone(self.log, self.log.default_branch(), USUAL_LIMIT, self.warnings.append)
        if self.file is not None:
            return without_merge_machines(read_history(self.file))
        if self.github:
            from bot.local.github_history import merged_pulls

            return with_people_settled(merged_pulls(self.github))
        from bot.local.database import load_history

        return load_history(str(self.repo))

    def stored_facts(self) -> "StoredFacts | None":
        if not self.repo:
            return None
        from bot.local.database import load_facts

        return load_facts(self.repo)


def load_experience(source: HistorySource, *, for_branch: bool = False) -> Learned:
    """Learns from a source. In a clone that is the default branch, less unpushed commits if `for_branch`."""
    stamp: object = None
    if clone := source.log:
        tip = clone.default_branch(besides_current=for_branch)
        key, stamp = f"git {clone.git_dir}", (tip, clone.shallow_boundary, clone.mailmap, clone.host_account)
    elif source.file is not None and source.file.is_file():
        with source.file.open("rb") as file:
            key, stamp = f"file {source.file.resolve()}", hashlib.file_digest(file, "sha256").digest()
    else:
        key = f"other {source.repo or source.file} {source.github}"
    learned: Learned = recall(key) or Learned()
    if stamp is None or stamp != learned.source_stamp:
        changes, people = read_clone_cached(clone, tip) if clone else (source.changes(), None)
        learned = _catch_up(learned, sorted(changes, key=merge_order))
        learned.people, learned.source_stamp = people, stamp
        remember(key, learned)
    learned.stored = source.stored_facts()
    return learned


def _clone_here() -> Clone:
    try:
        return Clone(Path())
    except BadInput as error:
        raise BadInput(f"{error}; run this in a clone, or give a history file, --git DIR, --repo or --github") from None


def _catch_up(learned: Learned, changes: list[Change]) -> Learned:
    """Learns on from where the cache stopped, provided that everything it learned is still so."""
    if _digest(changes[: learned.count]) != learned.digest:
        learned = Learned(Experience(changes), count=len(changes))
    for change in changes[learned.count :]:
        learned.experience.add(change)
    learned.addresses = {person.lower(): mailbox for each in changes for person, mailbox in each.addresses.items()}
    learned.names = {account: name for each in changes for name, account in each.ids.items()}
    learned.count, learned.digest = len(changes), _digest(changes)
    return learned


def _digest(changes: list[Change]) -> bytes:
    digest = hashlib.sha256()
    for change in changes:
        # Addresses are left out: someone's new one is no reason to learn everything again.
        digest.update(msgspec.msgpack.encode(msgspec.structs.replace(change, addresses={})))
    return digest.digest()
