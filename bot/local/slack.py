"""The queue as a message for one of Slack's incoming webhooks. It mentions nobody."""

from datetime import datetime

from bot.records.queue import HEADINGS, Entry, Groups
from bot.terminal import duration, printable

# Slack takes 3,000 characters in a section, and has been seen to refuse a message of over 13,000 in all.
LONGEST_SECTION = 2200
LONGEST_TITLE, LONGEST_REASON, MOST_PEOPLE = 70, 80, 4
_ROOM_FOR_THE_REST = 30


def slack_message(groups: Groups, site: str, now: datetime, remarks: list[str]) -> dict[str, object]:
    """One section for each group, with as many of its longest waits as fit, and then the remarks."""
    sections = [_section(f"*{HEADINGS[group]}* ({len(own):,})", own, site, now) for group, own in groups.items()]
    sections += [_inert(" ".join(remarks)[: LONGEST_SECTION // 5])] if remarks else []
    counts = "; ".join(f"{HEADINGS[group]}: {len(own):,}" for group, own in groups.items())
    # With `verbatim`, Slack makes no mention or link of plain words.
    blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}} for text in sections]
    return {"text": counts or sections[-1], "blocks": blocks, "unfurl_links": False}


def _section(heading: str, entries: list[Entry], site: str, now: datetime) -> str:
    text = heading
    for count, entry in enumerate(entries):
        longer = f"{text}\n{_row(entry, site, now)}"
        if len(longer) > LONGEST_SECTION - _ROOM_FOR_THE_REST:
            return f"{text}\nand {len(entries) - count:,} more"
        text = longer
    return text


def _row(entry: Entry, site: str, now: datetime) -> str:
    name = f"{entry.repository.partition('/')[2]}#{entry.number} {entry.short_title(LONGEST_TITLE)}"
    name += " (draft)" * entry.is_draft
    details = [
        duration((now - entry.since).total_seconds() / 3600),
        ", ".join(entry.people[:MOST_PEOPLE]),
        entry.waiting_for and f"waits for {entry.waiting_for[:LONGEST_REASON]}",
    ]
    address = f"{site}/{entry.repository}/pull/{entry.number}"
    return f"• <{address}|{_inert(name)}> · {_inert(' · '.join(filter(None, details)))}"


def _inert(text: str) -> str:
    """Escapes text so that it makes no link or mention.

    Every `@` is broken up, because other chats take Slack's format too, and some of them notify for any `@here`.
    """
    escaped = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return escaped.replace("@", "@\N{ZERO WIDTH SPACE}")
