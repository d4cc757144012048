"""What `usher doctor` finds, one line each."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "note", "fault"]
    subject: str
    text: str
    fix: str = ""


def ok(subject: str, text: str) -> Finding:
    return Finding("ok", subject, text)


def remark(subject: str, text: str, fix: str = "") -> Finding:
    """Worth knowing, and perhaps meant."""
    return Finding("note", subject, text, fix)


def fault(subject: str, text: str, fix: str) -> Finding:
    return Finding("fault", subject, text, fix)
