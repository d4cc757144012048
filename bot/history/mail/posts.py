"""The little that is kept of each mail on a patch list. No text is, so memory does not grow with the size of mail."""

from datetime import datetime
from enum import Enum, auto
from sys import intern

import msgspec

from bot.history.identity import Contact
from bot.history.mail.diff import paths_without_diff
from bot.history.mail.message import Mail
from bot.history.mail.patch import patch_in
from bot.history.mail.replies import approves, is_substantive, own_words, parts_meant, says_applied
from bot.history.mail.senders import sender_of
from bot.history.mail.subject import Subject, parse_subject
from bot.history.trailers import REVIEW_TRAILERS, parse_contacts, trailers

_MOST_ANCESTORS = 12


class Verdict(Enum):
    COMMENT = auto()
    REVIEW = auto()
    APPLIED = auto()


class Post(msgspec.Struct, kw_only=True, gc=False):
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
    parts: range | None = None  # of the series, where an approval names them


def post_of(mail: Mail, at: datetime) -> Post:
    patch, subject = patch_in(mail), parse_subject(mail.header("subject"))
    # A patch's own trailers stand in its message; a reviewer's may follow the diff that they suggest.
    is_answer = subject.is_reply or (bool(mail.ancestors) and not patch.files and subject.part != 0)
    words = own_words(mail.text or "" if is_answer else patch.message)
    tags = trailers(words)
    ancestors = mail.ancestors[: _MOST_ANCESTORS - 2] + mail.ancestors[_MOST_ANCESTORS - 2 :][-2:]
    post = Post(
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
        _judge(post, words, is_shown=mail.text is not None)
    return post


def _judge(post: Post, words: str, is_shown: bool) -> None:
    is_approval = approves(words)
    if is_approval or post.signers:
        post.parts = parts_meant(words)
    if says_applied(words):
        post.verdict = Verdict.APPLIED
    elif is_approval or post.has_diff or not is_shown or is_substantive(words):
        post.verdict = Verdict.REVIEW
