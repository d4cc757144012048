"""Which names, addresses and handles are one person. `trailers.py` finds them in messages."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from bot.history.change import Change
from bot.history.machines import is_machine

_NOREPLY = re.compile(r"(?:(\d{1,15})\+)?([\w\[\]-]+)@users\.noreply\.github\.com", re.IGNORECASE)
_MAILBOX = re.compile(r"[^\s@<>,;\"]+@[^\s@<>,;\"]+")
_PLACEHOLDER = re.compile(r"^(?:no-?reply|none|nobody|unknown|root|you|devnull)@|@(?:localhost|none)\b|\(none\)")
_UNDELIVERABLE = re.compile(r"noreply|\.local(?:domain)?$|@[^.]*$")
_MAILMAP_LINE = re.compile(r"^(?!#)([^<\n]*)<([^>\n]*)>(?:([^<#\n]*)<([^>\n]*)>)?", re.MULTILINE)
_LONG_LOGIN = 8  # characters; a shorter login would match too many people's names
_SURNAME_FIRST = re.compile(r"([^,]+), (?!(?i:jr|sr|i{2,3}|iv|ph\.?d|inc)\b)([^,]+)")


class Contact(NamedTuple):
    """A person as one commit or mail wrote them. Either part may be empty; a lone word is a handle."""

    name: str
    address: str = ""


class Identities:
    """Resolves contacts to people. Pass every occurrence of a contact, oldest first: frequency settles conflicts.

    `logins` maps contacts to their likely GitHub logins, newest last. It is weaker evidence than a noreply address.
    """

    def __init__(self, occurrences: Iterable[Contact], mailmap: str = "", logins: Mapping[Contact, str] = {}) -> None:
        self.ids: dict[str, int] = {}
        self.addresses: dict[str, str] = {}
        self.named_only: set[str] = set()  # the people whose login the log does not show
        self._mailmap = _read_mailmap(mailmap)
        self._parents: dict[str, str] = {}
        self._account_ids: dict[str, str] = {}
        self._labels: dict[str, str] = {}
        self._likely: dict[str, str] = {}
        self._names: dict[Contact, str | None] = {}
        seen = list(occurrences)
        counts = Counter(seen)
        by_last_occurrence = list(dict.fromkeys(reversed(seen)))[::-1]
        humans = {raw: self._canonical(raw) for raw in by_last_occurrence if not is_machine(*raw)}
        self._shared = self._link(humans, counts)
        self._join_given_logins(humans, logins)
        self._join_spelt_out_logins(humans.values())
        self._attach_handles(humans.values())
        self._label(humans, counts, logins)

    def name(self, contact: Contact) -> str | None:
        """The person's login, or else their name. None for a bot."""
        if contact not in self._names:
            known = self._canonical(contact)
            account = _NOREPLY.fullmatch(known.address)
            key = account[2] if account else self._key(known)
            if _is_handle(known) and key not in self._parents:
                key = self._likely.get(key, key)
            label = self._labels.get(self._root(key)) or (key if account else known.name or known.address)
            self._names[contact] = None if not label or is_machine(*contact) or is_machine(label) else label
        return self._names[contact]

    def names(self, contacts: Iterable[Contact], besides: str | None = None) -> list[str]:
        return [name for name in dict.fromkeys(map(self.name, contacts)) if name and name != besides]

    def annotate(self, change: Change) -> Change:
        """Fill in the account ids and addresses of the people in a change."""
        people = sorted(change.people())
        change.ids = {person: self.ids[person] for person in people if person in self.ids}
        change.addresses = {person: self.addresses[person] for person in people if person in self.addresses}
        return change

    def _canonical(self, contact: Contact) -> Contact:
        address = contact.address.lower()
        mapped = self._mailmap.get((contact.name.lower(), address)) or self._mailmap.get(("", address), contact)
        address = (mapped.address or address).lower()
        usable = _MAILBOX.fullmatch(address) and address.isprintable() and not _PLACEHOLDER.search(address)
        return Contact(tidy_name(mapped.name or contact.name), address if usable else "")

    def _key(self, contact: Contact) -> str:
        name = fold(contact.name)
        if " " in name and not _NOREPLY.fullmatch(contact.address) and name in self._parents:
            return name
        return contact.address if contact.address and contact.address not in self._shared else name

    def _link(self, humans: dict[Contact, Contact], counts: Counter[Contact]) -> set[str]:
        """Join full names to addresses. Returns the addresses that several people share."""
        names_at: dict[str, Counter[str]] = defaultdict(Counter)
        addresses_of: dict[str, Counter[str]] = defaultdict(Counter)
        for raw, contact in humans.items():
            name = fold(contact.name)
            if account := _NOREPLY.fullmatch(raw.address) or _NOREPLY.fullmatch(contact.address):
                if account[1]:
                    self._account_ids[f"#{account[1]}"] = account[1]
                    self._join(contact.address, f"#{account[1]}")
                self._join(contact.address, account[2].lower())
            # A lone word, such as "Alex" or "admin", would chain strangers together.
            if " " in name and contact.address:
                names_at[contact.address][name] += counts[raw]
                addresses_of[name][contact.address] += counts[raw]
        shared = {at for at, names in names_at.items() if len(names) > 2 and max(names.values()) * 2 <= names.total()}
        usual_name = {address: _most_common(names) for address, names in names_at.items()}
        for name, addresses in addresses_of.items():
            usual_address = _most_common(addresses)
            for address, _ in addresses.most_common():
                # Join only if this is the name's usual address or the address's usual name. Neither is true of a
                # trailer in which someone pasted the wrong address after a name.
                if address not in shared and (address == usual_address or name == usual_name[address]):
                    self._join(name, address)
        return shared

    def _join_given_logins(self, humans: dict[Contact, Contact], logins: Mapping[Contact, str]) -> None:
        for raw, login in logins.items():
            if raw in humans and not _NOREPLY.fullmatch(raw.address):
                self._join(self._key(humans[raw]), login.lower())

    def _label(self, humans: dict[Contact, Contact], counts: Counter[Contact], logins: Mapping[Contact, str]) -> None:
        """Choose what to call each group of joined contacts, and record that person's account id and address."""
        groups: dict[str, list[Contact]] = defaultdict(list)
        for raw, contact in humans.items():
            groups[self._root(self._key(contact))].append(raw)
        spellings: dict[str, str] = {}
        recency = {raw: place for place, raw in enumerate(logins)}
        for root, group in groups.items():
            known = [humans[raw] for raw in group]
            given_logins = [logins[raw] for raw in sorted(logins.keys() & group, key=recency.__getitem__)]
            # The last handle wins, so the strongest evidence comes last.
            handles = [*_written_handles(known), *given_logins, *_noreply_logins(group + known)]
            name = humans[max(group, key=lambda raw: (" " in humans[raw].name, counts[raw]))].name
            label = handles[-1] if handles else name or known[-1].address
            self._labels[root] = label = spellings.setdefault(label.lower(), label)
            if not handles:
                self.named_only.add(label)
            if root in self._account_ids:
                self.ids[label] = int(self._account_ids[root])
            for contact in known:
                if self._is_deliverable(contact.address, root):
                    self.addresses[label] = _mailbox(name, contact.address)

    def _is_deliverable(self, address: str, root: str) -> bool:
        return bool(address) and self._root(address) == root and not _UNDELIVERABLE.search(address)

    def _join_spelt_out_logins(self, contacts: Collection[Contact]) -> None:
        """Join Jan Doe to whoever commits as `jandoe` or `jan-doe`."""
        full_names = {fold(each.name).replace(" ", ""): each for each in contacts if " " in each.name}
        for contact in contacts:
            account = _NOREPLY.fullmatch(contact.address)
            login = fold(account[2] if account else contact.name).replace("-", "")
            if contact.address and len(login) >= _LONG_LOGIN and (named := full_names.get(login)):
                self._join(self._key(named), self._key(contact))

    def _attach_handles(self, contacts: Iterable[Contact]) -> None:
        """Join a handle such as `jdoe` to the person who signs as jdoe or mails from jdoe@, if there is just one."""
        owners: dict[str, set[str]] = defaultdict(set)
        handles = []
        for contact in contacts:
            if _is_handle(contact):
                handles.append(fold(contact.name))
            elif contact.address:
                for guess in (fold(contact.name).replace(" ", ""), contact.address.partition("@")[0]):
                    owners[guess].add(self._root(self._key(contact)))
        self._likely = {guess: roots.pop() for guess, roots in owners.items() if len(roots) == 1}
        for handle in handles:
            if handle not in self._parents and handle in self._likely:
                self._join(self._likely[handle], handle)

    def _root(self, key: str) -> str:
        while (parent := self._parents.get(key, key)) != key:
            self._parents[key] = self._parents[parent]
            key = parent
        return key

    def _join(self, one: str, other: str) -> None:
        one, other = self._root(one), self._root(other)
        if other in self._account_ids:
            one, other = other, one
        # Two GitHub accounts are two people, whatever their names.
        if one and other and other not in self._account_ids:
            self._parents[one] = self._parents[other] = one


