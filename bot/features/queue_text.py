"""The queue as a comment that mentions nobody and refers to nothing."""

from bot.dispatch.markup import code, plain
from bot.records.queue import HEADINGS, Entry, Group

LONGEST_TEXT = 40_000  # characters
LONGEST_TITLE, MOST_PEOPLE = 70, 4


def queue_text(groups: dict[Group, list[Entry]], site: str, repository: str, most: int = 1000) -> str:
    """As many of each group as fit. Dates stand for waits, so that the text changes only when the queue does."""
    # A link through this host leaves no note on the pull request. Other sites have none like it.
    address = f"https://redirect.github.com/{repository}/pull/" if site == "https://github.com" else ""
    rows = {group: [_row(entry, address) for entry in entries[:most]] for group, entries in groups.items()}
    while True:
        parts = []
        for group, entries in groups.items():
            rest = [f"- and {len(entries) - most:,} more"] if len(entries) > most else []
            parts += [f"**{HEADINGS[group]}** ({len(entries):,})", "\n".join(rows[group][:most] + rest)]
        if len(text := "\n\n".join(parts)) <= LONGEST_TEXT:
            return text
        most = most * 9 // 10


def _row(entry: Entry, address: str) -> str:
    number = f"[`#{entry.number}`]({address}{entry.number})" if address else f"`#{entry.number}`"
    title = entry.short_title(LONGEST_TITLE)
    people = [*map(plain, entry.people[:MOST_PEOPLE]), *(["others"] if entry.people[MOST_PEOPLE:] else [])]
    holders = f"with {', '.join(people)} " if people else ""
    reason = f", for {code(entry.waiting_for)}" if entry.turn == "nobody" and entry.waiting_for else ""
    return f"- {number} {code(title)}{' (draft)' * entry.is_draft}, {holders}since {entry.since:%Y-%m-%d}{reason}"
