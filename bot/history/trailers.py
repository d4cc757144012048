"""Lines such as `Reviewed-by: Doe, Jan <j@x.example>` in commit messages and mail, and the people that they name."""

import re
from collections import deque
from functools import lru_cache

from bot.history.identity import Contact

REVIEW_TRAILERS = frozenset({"reviewed-by", "acked-by", "approved-by", "reviewed-and-tested-by", "code-review+2"})

_KEY = r"[ \t]{0,4}[A-Za-z][A-Za-z0-9+ -]{1,24}:"
# A trailer's value continues on the next line after a comma, or if that line holds the address that is still missing.
_TRAILER = re.compile(rf"^({_KEY})(.*(?:(?<!>)\n(?!{_KEY})(?:(?<=,\n).+|[^\n<>]*<.+))*)", re.MULTILINE)
_LONGEST_VALUE = 2000
_BRACKETED_ADDRESS = re.compile(r"<([^<>]*)>")
_REMARK = re.compile(r"\([^()]*\)|\[(?!bot\])[^\[\]]*\]|\s#\s.*")
_SEPARATOR = re.compile(r"[,;&]|(?:^|\s)and\s")
_HANDLE = re.compile(r"(?:https://github\.com/|@)?(\w[\w.-]*(?:\[bot\])?)@?!?")
_NAME_SUFFIX = re.compile(r"(?i)jr\.?|sr\.?|i{2,3}|iv|ph\.?d\.?")
_NOBODY = frozenset({"nobody", "none", "no one", "me", "self", "myself", "tbd", "tbr", "trivial", "many", "others"})


def trailers(message: str, last: int | None = None) -> list[tuple[str, str]]:
    """Each unquoted `Key: value` line, or the `last` few. Keys have one spelling: `Reviewed By` is `reviewed-by`."""
    found = map(re.Match.groups, deque(_TRAILER.finditer(message.replace("\r\n", "\n")), last))
    return [(key[:-1].strip().lower().replace(" ", "-"), value.strip()) for key, value in found]


@lru_cache(maxsize=20_000)
def parse_contacts(value: str) -> tuple[Contact, ...]:
    """The people in a trailer's value: names with or without addresses, handles, or links to GitHub profiles."""
    *pieces, rest = _BRACKETED_ADDRESS.split(_REMARK.sub("", " ".join(value[:_LONGEST_VALUE].split())))
    contacts = []
    for names, address in zip(pieces[::2], pieces[1::2], strict=True):
        others, name = _split_off_last_name(names.strip(" ,;&").removeprefix("and "))
        contacts += [*_without_brackets(others), Contact(name, address.strip())]
    if not pieces or _SEPARATOR.match(rest.strip()):
        contacts += _without_brackets(rest)
    return tuple(contact for contact in contacts if any(contact))


def _split_off_last_name(names: str) -> tuple[str, str]:
    """The earlier names and the last. `Doe, Jan` is one person; `Ann Lee, Jan Doe` and `ann, Jan Doe` are two."""
    before, _, last = (part.strip() for part in names.rpartition(","))
    surname_first = "," not in before and not before.islower() and not (" " in before and " " in last)
    if names.startswith('"') or surname_first or _NAME_SUFFIX.fullmatch(last):
        return "", names
    return before, last


def _without_brackets(text: str) -> list[Contact]:
    contacts = []
    for piece in _SEPARATOR.split(text):
        piece = piece.strip(" .")
        name, _, last = piece.rpartition(" ")
        if piece.lower() in _NOBODY:
            continue
        if handle := _HANDLE.fullmatch(piece):
            contacts.append(Contact(handle[1]))
        elif "@" in last[1:-1]:
            contacts.append(Contact(name, last.strip("<>")))
        elif name and _looks_like_name(piece.split()):
            contacts.append(Contact(piece))
    return contacts


def _looks_like_name(words: list[str]) -> bool:
    return len(words) <= 4 and all(word[0].isalpha() and not word[0].islower() for word in (words[0], words[-1]))
