"""The settings that decide who is asked and told, and what Usher leaves alone."""

import re
from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from bot.config.fields import ADDS_UP, Label, LabelOrOff, Login, Pattern, Person
from bot.owners.patterns import PathPattern, alternatives
from bot.owners.topics import tidy_topic
from bot.text.holds import BLOCKED_LABELS, LABELS_FOR_THE_AUTHOR, SPAM_LABELS, UNFINISHED_LABELS

USUALLY_AT_ONCE = 3
HOLD_LABELS = ["do-not-merge", "dont-merge", "no-merge", "dnm", "hold", "on-hold", "blocked", "wip", "work-in-progress"]

_pattern = lru_cache(maxsize=4096)(PathPattern)


class Reviewers(Struct):
    """Suggested reviewers. `never` binds every other feature too."""

    max: Annotated[
        int,
        Meta(
            description="The most who are asked in all, by Usher or by others; and the most that cc lines request. "
            "Unless you set it, `patience_hours: 0` and `usher cc` stop at 3.",
            ge=0,
            le=15,
        ),
    ] = 4
    min: Annotated[int, Meta(description="How many are asked at once, at least.", ge=1, le=15)] = 1
    patience_hours: Annotated[
        float,
        Meta(
            description="The shortest silence, weekends aside, before the next is asked. 0 asks all at once.",
            ge=0,
            le=2000,
        ),
    ] = 24
    approvals: Annotated[
        int,
        Meta(
            description="How many approvals by people with write access are enough. "
            "Unset, it follows the branch's rules, OWNERS files or recent merges.",
            ge=1,
            le=15,
        ),
    ] = 0
    wait_labels: Annotated[
        list[str], Meta(description="Nobody is asked while it has one of these labels, in any spelling.")
    ] = field(default_factory=lambda: [*UNFINISHED_LABELS, *BLOCKED_LABELS, *LABELS_FOR_THE_AUTHOR, *SPAM_LABELS])
    wait_for_checks: Annotated[
        bool, Meta(description="Hold the first ask, but not the welcome, until the checks have passed.")
    ] = False
    newcomer_pulls: Annotated[
        int,
        Meta(
            description="Of an author with no merge and no write access, how many pull requests get asks at a time.",
            ge=1,
            le=100,
        ),
    ] = 3
    require_labels: Annotated[
        list[Label],
        Meta(
            description="The pull request of someone without write access gets asks only with one of these labels, "
            "on it or on an issue that it closes."
        ),
    ] = []
    daily_limit: Annotated[
        int,
        Meta(
            description="The most pings to one person in 24 hours. Newcomers' pull requests get half of them.",
            ge=1,
            le=1000,
        ),
    ] = 20
    pools: Annotated[
        dict[Pattern, list[Person]],
        Meta(description="Reviewers for these paths are chosen among these people. The last match wins."),
    ] = {}
    assign: Annotated[bool, Meta(description="Also make the first reviewer the assignee.")] = False
    bots: Annotated[list[Login], Meta(description="These bots' pull requests are treated like a person's.")] = []
    notify: Annotated[
        Literal["mention", "request", "none"],
        Meta(description="`mention` in the comment, a formal review `request`, or `none` for names without a ping."),
    ] = "mention"
    never: Annotated[list[Person], ADDS_UP, Meta(description="Never named. Adds to the organisation's list.")] = []
    fallback: Annotated[list[Person], Meta(description="Asked when history and owner files offer nobody else.")] = []
    always: Annotated[
        dict[Pattern, list[Person]],
        Meta(description="People told of every change to a path, on top of the suggested names."),
    ] = {}
    inactive_days: Annotated[
        int,
        Meta(
            description="Someone with no review, merge or merged change for this long is left out, except by `always`.",
            ge=1,
            le=36500,
        ),
    ] = 120
    codeowners: Annotated[str, Meta(description="Where the CODEOWNERS file is, if not where GitHub looks.")] = ""

    def accepts(self, labels: Iterable[str]) -> bool:
        """Whether these labels satisfy `require_labels`."""
        required = {label.lower() for label in self.require_labels}
        return not required or any(label.lower() in required for label in labels)


class Ignore(Struct):
    """Pull requests that get nothing unprompted, and paths that count for nothing."""

    paths: Annotated[
        list[Pattern], Meta(description="Left out when reviewers are chosen. Patterns are as in CODEOWNERS.")
    ] = []
    authors: Annotated[list[Person], Meta(description="Their pull requests are left alone.")] = []
    labels: Annotated[list[str], Meta(description="A pull request is left alone while it has one of these.")] = []
    title_words: Annotated[list[str], Meta(description="The same for whole words of the title, such as `RFC`.")] = []
    base_branches: Annotated[list[str], Meta(description="The same for base branches. `*` matches anything.")] = []

    def covers(self, author: str, title: str, labels: list[str], base_branch: str) -> bool:
        return (
            author.lower() in self.authors
            or not {label.lower() for label in labels}.isdisjoint(label.lower() for label in self.labels)
            or any(_has_word(title.lower(), word.lower()) for word in self.title_words)
            or any(fnmatchcase(base_branch, pattern) for pattern in self.base_branches if base_branch)
        )


