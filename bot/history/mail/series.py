"""Sorting a list's posts into series, each a cover letter and its patches, and the replies to them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bot.history.identity import Contact
from bot.history.mail.posts import ListMessage

_SERIES_WINDOW = timedelta(minutes=30)
_LONGEST_THREAD = 200


@dataclass(eq=False, slots=True)
class Series:
    """A cover letter and its patches, as posted in one revision. A lone patch is a series of one."""

    first: ListMessage  # the cover letter, if there is one
    patches: list[ListMessage] = field(default_factory=list)
    parts: set[int | None] = field(default_factory=set)

    @property
    def revision(self) -> int:
        return self.first.subject.revision or 1

    def accepts(self, post: ListMessage) -> bool:
        ours, theirs = self.first.subject, post.subject
        if theirs.revision not in (None, self.revision) or (theirs.part in self.parts and theirs.part is not None):
            return False
        if theirs.total and ours.total:
            return theirs.total == ours.total
        return not self.first.has_diff and self.first.sender == post.sender and post.at - self.first.at < _SERIES_WINDOW


class Threads:
    def __init__(self, posts: list[ListMessage]) -> None:
        self.series: list[Series] = []
        self.replies: list[ListMessage] = []
        self.series_of: dict[str, Series] = {}  # by the message id of a patch or cover letter
        self._posts = {post.id: post for post in reversed(posts)}
        self._latest: dict[tuple[Contact, int | None], Series] = {}
        self._titles: set[str] = set()
        self._untagged_covers = {
            parent.id for post in posts if post.has_diff and (parent := self._untagged_cover(post)) is not None
        }
        for post in sorted(posts, key=_sending_order):
            if self._is_cover(post):
                self._start(post)
            elif self._is_patch(post):
                series = self._series_for(post) or self._start(post)
                series.patches.append(post)
                series.parts.add(post.subject.part)
                self.series_of[post.id] = series
                self._titles.add(post.subject.key)
            else:
                self.replies.append(post)

    def answered_by(self, post: ListMessage) -> ListMessage | None:
        """The nearest patch or cover letter above a post."""
        return next((ancestor for ancestor in self._ancestors(post) if ancestor.id in self.series_of), None)

    def _ancestors(self, post: ListMessage) -> Iterator[ListMessage]:
        """The posts above this one, nearest first, skipping missing mail. Bounded, since headers can form a loop."""
        for _ in range(_LONGEST_THREAD):
            parent = next(filter(None, map(self._posts.get, post.ancestors)), None)
            if parent is None:
                return
            yield (post := parent)

    def _untagged_cover(self, patch: ListMessage) -> ListMessage | None:
        """The patch's cover letter, if that lacks a 0/N tag: a parent mail with no diff, sent by the same person.

        The two mails must have been sent at about the same time.
        """
        parent = next(self._ancestors(patch), None)
        if parent and parent.sender == patch.sender and abs(patch.at - parent.at) < _SERIES_WINDOW:
            return None if parent.has_diff or parent.subject.is_reply or parent.subject.part else parent
        return None

    def _is_cover(self, post: ListMessage) -> bool:
        if post.id in self._untagged_covers:
            return True
        return post.subject.part == 0 and not post.subject.is_reply and not self._repeats_parent(post)

    def _is_patch(self, post: ListMessage) -> bool:
        if post.subject.is_reply:
            return post.is_whole_patch and not self.answered_by(post) and post.subject.key not in self._titles
        is_announced = post.subject.says_patch and not post.subject.is_ping
        return (post.has_diff or is_announced) and not self._repeats_parent(post)

    def _repeats_parent(self, post: ListMessage) -> bool:
        """Whether the post is a reply with its parent's subject. Some mailers leave `Re:` out."""
        parent = self.answered_by(post)
        return bool(parent and parent.subject == post.subject and (parent.sender != post.sender or not post.has_diff))

    def _series_for(self, patch: ListMessage) -> Series | None:
        if (parent := self.answered_by(patch)) and self.series_of[parent.id].accepts(patch):
            return self.series_of[parent.id]
        recent = self._latest.get((patch.sender, patch.subject.total)) if patch.subject.total else None
        return recent if recent and patch.at - recent.first.at < _SERIES_WINDOW and recent.accepts(patch) else None

    def _start(self, first: ListMessage) -> Series:
        series = self.series_of[first.id] = self._latest[first.sender, first.subject.total] = Series(first)
        self.series.append(series)
        return series


def _sending_order(post: ListMessage) -> tuple[datetime, bool, bool, int, str]:
    """A sort key that puts a cover letter before its patches, even if its date is a little later."""
    subject = post.subject
    head_start = timedelta(seconds=30 if subject.part == 0 and not subject.is_reply else 0)
    return post.at - head_start, subject.is_reply, post.has_diff, subject.part or 0, post.id
