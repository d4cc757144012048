"""The results of `usher doctor`'s checks."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "note", "fault"]
    subject: str
    text: str
    fix: str = ""


def ok(subject: str, text: str) -> Finding:
    return Finding("ok", subject, text)


def note(subject: str, text: str, fix: str = "") -> Finding:
    """A finding that is not a fault, since it may be intended."""
    return Finding("note", subject, text, fix)


def fault(subject: str, text: str, fix: str) -> Finding:
    return Finding("fault", subject, text, fix)
