"""Following a patch through its revisions, so that all of them are one change."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bot.history.identity import Identities
from bot.history.mail.posts import ListMessage
from bot.history.mail.series import Series, Threads

_USUAL_PAUSE, _LONGEST_PAUSE = timedelta(days=60), timedelta(days=365)  # between revisions
_PATCHES_REMEMBERED = 300  # for each author, when looking for one that has changed its title
_LIKENESS_IN_SAME_SERIES, _LIKENESS_ELSEWHERE = 0.15, 0.4


@dataclass(eq=False, slots=True)
class Lineage:
    """One patch, in every revision."""

    author: str | None
    series: Series  # the latest to hold it
    opened: datetime
    revisions: list[ListMessage] = field(default_factory=list)

    @property
    def files(self) -> list[str]:
        real = [post for post in self.revisions if post.has_diff] or self.revisions
        return list(dict.fromkeys(file for post in real for file in post.files))


class Lineages:
    def __init__(self, threads: Threads, people: Identities) -> None:
        self.all: list[Lineage] = []
        self._threads, self._people = threads, people
        self._of_patch: dict[int, Lineage] = {}  # by the post's identity, as message ids can repeat
        self._by_title: dict[str, list[Lineage]] = defaultdict(list)
        self._by_author: dict[str | None, deque[Lineage]] = defaultdict(lambda: deque(maxlen=_PATCHES_REMEMBERED))
        self._covers: dict[str, list[Series]] = defaultdict(list)
        self._opened: dict[Series, datetime] = {}
        for series in threads.series:
            if not series.first.subject.needs_no_review:
                self._follow(series)

    def addressed_by(self, reply: ListMessage) -> list[Lineage]:
        """A reply to a cover letter is about every patch, and any approval can name the parts that it means."""
        parent = self._threads.answered_by(reply) or self._by_subject(reply)
        if parent is None:
            return []
        patches = self._threads.series_of[parent.id].patches
        is_cover = id(parent) not in self._of_patch
        named = [patch for patch in patches if (patch.subject.part or 1) in reply.parts]
        meant = (named or patches) if is_cover else [parent, *named]
        return list(dict.fromkeys(self._of_patch[id(patch)] for patch in meant if id(patch) in self._of_patch))

    def _by_subject(self, reply: ListMessage) -> ListMessage | None:
        """For a reply that lost its threading, or answers a revision that the archive lacks."""
        if reply.subject.needs_no_review or not (reply.subject.is_reply or reply.subject.is_ping):
            return None
        namesakes = [series.first for series in self._covers.get(reply.subject.key, ())]
        if reply.subject.part != 0:
            namesakes += [post for each in self._by_title.get(reply.subject.key, ()) for post in each.revisions]
        earlier = [post for post in namesakes if timedelta() <= reply.at - post.at < _LONGEST_PAUSE]
        return max(earlier, key=lambda post: post.at, default=None)

    def _follow(self, series: Series) -> None:
        earlier = set(self._covers.get(series.first.subject.key, ()) if series.revision > 1 else ())
        if parent := self._threads.answered_by(series.first):
            earlier.add(self._threads.series_of[parent.id])
        retitled = []
        for patch in series.patches:
            if lineage := self._with_same_title(patch, series):
                earlier.add(lineage.series)
                self._extend(lineage, patch, series)
            else:
                retitled.append(patch)
        for patch in retitled:
            self._extend(self._most_alike(patch, series, earlier) or self._begin(patch, series), patch, series)
        if not series.first.has_diff or series.first.subject.part == 0:
            self._covers[series.first.subject.key].append(series)
        self._date(series, earlier)

    def _date(self, series: Series, earlier: set[Series]) -> None:
        """A patch that joins a series late may be a rewrite of one whose reviewers are known, so it is as old."""
        lineages = [self._of_patch[id(patch)] for patch in series.patches]
        if series.revision > 1 and not earlier and lineages:
            earlier = {
                other.series
                for other in self._by_author[lineages[0].author]
                if other.series.revision == series.revision - 1
                and series.first.at - other.series.first.at < _USUAL_PAUSE
                and _could_continue(other, series.patches[0], series, False)
            }
        revised = [self._opened[each] for each in earlier if each in self._opened and each.revision < series.revision]
        dates = [lineage.opened for lineage in lineages] + sorted(revised)[-1:]
        self._opened[series] = min([series.first.at, *dates])
        for lineage in lineages:
            if len(lineage.revisions) == 1:
                lineage.opened = self._opened[series]

    def _with_same_title(self, patch: ListMessage, series: Series) -> Lineage | None:
        for lineage in reversed(self._by_title.get(patch.subject.key, [])[-_PATCHES_REMEMBERED:]):
            is_theirs = lineage.author == self._people.name(patch.author)
            if (is_theirs or series.revision > 1) and _could_continue(lineage, patch, series, is_theirs):
                return lineage
        return None

    def _most_alike(self, patch: ListMessage, series: Series, earlier: set[Series]) -> Lineage | None:
        if series.revision == 1:
            return None
        words = _words(patch)
        best, widest_margin = None, 0.0
        for lineage in self._by_author[self._people.name(patch.author)]:
            if lineage.series.revision < series.revision and _could_continue(lineage, patch, series, False):
                theirs = _words(lineage.revisions[-1])
                needed = _LIKENESS_IN_SAME_SERIES if lineage.series in earlier else _LIKENESS_ELSEWHERE
                margin = len(words & theirs) / max(1, len(words | theirs)) - needed
                if margin >= widest_margin:
                    best, widest_margin = lineage, margin
        return best

    def _begin(self, patch: ListMessage, series: Series) -> Lineage:
        lineage = Lineage(self._people.name(patch.author), series, patch.at)
        self.all.append(lineage)
        self._by_author[lineage.author].append(lineage)
        return lineage

    def _extend(self, lineage: Lineage, patch: ListMessage, series: Series) -> None:
        if all(post.subject.key != patch.subject.key for post in lineage.revisions[-1:]):
            self._by_title[patch.subject.key].append(lineage)
        lineage.revisions.append(patch)
        lineage.series = series
        self._of_patch[id(patch)] = lineage


def _could_continue(lineage: Lineage, patch: ListMessage, series: Series, is_likely: bool) -> bool:
    """Titles such as "Fix typo" recur, so it takes a file in common too, unless the revision number says so."""
    last = lineage.revisions[-1]
    if lineage.series is series or patch.at - last.at > _LONGEST_PAUSE:
        return False
    if is_likely and (series.revision > lineage.series.revision or not (last.files and patch.files)):
        return True
    return not set(last.files).isdisjoint(patch.files)


def _words(patch: ListMessage) -> set[str]:
    """Without the `subsystem:` prefix, which unrelated patches share."""
    return set(re.findall(r"[^\W_]+", patch.subject.title.rpartition(": ")[2].lower()))
