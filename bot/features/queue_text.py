"""The queue as Markdown that mentions nobody and refers to nothing: for a comment, or for a chat."""

from bot.dispatch.markup import code
from bot.records.queue import HEADINGS, Entry, Groups

LONGEST_TEXT = 40_000  # characters
LONGEST_TITLE, MOST_PEOPLE = 70, 4


def queue_text(groups: Groups, site: str, repository: str = "", most: int = 1000, longest: int = LONGEST_TEXT) -> str:
    """Lists as many entries of each group as fit in `longest` characters.

    It shows dates and not lengths of waits, so that the text changes only when the queue does. `repository` is used for
    entries that name no repository.
    """
    rows = {group: [_row(entry, site, repository) for entry in entries[:most]] for group, entries in groups.items()}
    while True:
        parts = []
        for group, entries in groups.items():
            rest = [f"- and {len(entries) - most:,} more"] if len(entries) > most else []
            parts += [f"**{HEADINGS[group]}** ({len(entries):,})", "\n".join(rows[group][:most] + rest)]
        if len(text := "\n\n".join(parts)) <= longest:
            return text
        most = most * 9 // 10


def _row(entry: Entry, site: str, repository: str) -> str:
    number = code(f"{entry.repository}#{entry.number}")
    # A link through redirect.github.com leaves no cross-reference on the pull request. Other sites have no such host,
    # so they get no link.
    if site == "https://github.com":
        number = f"[{number}](https://redirect.github.com/{entry.repository or repository}/pull/{entry.number})"
    title = code(entry.short_title(LONGEST_TITLE)) + " (draft)" * entry.is_draft
    # Some chats notify a person whose name appears as plain text, but none does for a name in a code span.
    people = [*map(code, entry.people[:MOST_PEOPLE]), *(["others"] if entry.people[MOST_PEOPLE:] else [])]
    holders = f"with {', '.join(people)} " if people else ""
    reason = f", for {code(entry.waiting_for)}" if entry.waiting_for else ""
    return f"- {number} {title}, {holders}since {entry.since:%Y-%m-%d}{reason}"
