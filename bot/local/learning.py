"""What a command has learned from its source of history. What a file or a clone has taught is cached."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from bot.history.accounts import is_login
from bot.history.change import Change, merge_order
from bot.history.identity import Contact, Identities
from bot.history.people import lookalikes
from bot.local.cache import recall, remember
from bot.local.clone_history import read_clone_cached
from bot.local.sources import HistorySource
from bot.ranking.experience import Experience
from bot.reviewers.history import History
from bot.reviewers.stored_facts import StoredFacts
from bot.reviewers.stored_history import load_history, store_history

_ACTIVE_DAYS = 365


@dataclass
class Learned:
    history: History
    people: Identities | None = None  # only a clone knows everyone's other names
    stored: StoredFacts | None = None  # set if the history is from the database

    @property
    def experience(self) -> Experience:
        return self.history.experience

    def login_of(self, person: str) -> str | None:
        """The person's GitHub login, or None if the history knows them only by name."""
        is_a_first_name = self.people and person in self.people.named_only and person.istitle()
        return person if is_login(person) and not is_a_first_name else None

    def lookalikes_of(self, person: str) -> dict[str, tuple[str, str]]:
        """Maps each other name in the history that may be this person's to the pair (full name, login)."""
        others = [name for name in self.experience.names if (" " in name) != (" " in person)]
        return {name if login == person else login: (name, login) for name, login in lookalikes([person, *others])}

    def may_hide(self, login: str) -> bool:
        """Whether this login is unknown here, while some active people are known only by name."""
        if not is_login(login) or self.experience.last_active(self.known_as(login)):
            return False
        without_a_login = (name for name in self.experience.names if not self.login_of(name))
        return any(self.experience.is_active(name, _ACTIVE_DAYS) for name in without_a_login)

    def known_as(self, login: str) -> str:
        return self.experience.spelling(self.person(Contact(login)) or login)

    def person(self, contact: Contact) -> str | None:
        """What this history calls someone who is known by a name, an address or both."""
        if self.people:
            return self.people.name(contact)
        name, address = contact.name.lower(), contact.address.lower()
        for person, mailbox in self.history.addresses.items():
            if mailbox.lower().endswith(f"<{address}>") or mailbox.lower().startswith(f"{name} <"):
                return person
        return Identities([contact]).name(contact)


class _Cached(NamedTuple):
    source_stamp: object  # differs whenever the source may have changed
    change_count: int
    digest: bytes  # of those changes
    history: bytes  # in its stored form
    people: Identities | None


def learn_from(source: HistorySource, *, for_branch: bool = False) -> Learned:
    """Learns from a source of history, using the cache where it can.

    In a clone it reads the default branch. With `for_branch`, commits that are not pushed are left out.
    """
    if source.repo:
        from bot.local.database import learned_history

        return Learned(learned_history(source.repo), stored=source.stored_facts())
    if source.github:
        from bot.local.github_history import all_merges

        with all_merges(source.github) as merges:
            return Learned(merges.history())
    if clone := source.log:
        tip = clone.default_branch(besides_current=for_branch)
        stamp = tip, clone.shallow_boundary, clone.mailmap, clone.host_account
        return _learn_with_cache(f"git {clone.git_dir}", stamp, lambda: read_clone_cached(clone, tip))
    if source.file and source.file.is_file():
        with source.file.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        return _learn_with_cache(f"file {source.file.resolve()}", digest, lambda: (source.changes(), None))
    # The file may be a pipe, which can be read only once, so it is not hashed for the cache.
    return Learned(_history_of(sorted(source.changes(), key=merge_order)))


def _learn_with_cache(key: str, stamp: object, read: Callable[[], tuple[list[Change], Identities | None]]) -> Learned:
    cached: _Cached | None = recall(key)
    history = load_history(cached.history) if cached else None
    if cached and history and cached.source_stamp == stamp:
        return Learned(history, cached.people)
    changes, people = read()
    changes = sorted(changes, key=merge_order)
    if cached and history and cached.digest == _digest(changes[: cached.change_count]):
        for change in changes[cached.change_count :]:
            history.add(change, from_github=False)
        history.addresses = {name.lower(): mailbox for each in changes for name, mailbox in each.addresses.items()}
    else:
        history = _history_of(changes)
    remember(key, _Cached(stamp, len(changes), _digest(changes), store_history(history), people))
    return Learned(history, people)


def _history_of(changes: list[Change]) -> History:
    return History([(change, False) for change in changes])


def _digest(changes: list[Change]) -> bytes:
    digest = hashlib.sha256()
    for change in changes:
        # Addresses are left out: someone's new one is no reason to learn everything again.
        digest.update(msgspec.msgpack.encode(msgspec.structs.replace(change, addresses={})))
    return digest.digest()
