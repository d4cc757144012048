"""Sorting a list's posts into series, each a cover letter and its patches, and the replies to them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bot.history.identity import Contact
from bot.history.mail.posts import ListMessage

_ONE_SITTING = timedelta(minutes=30)
_LONGEST_THREAD = 200


@dataclass(eq=False, slots=True)
class Series:
    """One posting. A lone patch is a series of one."""

    first: ListMessage  # the cover letter, if there is one
    patches: list[ListMessage] = field(default_factory=list)
    parts: set[int | None] = field(default_factory=set)

    @property
    def revision(self) -> int:
        return self.first.subject.revision or 1

    def takes(self, post: ListMessage) -> bool:
        ours, theirs = self.first.subject, post.subject
        if theirs.revision not in (None, self.revision) or (theirs.part in self.parts and theirs.part is not None):
            return False
        if theirs.total and ours.total:
            return theirs.total == ours.total
        return not self.first.has_diff and self.first.sender == post.sender and post.at - self.first.at < _ONE_SITTING


class Threads:
    def __init__(self, posts: list[ListMessage]) -> None:
        self.series: list[Series] = []
        self.replies: list[ListMessage] = []
        self.series_of: dict[str, Series] = {}  # by the message id of a patch or cover letter
        self._posts = {post.id: post for post in reversed(posts)}
        self._latest: dict[tuple[Contact, int | None], Series] = {}
        self._titles: set[str] = set()
        self._introductions = {
            parent.id for post in posts if post.has_diff and (parent := self._introduction(post)) is not None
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
        return next((above for above in self._above(post) if above.id in self.series_of), None)

    def _above(self, post: ListMessage) -> Iterator[ListMessage]:
        """Steps over mail that the archive lacks. Bounded, since headers can form a loop."""
        for _ in range(_LONGEST_THREAD):
            parent = next(filter(None, map(self._posts.get, post.ancestors)), None)
            if parent is None:
                return
            yield (post := parent)

    def _introduction(self, patch: ListMessage) -> ListMessage | None:
        """A cover letter that does not say so: the sender's own mail of a moment before, with no diff."""
        parent = next(self._above(patch), None)
        if parent and parent.sender == patch.sender and abs(patch.at - parent.at) < _ONE_SITTING:
            return None if parent.has_diff or parent.subject.is_reply or parent.subject.part else parent
        return None

    def _is_cover(self, post: ListMessage) -> bool:
        if post.id in self._introductions:
            return True
        return post.subject.part == 0 and not post.subject.is_reply and not self._repeats_parent(post)

    def _is_patch(self, post: ListMessage) -> bool:
        if post.subject.is_reply:
            return post.is_whole_patch and not self.answered_by(post) and post.subject.key not in self._titles
        is_announced = post.subject.says_patch and not post.subject.is_ping
        return (post.has_diff or is_announced) and not self._repeats_parent(post)

    def _repeats_parent(self, post: ListMessage) -> bool:
        """Some mailers leave `Re:` out."""
        parent = self.answered_by(post)
        return bool(parent and parent.subject == post.subject and (parent.sender != post.sender or not post.has_diff))

    def _series_for(self, patch: ListMessage) -> Series | None:
        if (parent := self.answered_by(patch)) and self.series_of[parent.id].takes(patch):
            return self.series_of[parent.id]
        recent = self._latest.get((patch.sender, patch.subject.total)) if patch.subject.total else None
        return recent if recent and patch.at - recent.first.at < _ONE_SITTING and recent.takes(patch) else None

    def _start(self, first: ListMessage) -> Series:
        series = self.series_of[first.id] = self._latest[first.sender, first.subject.total] = Series(first)
        self.series.append(series)
        return series


def _sending_order(post: ListMessage) -> tuple[datetime, bool, bool, int, str]:
    """A cover letter goes before its patches even if its date is a little later."""
    subject = post.subject
    head_start = timedelta(seconds=30 if subject.part == 0 and not subject.is_reply else 0)
    return post.at - head_start, subject.is_reply, post.has_diff, subject.part or 0, post.id
