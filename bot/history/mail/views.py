"""Threads saved as plain text from two archives' web pages: Apache's, and public-inbox's."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from bot.history.mail.message import Mail, content_id, parse_mail
from bot.history.mail.senders import addresses_in

_POSTED_FIRST = re.compile(r"Posted to \S+ by (.+) on (\d{4}/\d\d/\d\d \d\d:\d\d:\d\d) UTC")
_POSTED_LATER = re.compile(r"Posted by (.*<[^<>]+>)\.")
_SUBJECT_START = re.compile(r"\[|Re:", re.IGNORECASE)
_LONGEST_SUBJECT = 4  # in lines

_PAGE_HEADER = re.compile(r"(?:From|To|Cc|Subject|Date|Message-ID|In-Reply-To|References):", re.IGNORECASE)
_PAGE_FOOTER = re.compile(r"\s*(?:next\s+)?(?:prev\s+)?(?:parent\s+)?reply\s+other threads:|Thread overview:")
_OVERVIEW_ROW = re.compile(r"\s*(\d{4}-\d\d-\d\d) +(\d\d?:\d\d)[ `]+(\S.*)")
_QUOTED_LINE = re.compile(r"^(?:> ?)+(.*)", re.MULTILINE)
_SHOWN = "[this message]"


def view_reader(start: bytes) -> Callable[[list[str]], Iterator[Mail | None]] | None:
    """The function that reads a saved web page with this beginning, or None if the file is not such a page."""
    if start.startswith(b"From "):
        return None
    top = start[:8000].decode(errors="replace").splitlines()
    if any(_POSTED_FIRST.match(line) for line in top[:5]):
        return _apache_thread
    if any(line.startswith("Date:") and line.rstrip().endswith("[thread overview]") for line in top):
        return _public_inbox_page
    return None


def _apache_thread(lines: list[str]) -> Iterator[Mail | None]:
    place, posted = next((place, found) for place, line in enumerate(lines) if (found := _POSTED_FIRST.match(line)))
    # The page dates only the first mail, so every mail in the thread gets that time.
    at = _utc(posted[2], "%Y/%m/%d %H:%M:%S")
    lines = "\n".join(lines[place + 1 :]).lstrip().split("\n")
    length = _first_subject_length(lines)
    sender, subject, body = posted[1], lines[:length], list[str]()
    root: list[str] = []
    for line in [*lines[length:], None]:
        later = _POSTED_LATER.fullmatch(line.strip()) if line else None
        if line is not None and not later:
            body.append(line)
            continue
        next_subject = _take_last_subject(body) if later else []
        headers = {"from": sender, "subject": " ".join(" ".join(subject).split())}
        text = "\n".join(body).strip()
        mail = Mail(id=content_id(posted[2], sender, *text.split()), at=at, headers=headers, ancestors=root, text=text)
        yield mail
        root = root or [mail.id]
        sender, subject, body = later[1] if later else "", next_subject, []


def _first_subject_length(lines: list[str]) -> int:
    """How many lines the first mail's subject takes.

    A blank line does not always follow the subject, so the start of a GitBox body is recognised too: its first line
    begins with "GitHub user", or its second line is the URL.
    """
    for place, line in enumerate(lines[1 : _LONGEST_SUBJECT + 2], 1):
        if not line.strip() or line.lower().startswith("github user "):
            return place
        if line.startswith("URL: "):
            return max(1, place - 1)
    return 1


def _take_last_subject(body: list[str]) -> list[str]:
    """Removes the next mail's subject from the end of `body`, and returns the subject's lines."""
    while body and not body[-1].strip():
        body.pop()
    length = 1
    for back, line in enumerate(body[: -_LONGEST_SUBJECT - 1 : -1], 1):
        if not line.strip():
            break
        if _SUBJECT_START.match(line):
            length = back
    subject = body[-length:]
    del body[-length:]
    return subject


def _public_inbox_page(lines: list[str]) -> Iterator[Mail | None]:
    start = next((place for place, line in enumerate(lines) if line.startswith("From:")), 0)
    end = next((place for place, line in enumerate(lines) if _PAGE_FOOTER.match(line)), len(lines))
    head: list[str] = []
    past_date = False
    for line in lines[start:end]:
        is_header = _PAGE_HEADER.match(line)
        # On the page, a folded header's later lines lose their indentation. Such lines come only before the date, so
        # after the date any line that is not a header starts the body.
        if past_date and not is_header:
            break
        past_date = past_date or line.startswith("Date:")
        head.append(line.replace("[thread overview]", "") if is_header else f" {line}")
    shown = parse_mail("\n".join([*head, "", *lines[start + len(head) : end]]).encode())
    if shown:
        yield from _listed_mail(shown, lines[end:])
    yield shown


def _listed_mail(shown: Mail, footer: list[str]) -> Iterator[Mail]:
    """The other mail in the thread overview, with only time and sender. Also links `shown` to the thread's root."""
    known = {
        name: f'"{name}" <{address}>'
        for header in ("cc", "to", "from")
        for name, address in addresses_in(shown.header(header))
        if name
    }
    rows: list[tuple[datetime | None, str | None]] = []  # the sender is None for the mail that is shown
    for row in filter(None, map(_OVERVIEW_ROW.match, footer)):
        text = row[3].replace(_SHOWN, "").strip()
        name = _sender_in_row(text, list(known))
        # A row with a subject of its own starts another patch's part of the thread.
        if name != text:
            if any(sender is None for _, sender in rows):
                break
            rows.clear()
        rows.append(
            (
                _utc(f"{row[1]} {row[2]}", "%Y-%m-%d %H:%M"),
                None if _SHOWN in row[3] else known.get(name, f'"{name}" <>'),
            )
        )
    if all(sender for _, sender in rows):
        return
    subject = re.sub(r"(?i)^(?:re: *)+", "", shown.header("subject"))
    root: list[str] = []
    for at, sender in rows:
        if sender is None:
            shown.ancestors += root
            root = root or [shown.id]
            continue
        headers = {"from": sender, "subject": f"Re: {subject}" if root else subject}
        mail = Mail(id=content_id(str(at), subject, sender), at=at, headers=headers, ancestors=root, text=None)
        # This mail is the patch. The page has only as much of it as the shown mail quotes.
        if not root:
            mail.attachments = ["\n".join(_QUOTED_LINE.findall(shown.text or ""))]
        root = root or [mail.id]
        yield mail


def _sender_in_row(text: str, known: list[str]) -> str:
    """The sender's name at the end of an overview row. No separator sets it off from a subject before it."""
    if names := [name for name in known if f" {text}".endswith(f" {name}")]:
        return max(names, key=len)
    words = text.partition(" via ")[0].split()
    return " ".join(words[-2:]) if len(words) > 4 or re.search(r'[]:"]', text) else text


def _utc(text: str, form: str) -> datetime | None:
    try:
        return datetime.strptime(text, form).replace(tzinfo=UTC)
    except ValueError:
        return None
