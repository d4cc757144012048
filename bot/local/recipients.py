"""Who should get a mailed patch, by the history and by a checkout's MAINTAINERS, .mailmap and opt-outs."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from bot.errors import BadInput
from bot.history.git.clone import Clone
from bot.history.identity import Contact, Identities
from bot.history.mail.senders import parse_sender
from bot.local.checkout import read_files, read_maintainers
from bot.local.choosing import choose, policy_for
from bot.local.config import LoadSchema
from bot.local.learning import Learned
from bot.owners.gcc import read_roster
from bot.owners.maintainers import maintainer_shares
from bot.ranking import keys
from bot.ranking.experience import Experience
from bot.ranking.proposal import Proposal
from bot.records.preferences import WhyNot
from bot.reviewers.history import History
from bot.reviewers.pick import Choice

_OPT_OUTS, _MAILMAP = ".get_maintainer.ignore", ".mailmap"


class Recipients:
    def __init__(self, learned: Learned, clone: Clone | None, checkout: Path | None, load_schema: LoadSchema) -> None:
        """The checkout defaults to the clone here, since git send-email runs here whatever the source of history."""
        if clone is None and checkout is None:
            with suppress(BadInput):
                clone = Clone(Path())
        self._learned = learned
        self.checkout = checkout or (clone.work_tree if clone else Path())
        self._files = read_files(self.checkout, [_OPT_OUTS, _MAILMAP]) if self.checkout else {}
        mailmap = clone.mailmap if clone and not checkout else self._files.get(_MAILMAP, "")
        self._mailmap = [(line.lower(), line) for line in mailmap.splitlines()]
        # Everyone is asked at once, because recipients cannot be added to a mail later.
        self._policy = policy_for(learned, self.checkout, load_schema).all_at_once()
        self._roster = read_roster(self.checkout)
        self._listed: dict[str, Contact] = {}

    def choose(self, proposal: Proposal, author: Contact, patch_text: str, *, needs_address: bool) -> Choice:
        lines = (line.partition("#")[0].strip() for line in self._files.get(_OPT_OUTS, "").splitlines())
        unwanted = map(parse_sender, filter(None, lines))
        opted_out = {mark for contact in unwanted for mark in _marks(contact) | _marks(self._current(contact))}
        seen = _marks(author) | _marks(self._current(author))

        def why_not(person: str) -> WhyNot | None:
            contact = self._contact(person)
            if (marks := _marks(contact) | _marks(self._as_written(person))) & seen:
                # The history may know one person under two names that the .mailmap joins.
                return WhyNot.SAME_PERSON
            if marks & opted_out:
                return WhyNot.OPTED_OUT
            if self._roster.is_inactive(contact):
                return WhyNot.INACTIVE
            seen.update(marks)
            return WhyNot.NO_ADDRESS if needs_address and not contact.address else None

        owners = self._maintainers(proposal.files, patch_text)
        learned = self._learned
        if owners and not _knows_area(learned.experience, proposal.files, owners):
            # A history from one subsystem's mailing list says nothing about who should get a patch for another.
            empty = History()
            empty.names = learned.history.names
            learned = Learned(empty, stored=learned.stored)
        return choose(learned, replace(proposal, owners=owners), self.checkout, self._policy, why_not)

    def mailbox(self, person: str) -> str:
        """`Name <address>`, or empty for someone who cannot be reached."""
        return _mailbox(self._contact(person))

    def _maintainers(self, files: list[str], text: str) -> dict[str, float]:
        owners: dict[str, float] = {}
        maintainers = read_maintainers(self.checkout) if self.checkout else ""
        for entry, share in maintainer_shares(maintainers, files, text).items():
            written = parse_sender(entry)
            names = [name for contact in (written, self._current(written)) if (name := self._learned.person(contact))]
            if names and written.address:
                person = next(filter(self._learned.experience.last_active, names), names[-1])
                owners[person] = max(share, owners.get(person, 0))
                self._listed[person.lower()] = written
        return owners

    def _as_written(self, person: str) -> Contact:
        mailbox = self._learned.history.addresses.get(person.lower())
        return parse_sender(mailbox) if mailbox else Contact(person)

    def _contact(self, person: str) -> Contact:
        """Where to reach someone. A maintainer gets mail at the address that they listed."""
        return self._current(self._listed.get(person.lower()) or self._as_written(person))

    def _current(self, contact: Contact) -> Contact:
        wanted = f"<{contact.address.lower()}>"
        mailbox = _mailbox(contact, "\n".join(line for lower, line in self._mailmap if wanted in lower))
        return self._roster.current(parse_sender(mailbox) if mailbox else Contact(contact.name))


def _knows_area(experience: Experience, files: list[str], owners: dict[str, float]) -> bool:
    folders = [keys.key(keys.FOLDER, file.rpartition("/")[0]) for file in files]
    *_, totals = experience.index.look_up(np.array(folders, np.uint64), 1)
    return bool(totals.any()) or any(map(experience.last_active, owners))


def _mailbox(contact: Contact, mailmap: str = "") -> str:
    return next(iter(Identities([contact], mailmap).addresses.values()), "")


def _marks(contact: Contact) -> set[str]:
    """The contact's address and full name. Two contacts that share either are taken to be one person."""
    return {contact.address.lower(), contact.name.casefold() if " " in contact.name else ""} - {""}
