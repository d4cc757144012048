"""The titles and labels which say that a pull request is not to be reviewed yet, or not to be merged."""

import re
from collections.abc import Iterable
from functools import lru_cache

_PHRASE = r"wip|draft|dnm|work[ -]in[ -]progress|(?:do[ _-]?not|don['’]?t)[ _-](?:merge|review|submit)(?: yet)?"
_DELIMITED = re.compile(rf"(?:^|[\[(,/|]|[:-] )\W{{0,3}}(?:{_PHRASE}) ?(?:[\]),/|:!]|- |\W*$)", re.IGNORECASE)
_PREFIX_OR_CAPITALS = re.compile(
    r"^\W*(?:🚧|(?i:wip)(?![\w-]))|\bWIP\W*$|\b(?:DO[ _-]NOT|DON['’]?T)[ _-](?:MERGE|REVIEW)\b"
)

UNFINISHED_LABELS = ["wip", "work-in-progress", "draft", "not-ready", "do-not-review"]
BLOCKED_LABELS = ["blocked", "depends-on", "dependent", "waiting-on-upstream", "waiting-on-dependency", "postponed"]
SPAM_LABELS = ["spam", "invalid", "slop", "ai-slop", "ai-spam", "likely-spam", "possible-spam", "suspected-spam"]
LABELS_FOR_THE_AUTHOR = [
    "waiting-on-author",
    "waiting-on-changes",
    "needs-author",
    "needs-changes",
    "needs-work",
    "needs-rebase",
    "changes-requested",
    "merge-conflict",
]
_SAME_WORDS = {
    "waiting": "awaiting awaits await waits wait pending",
    "needs": "need requires require needed required",
    "author": "op submitter contributor",
    "changes": "revision revisions",
    "conflict": "conflicts conflicting",
    "dependency": "dependencies",
}
_USUAL_WORD = {word: usual for usual, words in _SAME_WORDS.items() for word in words.split()}
_FILLERS = {"on", "for", "the", "a", "has", "merge", "pr", "more"}
_OF_A_TOPIC = re.compile(r"(?:area|component|topic|kind|type|module|feature|scope)\W|[act]-", re.IGNORECASE)


def is_work_in_progress(title: str) -> bool:
    """True for `[WIP] x`, `Draft: x` and `x (do not merge)`, but not for `Wipe x` or `Do not merge empty rows`."""
    # A scope is dropped, since in `fix(draft): x` the word `draft` names a part of the project.
    title = re.sub(r"^\w+\((?!(?i:wip))[\w-]+\)", "", title)
    return bool(_DELIMITED.search(title) or _PREFIX_OR_CAPITALS.search(title))


def hold_labels_among(labels: Iterable[str], holds: Iterable[str]) -> list[str]:
    """The labels that match a hold label, ignoring case and punctuation. A part may match: `do-not-merge/hold`."""
    wanted = set(map(_normalised, holds))
    return [label for label in labels if wanted & {*map(_normalised, [label, *re.split(r"[/:]|^\w-", label)])} - {""}]


def wait_labels_among(labels: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """The labels that mean the same as a `wanted` label: `S-awaiting-author` means `waiting-on-author`."""
    return [label for label in labels if any(_means(label, each) for each in wanted)]


@lru_cache(maxsize=8192)
def _means(label: str, wanted: str) -> bool:
    if label.lower() == wanted.lower():
        return True
    if _OF_A_TOPIC.match(label) or not (words := _words(wanted)):
        return False
    # A single word says too little when others follow it, as in `draft-07`.
    may_go_on = len(words) > 1 or words in (["blocked"], ["depends"])
    parts = [_words(part) for part in (label, *re.split(r"[/:]|^\w-|^(?i:status|state)\W", label))]
    return any(sorted(part) == sorted(words) or (may_go_on and part[: len(words)] == words) for part in parts)


def _words(label: str) -> list[str]:
    return [_USUAL_WORD.get(word, word) for word in re.findall(r"[^\W_]+", label.lower()) if word not in _FILLERS]


def _normalised(label: str) -> str:
    return re.sub(r"[\W_]", "", label.lower()) or label
