"""Detecting work-in-progress titles and hold labels."""

import re
from collections.abc import Iterable

_PHRASE = r"wip|draft|dnm|work[ -]in[ -]progress|(?:do[ _-]?not|don['’]?t)[ _-](?:merge|review|submit)(?: yet)?"
_DELIMITED = re.compile(rf"(?:^|[\[(,/|]|[:-] )\W{{0,3}}(?:{_PHRASE}) ?(?:[\]),/|:!]|- |\W*$)", re.IGNORECASE)
_PREFIX_OR_CAPITALS = re.compile(
    r"^\W*(?:🚧|(?i:wip)(?![\w-]))|\bWIP\W*$|\b(?:DO[ _-]NOT|DON['’]?T)[ _-](?:MERGE|REVIEW)\b"
)


def is_work_in_progress(title: str) -> bool:
    """True for `[WIP] x`, `Draft: x` and `x (do not merge)`, but not for `Wipe x` or `Do not merge empty rows`."""
    title = re.sub(r"^\w+\((?!(?i:wip))[\w-]+\)", "", title)  # in `fix(draft): x` it is a part of the project
    return bool(_DELIMITED.search(title) or _PREFIX_OR_CAPITALS.search(title))


def hold_labels_among(labels: Iterable[str], holds: Iterable[str]) -> list[str]:
    """The labels that match a hold label, ignoring case and punctuation. A part may match: `do-not-merge/hold`."""
    wanted = set(map(_normalised, holds))
    return [label for label in labels if wanted & {*map(_normalised, [label, *re.split(r"[/:]|^\w-", label)])} - {""}]


def _normalised(label: str) -> str:
    return re.sub(r"[\W_]", "", label.lower()) or label
