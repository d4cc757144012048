"""Following a patch through its revisions, so that all of them are one change."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bot.history.identity import Identities
from bot.history.mail.posts import ListMessage
from bot.history.mail.series import Series, Threads

_USUAL_GAP, _LONGEST_GAP = timedelta(days=60), timedelta(days=365)  # between revisions
# The search for a patch's earlier revision goes back this many patches, for each author or title.
_PATCHES_REMEMBERED = 300
_SIMILARITY_IN_SAME_SERIES, _SIMILARITY_ELSEWHERE = 0.15, 0.4


@dataclass(eq=False, slots=True)
class PatchHistory:
    """One patch, in every revision."""

    author: str | None
    series: Series  # the latest series that holds this patch
    opened: datetime
    revisions: list[ListMessage] = field(default_factory=list)

    @property
    def files(self) -> list[str]:
        real = [post for post in self.revisions if post.has_diff] or self.revisions
        return list(dict.fromkeys(file for post in real for file in post.files))


class PatchHistories:
    def __init__(self, threads: Threads, people: Identities) -> None:
        self.all: list[PatchHistory] = []
        self._threads, self._people = threads, people
        # Keyed by `id(post)`, because message ids can repeat.
        self._of_patch: dict[int, PatchHistory] = {}
        self._by_title: dict[str, list[PatchHistory]] = defaultdict(list)
        self._by_author: dict[str | None, deque[PatchHistory]] = defaultdict(lambda: deque(maxlen=_PATCHES_REMEMBERED))
        self._covers: dict[str, list[Series]] = defaultdict(list)
        self._opened: dict[Series, datetime] = {}
        for series in threads.series:
            if not series.first.subject.needs_no_review:
                self._add_series(series)

    def addressed_by(self, reply: ListMessage) -> list[PatchHistory]:
        """The patches that a reply is about: its parent and any parts that it names, or all under a cover letter."""
        parent = self._threads.answered_by(reply) or self._by_subject(reply)
        if parent is None:
            return []
        patches = self._threads.series_of[parent.id].patches
        is_cover = id(parent) not in self._of_patch
        named = [patch for patch in patches if (patch.subject.part or 1) in reply.parts]
        meant = (named or patches) if is_cover else [parent, *named]
        return list(dict.fromkeys(self._of_patch[id(patch)] for patch in meant if id(patch) in self._of_patch))

    def _by_subject(self, reply: ListMessage) -> ListMessage | None:
        """The latest earlier post with the reply's title, which stands in for a parent that is not in the archive."""
        if reply.subject.needs_no_review or not (reply.subject.is_reply or reply.subject.is_ping):
            return None
        same_title = [series.first for series in self._covers.get(reply.subject.key, ())]
        if reply.subject.part != 0:
            same_title += [post for each in self._by_title.get(reply.subject.key, ()) for post in each.revisions]
        earlier = [post for post in same_title if timedelta() <= reply.at - post.at < _LONGEST_GAP]
        return max(earlier, key=lambda post: post.at, default=None)

    def _add_series(self, series: Series) -> None:
        earlier = set(self._covers.get(series.first.subject.key, ()) if series.revision > 1 else ())
        if parent := self._threads.answered_by(series.first):
            earlier.add(self._threads.series_of[parent.id])
        retitled = []
        for patch in series.patches:
            if history := self._with_same_title(patch, series):
                earlier.add(history.series)
                self._extend(history, patch, series)
            else:
                retitled.append(patch)
        for patch in retitled:
            self._extend(self._most_similar(patch, series, earlier) or self._begin(patch, series), patch, series)
        if not series.first.has_diff or series.first.subject.part == 0:
            self._covers[series.first.subject.key].append(series)
        self._set_opened(series, earlier)

    def _set_opened(self, series: Series, earlier: set[Series]) -> None:
        """Sets when the series and its new patches were opened.

        A patch that is added in a later revision gets the series' time, since it may rewrite a patch already reviewed.
        """
        histories = [self._of_patch[id(patch)] for patch in series.patches]
        if series.revision > 1 and not earlier and histories:
            earlier = {
                other.series
                for other in self._by_author[histories[0].author]
                if other.series.revision == series.revision - 1
                and series.first.at - other.series.first.at < _USUAL_GAP
                and _could_continue(other, series.patches[0], series, False)
            }
        revised = [self._opened[each] for each in earlier if each in self._opened and each.revision < series.revision]
        dates = [history.opened for history in histories] + sorted(revised)[-1:]
        self._opened[series] = min([series.first.at, *dates])
        for history in histories:
            if len(history.revisions) == 1:
                history.opened = self._opened[series]

    def _with_same_title(self, patch: ListMessage, series: Series) -> PatchHistory | None:
        for history in reversed(self._by_title.get(patch.subject.key, [])[-_PATCHES_REMEMBERED:]):
            is_theirs = history.author == self._people.name(patch.author)
            if (is_theirs or series.revision > 1) and _could_continue(history, patch, series, is_theirs):
                return history
        return None

    def _most_similar(self, patch: ListMessage, series: Series, earlier: set[Series]) -> PatchHistory | None:
        if series.revision == 1:
            return None
        words = _title_words(patch)
        best, widest_margin = None, 0.0
        for history in self._by_author[self._people.name(patch.author)]:
            if history.series.revision < series.revision and _could_continue(history, patch, series, False):
                theirs = _title_words(history.revisions[-1])
                needed = _SIMILARITY_IN_SAME_SERIES if history.series in earlier else _SIMILARITY_ELSEWHERE
                margin = len(words & theirs) / max(1, len(words | theirs)) - needed
                if margin >= widest_margin:
                    best, widest_margin = history, margin
        return best

    def _begin(self, patch: ListMessage, series: Series) -> PatchHistory:
        history = PatchHistory(self._people.name(patch.author), series, patch.at)
        self.all.append(history)
        self._by_author[history.author].append(history)
        return history

    def _extend(self, history: PatchHistory, patch: ListMessage, series: Series) -> None:
        if all(post.subject.key != patch.subject.key for post in history.revisions[-1:]):
            self._by_title[patch.subject.key].append(history)
        history.revisions.append(patch)
        history.series = series
        self._of_patch[id(patch)] = history


def _could_continue(history: PatchHistory, patch: ListMessage, series: Series, is_likely: bool) -> bool:
    """Whether the patch may be this history's next revision. Titles recur, so the two must usually share a file."""
    last = history.revisions[-1]
    if history.series is series or patch.at - last.at > _LONGEST_GAP:
        return False
    if is_likely and (series.revision > history.series.revision or not (last.files and patch.files)):
        return True
    return not set(last.files).isdisjoint(patch.files)


def _title_words(patch: ListMessage) -> set[str]:
    """The title's words, without the `subsystem:` prefix, which unrelated patches share."""
    return set(re.findall(r"[^\W_]+", patch.subject.title.rpartition(": ")[2].lower()))