class Topics(Struct):
    """Who is told of a `[Tag]` in the title, or of a label. People can also subscribe themselves."""

    teams: Annotated[dict[str, list[Person]], Meta(description="Each topic's subscribers.")] = {}
    issue: Annotated[int, Meta(description="The number of a tvm-bot team issue to read as well.", ge=0, le=10**9)] = 0
    max: Annotated[int, Meta(description="The most subscribers told of one pull request or issue.", ge=0, le=40)] = 5

    def subscriptions(self) -> list[tuple[str, str]]:
        """Each subscription in the config, as a topic and a login."""
        return [(tidy_topic(topic), login) for topic, logins in self.teams.items() for login in logins]


class Stages(Struct):
    """One label on each open pull request, which says whose turn it is. A name can be `off`."""

    waiting_on_review: Annotated[LabelOrOff, Meta(description="When it is the reviewers'.")] = "waiting-on-review"
    waiting_on_author: Annotated[LabelOrOff, Meta(description="When it is the author's.")] = "waiting-on-author"
    ready_to_merge: Annotated[LabelOrOff, Meta(description="When it is approved.")] = "ready-to-merge"


class Labels(Struct):
    """Labels by changed path. Each is added once, so one that someone takes off stays off."""

    paths: Annotated[dict[Pattern, list[Label]], Meta(description="The labels for each path. Every match counts.")] = {}

    def of_paths(self, changed: list[str]) -> list[str]:
        found = (
            label for pattern, labels in self.paths.items() if matching_paths([pattern], changed) for label in labels
        )
        return list({label.lower(): label for label in found}.values())


class Merge(Struct):
    """`/usher merge`."""

    allow_author: Annotated[bool, Meta(description="The author may merge too, without write access.")] = False
    required: Annotated[list[str], Meta(description="Statuses or checks that must have reported.")] = []
    hold_labels: Annotated[
        list[str],
        Meta(description="Labels that block a merge, in any spelling, and also as a part: `do-not-merge/hold`."),
    ] = field(default_factory=HOLD_LABELS.copy)


# Every config has these, whichever features there are, because choosing reviewers and the blockers depend on them.
SECTIONS: dict[str, type[Struct]] = {
    "reviewers": Reviewers,
    "topics": Topics,
    "stages": Stages,
    "labels": Labels,
    "merge": Merge,
    "ignore": Ignore,
}
OFF_BY_DEFAULT = frozenset({"stages", "labels", "merge"})


class Paths(NamedTuple):
    """What the config says of a change's paths."""

    counted: list[str]
    are_all_ignored: bool = False
    always_told: tuple[str, ...] = ()
    pool: dict[str, float] = {}  # each member's share of the paths that have a pool


class Policy(NamedTuple):
    reviewers: Reviewers = Reviewers()
    ignore: Ignore = Ignore()
    topics: Topics = Topics()
    suggests: bool = True  # False under `reviewers: off`
    may_ping: bool = True  # False while a config file has never been readable
    most_at_once: int = USUALLY_AT_ONCE

    @property
    def has_patterns(self) -> bool:
        """Whether the config has path patterns, in which case `paths` can be slow."""
        return bool(self.ignore.paths or self.reviewers.always or self.reviewers.pools)

    def paths(self, changed: list[str]) -> Paths:
        ignored = matching_paths(self.ignore.paths, changed)
        counted, rules = [path for path in changed if path not in ignored], self.reviewers.always
        always = (login for pattern, logins in rules.items() if matching_paths([pattern], counted) for login in logins)
        return Paths(counted, bool(changed) and not counted, tuple(always), self._pool(counted))

    def all_at_once(self) -> "Policy":
        """The same policy for when nobody can be asked later, as with a mailed patch."""
        return self._replace(reviewers=replace(self.reviewers, patience_hours=0))

    def _pool(self, paths: list[str]) -> dict[str, float]:
        pools = self.reviewers.pools
        pool_of = {path: pools[pattern] for pattern in pools for path in matching_paths([pattern], paths)}
        pooled = [dict.fromkeys(members) for members in pool_of.values() if members]
        counts = Counter(login for members in pooled for login in members)
        return {login: count / len(pooled) for login, count in counts.items()}


def matching_paths(patterns: Iterable[str], paths: list[str]) -> set[str]:
    """The paths that match any of these patterns."""
    simple = (_pattern(each) for pattern in patterns for each in alternatives(pattern))
    return {path for pattern in simple for path in paths if pattern.matches(path)}


def _has_word(text: str, word: str) -> bool:
    return word in text and bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))