def tidy_name(name: str) -> str:
    """The name in normal form: `"Doe, Jan"` becomes `Jan Doe`. Control characters are removed, for safe printing."""
    name = "".join(filter(str.isprintable, " ".join(name.split()))).strip("\"' ")
    flipped = _SURNAME_FIRST.fullmatch(name)
    return unicodedata.normalize("NFC", f"{flipped[2]} {flipped[1]}" if flipped else name)


def fold(name: str) -> str:
    """The name for comparison: without case, accents or the full stop after an initial."""
    if not name.isascii():
        name = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    return name.casefold().replace(". ", " ")


def _is_handle(contact: Contact) -> bool:
    return bool(contact.name) and not contact.address and " " not in contact.name


def _written_handles(contacts: list[Contact]) -> list[str]:
    """The handles among the contacts, without capitalised words such as "Alex", which may be first names."""
    return [each.name for each in contacts if _is_handle(each) and not each.name.istitle()]


def _noreply_logins(contacts: list[Contact]) -> list[str]:
    return [account[2] for each in contacts if (account := _NOREPLY.fullmatch(each.address))]


def _most_common(counts: Counter[str]) -> str:
    return max(counts, key=counts.__getitem__)


def _mailbox(name: str, address: str) -> str:
    # Not email.utils.formataddr, which would encode a name that is not ASCII.
    name = re.sub(r'["\\<>]', "", name)
    return f'"{name}" <{address}>' if re.search(r"[,;:@()\[\]]", name) else f"{name} <{address}>".strip()


def _read_mailmap(text: str) -> dict[tuple[str, str], Contact]:
    """Maps the old name (or "" for any) and the old address to their replacements."""
    mailmap: dict[tuple[str, str], Contact] = {}
    for name, address, old_name, old_address in _MAILMAP_LINE.findall(text):
        key = (old_name.strip().lower(), (old_address or address).lower())
        earlier = mailmap.get(key, Contact(""))
        mailmap[key] = Contact(name.strip() or earlier.name, address if old_address else earlier.address)
    return mailmap
