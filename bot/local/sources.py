"""Where commands get history: a file, a clone or the database; and what was learned from it, cached."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from bot.errors import BadInput
from bot.history.change import Change
from bot.history.git.clone import Clone
from bot.history.identity import Contact, Identities
from bot.history.jsonl import read_history
from bot.local.cache import recall, remember
from bot.local.clone_history import USUAL_LIMIT, read_clone, read_clone_cached
from bot.ranking.experience import Experience, merge_order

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


def read_changes(history: Path | None, git: Path | None, repo: str | None) -> list[Change]:
    """The changes of the source that is named, or else of the clone here."""
    if clone := source_clone(history, git, repo):
        return read_clone(clone, clone.default_branch(), USUAL_LIMIT)
    if history is not None:
        return read_history(history)
    from bot.local.database import load_history

    return load_history(str(repo))


def load_experience(history: Path | None, git: Path | None, repo: str | None, *, for_branch: bool = False) -> Learned:
    """Learns from a source. In a clone that is the default branch, less unpushed commits if `for_branch`."""
    stamp: object = None
    if clone := source_clone(history, git, repo):
        tip = clone.default_branch(besides_current=for_branch)
        key, stamp = f"git {clone.git_dir}", (tip, clone.shallow_boundary, clone.mailmap, clone.host_account)
    elif history is not None and history.is_file():
        with history.open("rb") as file:
            key, stamp = f"file {history.resolve()}", hashlib.file_digest(file, "sha256").digest()
    else:
        key = f"other {repo or history}"
    learned: Learned = recall(key) or Learned()
    if stamp is None or stamp != learned.source_stamp:
        changes, people = read_clone_cached(clone, tip) if clone else (read_changes(history, git, repo), None)
        learned = _catch_up(learned, sorted(changes, key=merge_order))
        learned.people, learned.source_stamp = people, stamp
        remember(key, learned)
    learned.stored = stored_facts_of(repo)
    return learned


def stored_facts_of(repo: str | None) -> "StoredFacts | None":
    if not repo:
        return None
    from bot.local.database import load_facts

    return load_facts(repo)


def source_clone(history: Path | None, git: Path | None, repo: str | None) -> Clone | None:
    """The clone that gives the history, or None if a file or the database does."""
    named = [source for source in (history, git, repo) if source is not None]
    if len(named) > 1:
        raise BadInput("give only one source of history: a history file, --git or --repo")
    if named:
        return Clone(git) if git else None
    try:
        return Clone(Path())
    except BadInput as error:
        raise BadInput(f"{error}; run this in a clone, or give a history file, --git DIR or --repo") from None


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
