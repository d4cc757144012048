"""Who sent a mail, even where the list has put its own address in the From line."""

import re
from functools import lru_cache

from bot.history.identity import Contact
from bot.history.mail.message import Mail
from bot.history.trailers import parse_contacts, trailers

_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^~-]+@[\w-]+(?:\.[\w-]+)+")
_PIPERMAIL = re.compile(r"(?<![^<])([\w.+-]+) at ([\w-]+(?:\.[\w-]+)+)")
_NAME_AS_COMMENT = re.compile(r"<?([^\s<>]+@[^\s<>]+)>? +\((.+)\)")
_REWRITTEN = re.compile(r"'?(.+?)'? via(?: .*)?")
_LONGEST_SENDER = 400


@lru_cache(maxsize=4096)
def parse_sender(text: str) -> Contact:
    """The one person in a From line."""
    text = _PIPERMAIL.sub(r"\1@\2", text[:_LONGEST_SENDER])
    if old_style := _NAME_AS_COMMENT.fullmatch(text):
        text = f"{old_style[2]} <{old_style[1]}>"
    return (addresses_in(text) or [Contact(text)])[-1]


def addresses_in(header: str) -> list[Contact]:
    """The contacts in a header. An address that an archive has masked, such as gi...@apache.org, is left empty."""
    return [
        Contact(name.strip('" '), address if _ADDRESS.fullmatch(address) and "...@" not in address else "")
        for name, address in parse_contacts(header.replace("\\", ""))
    ]


def sender_of(mail: Mail) -> Contact:
    shown = parse_sender(mail.header("from"))
    if not (rewritten := _REWRITTEN.fullmatch(shown.name)):
        return shown
    name = rewritten[1]
    original = [parse_sender(mail.header(header)) for header in ("x-original-from", "x-original-sender")]
    reply_to = addresses_in(mail.header("reply-to"))
    signed = [parse_sender(value) for key, value in trailers(mail.text or "") if key == "from" or key.endswith("-by")]
    mentioned = [*reply_to, *addresses_in(mail.header("cc")), *signed]
    same_name = [other for other in mentioned if other.name.casefold() == name.casefold()]
    # A Reply-To address that is also a recipient is the list's address, not the sender's.
    recipients = {other.address for other in addresses_in(mail.header("to"))}
    unnamed = [other for other in reply_to if not other.name and other.address not in recipients]
    addresses = (other.address for other in (*original, *same_name, *unnamed))
    return Contact(name, next((each for each in addresses if each and each.lower() != shown.address.lower()), ""))
