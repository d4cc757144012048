"""What is kept of each mail on a patch list. The text is dropped, so memory does not grow with the size of mail."""

from collections.abc import Collection
from datetime import datetime
from enum import Enum, auto
from sys import intern

import msgspec

from bot.history.identity import Contact
from bot.history.mail.diff import paths_without_diff
from bot.history.mail.message import Mail
from bot.history.mail.patch import patch_in
from bot.history.mail.replies import approved_parts, approves, is_substantive, says_applied, unquoted_text
from bot.history.mail.senders import sender_of
from bot.history.mail.subject import Subject, parse_subject
from bot.history.trailers import REVIEW_TRAILERS, parse_contacts, trailers

_MOST_ANCESTORS = 12


class Verdict(Enum):
    COMMENT = auto()
    REVIEW = auto()
    APPROVAL = auto()
    APPLIED = auto()


class ListMessage(msgspec.Struct, kw_only=True, gc=False):
    id: str
    ancestors: tuple[str, ...]
    at: datetime
    subject: Subject
    sender: Contact
    author: Contact
    files: tuple[str, ...] = ()
    renames: tuple[tuple[str, str], ...] = ()
    has_diff: bool = False
    is_whole_patch: bool = False  # signed off or attached, unlike a hunk that illustrates a point
    signers: tuple[Contact, ...] = ()  # named in unquoted Reviewed-by and Acked-by lines
    verdict: Verdict = Verdict.COMMENT
    parts: Collection[int] = ()  # the numbers of the series' patches that an approval says it covers


def parse_post(mail: Mail, at: datetime) -> ListMessage:
    patch, subject = patch_in(mail), parse_subject(mail.header("subject"))
    # A patch's own trailers are in its message; a reviewer's may follow the diff that they suggest.
    is_answer = subject.is_reply or (bool(mail.ancestors) and not patch.files and subject.part != 0)
    words = unquoted_text(mail.text or "" if is_answer else patch.message)
    tags = trailers(words)
    ancestors = mail.ancestors[: _MOST_ANCESTORS - 2] + mail.ancestors[_MOST_ANCESTORS - 2 :][-2:]
    post = ListMessage(
        id=intern(mail.id),
        ancestors=tuple(map(intern, ancestors)),
        at=at,
        subject=subject,
        sender=sender_of(mail),
        author=patch.author,
        files=tuple(map(intern, patch.files)),
        renames=tuple(patch.renames.items()),
        has_diff=bool(patch.files),
        is_whole_patch=bool(patch.files and (mail.attachments or "\nSigned-off-by:" in patch.message)),
        signers=tuple(who for key, value in tags if key in REVIEW_TRAILERS for who in parse_contacts(value)),
    )
    if not (patch.files or subject.is_reply):
        post.files = tuple(paths_without_diff(subject.title, words))
    if is_answer:
        post.verdict = _verdict(words, mail.text, post.has_diff)
        if post.signers or post.verdict in (Verdict.APPROVAL, Verdict.APPLIED):
            post.parts = approved_parts(words)
    return post


def _verdict(words: str, whole_text: str | None, suggests_diff: bool) -> Verdict:
    if says_applied(words):
        return Verdict.APPLIED
    if approves(words):
        return Verdict.APPROVAL
    # An archive's web page may list a reply without showing its text. Such a reply is assumed to be a review.
    if suggests_diff or whole_text is None or is_substantive(words, whole_text):
        return Verdict.REVIEW
    return Verdict.COMMENT
