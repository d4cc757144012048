"""A patch in a mail, and a patch file as `git format-patch` writes it."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from bot.errors import BadInput
from bot.history.identity import Contact
from bot.history.mail.archives import NotMail, read_file
from bot.history.mail.diff import parse_diff
from bot.history.mail.mbox import MAX_MESSAGE_BYTES
from bot.history.mail.message import Mail, parse_mail
from bot.history.mail.senders import parse_sender, sender_of
from bot.history.mail.subject import parse_subject

_AUTHOR_LINE = re.compile(r"\s{0,9}From: (.+@.+)")
_ENCLOSED_MAIL = re.compile(r"^>?From [0-9a-f]{40,64} Mon Sep 17 00:00:00 2001\n", re.MULTILINE)
_SERIES_FILE = re.compile(r"(.*?)(\d{4})-")


class Patch(msgspec.Struct, kw_only=True):
    title: str = ""
    topic_tags: str = ""
    subject: str = ""  # as written
    author: Contact = Contact("")  # empty for a bare diff
    files: list[str] = []
    renames: dict[str, str] = {}
    message: str = ""  # the text before the diff
    diff: str = ""

    @property
    def full_title(self) -> str:
        """The title that a pull request would have."""
        return self.topic_tags + self.title

    @property
    def text(self) -> str:
        return f"Subject: {self.subject}\n\n{self.message}{self.diff}"


def patch_in(mail: Mail) -> Patch:
    """The patch in a mail. It has no files if the mail holds no unquoted diff."""
    text = mail.text or ""
    subject = parse_subject(mail.header("subject"))
    patch = Patch(title=subject.title, topic_tags=subject.topic_tags, subject=mail.header("subject"))
    author_line = _AUTHOR_LINE.match(text)
    patch.author = parse_sender(author_line[1]) if author_line else sender_of(mail)
    for index, part in enumerate([text, *mail.attachments]):
        diff = parse_diff(part)
        if index and not diff.files:
            continue
        if diff.files and not patch.files and (enclosed := _enclosed_mail(diff.message)):
            patch.author = sender_of(enclosed)
        patch.message += diff.message + "\n"
        patch.diff += part[len(diff.message) :]
        patch.files += diff.files
        patch.renames |= diff.renames
    patch.files = list(dict.fromkeys(patch.files))
    return patch


def read_patch(path: Path) -> Patch:
    """Read a patch file, a bare diff or an mbox of patches. A cover letter gets the files of its series."""
    patches = _patches_in_file(path)
    if (first := next(patches, None)) is None:
        raise BadInput(f"{path}: unreadable as mail, or larger than {MAX_MESSAGE_BYTES >> 20} MiB")
    whole = _joined(first, patches)
    name = _SERIES_FILE.match(path.name)
    if name and int(name[2]) == 0 and not whole.files:
        return _joined(whole, _rest_of_series(path, name[1]))
    return whole


def _joined(first: Patch, others: Iterable[Patch]) -> Patch:
    """The first patch with the others' files and diffs added. The diff is cut at the size limit of one message."""
    files, diffs, characters_left = dict.fromkeys(first.files), [first.diff], MAX_MESSAGE_BYTES - len(first.diff)
    for patch in others:
        files |= dict.fromkeys(patch.files)
        diffs.append(patch.diff[: max(0, characters_left)])
        characters_left -= len(patch.diff)
    return msgspec.structs.replace(first, files=list(files), diff="".join(diffs))


def _enclosed_mail(message: str) -> Mail | None:
    start = _ENCLOSED_MAIL.search(message)
    return parse_mail(message[start.end() :].encode()) if start else None


def _patches_in_file(path: Path) -> Iterator[Patch]:
    try:
        for mail in filter(None, read_file(path)):
            # A cover letter's interdiff is not what the series changes.
            yield patch_in(_without_text(mail) if _part(mail)[0] == 0 else mail)
    except NotMail:
        yield _bare_diff(path)


def _bare_diff(path: Path) -> Patch:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        patch = patch_in(Mail(id="", at=None, headers={}, text=file.read(MAX_MESSAGE_BYTES)))
        if not patch.files:
            raise BadInput(f"{path}: not a patch (it has neither mail headers nor a diff)")
        if file.read(1):
            raise BadInput(f"{path}: larger than {MAX_MESSAGE_BYTES >> 20} MiB; split the patch")
    return patch


def _rest_of_series(cover: Path, prefix: str) -> Iterator[Patch]:
    """The patches beside a cover letter. Skips files of older series, which have another prefix or total."""
    total = _part(next(filter(None, read_file(cover))))[1]
    for path in sorted(cover.parent.iterdir()):
        name = _SERIES_FILE.match(path.name)
        if name and name[1] == prefix and path.suffix == cover.suffix and int(name[2]) and path.is_file():
            try:
                yield from (patch_in(mail) for mail in read_file(path) if mail and _part(mail)[1] == total)
            except NotMail:
                continue


def _part(mail: Mail) -> tuple[int | None, int | None]:
    subject = parse_subject(mail.header("subject"))
    return subject.part, subject.total


def _without_text(mail: Mail) -> Mail:
    return msgspec.structs.replace(mail, text="", attachments=[])
