"""GCC's MAINTAINERS.yml: everyone's names and addresses, and who has left.

The file describes areas in prose, so no paths can be read from it.
"""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from bot.errors import BadInput
from bot.history.identity import Contact, tidy_name

ROSTER_FILE = "MAINTAINERS.yml"


class Member(msgspec.Struct):
    name: str = msgspec.field(name="cn")
    email: list[str] = []
    inactive_email: list[str] = []
    aliases: list[str] = []
    inactive: bool = False


class Roster:
    def __init__(self, members: Iterable[Member] = ()) -> None:
        self._members: dict[str, Member | None] = {}  # by name or address; None for what two members share
        for member in members:
            for key in (member.name, *member.aliases, *member.email, *member.inactive_email):
                if self._members.setdefault(key.casefold(), member) is not member:
                    self._members[key.casefold()] = None

    def current(self, contact: Contact) -> Contact:
        """The member's usual name, and a working address in place of a retired or missing one."""
        if not (member := self._find(contact)):
            return contact
        is_retired = contact.address.lower() in ("", *map(str.lower, member.inactive_email))
        return Contact(member.name, next(iter(member.email), "") if is_retired else contact.address)

    def is_inactive(self, contact: Contact) -> bool:
        member = self._find(contact)
        return bool(member and member.inactive)

    def _find(self, contact: Contact) -> Member | None:
        name = tidy_name(contact.name).casefold()
        # A lone first name could be anyone's.
        return self._members.get(contact.address.casefold()) or (self._members.get(name) if " " in name else None)


def read_roster(checkout: Path | None) -> Roster:
    """The roster in a checkout's MAINTAINERS.yml. Empty if the file is missing or is not in GCC's format."""
    if checkout is None or not (path := checkout / ROSTER_FILE).is_file():
        return Roster()
    from bot.yamlfile import MAX_CHARACTERS, load_yaml

    with path.open(encoding="utf-8-sig", errors="replace") as file:
        content = load_yaml(file.read(MAX_CHARACTERS + 1), str(path))
    users = content.get("users") if isinstance(content, dict) else None
    if not isinstance(users, list) or not any(isinstance(user, dict) and "cn" in user for user in users):
        return Roster()
    try:
        return Roster(msgspec.convert(users, list[Member], strict=False))
    except msgspec.ValidationError as error:
        raise BadInput(f"{path}: {str(error).replace('`$', '`users')}") from None
