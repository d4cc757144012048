"""Messages and progress bars on standard error."""

import sys
import unicodedata
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(hours: float) -> str:
    if hours < 1:
        return count_of(max(1, round(hours * 60)), "minute")
    return count_of(round(hours), "hour") if hours < 48 else count_of(round(hours / 24), "day")


def printable(text: str) -> str:
    """Replaces unprintable characters, so that untrusted names and paths cannot send terminal escape codes."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() or unicodedata.category(each) == "Zs" else "\ufffd" for each in text)


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Passes the items through, with a running count: live on a terminal, and a line now and then in a log."""
    if not sys.stderr.isatty():
        for count, item in enumerate(items, 1):
            if count % 10_000 == 0:
                note(f"{description}: {count:,}")
            yield item
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}: {task.completed:,.0f}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as display:
        yield from display.track(items, total, description=description)
