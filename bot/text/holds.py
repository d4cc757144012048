"""How people say, in a title or a label, that a pull request is not ready."""

import re
from collections.abc import Iterable

_PHRASE = r"wip|draft|dnm|work[ -]in[ -]progress|(?:do[ _-]?not|don['’]?t)[ _-](?:merge|review|submit)(?: yet)?"
_SET_APART = re.compile(rf"(?:^|[\[(,/|]|[:-] )\W{{0,3}}(?:{_PHRASE}) ?(?:[\]),/|:!]|- |\W*$)", re.IGNORECASE)
_SHOUTED = re.compile(r"^\W*(?:🚧|(?i:wip)(?![\w-]))|\bWIP\W*$|\b(?:DO[ _-]NOT|DON['’]?T)[ _-](?:MERGE|REVIEW)\b")


def is_work_in_progress(title: str) -> bool:
    """True for `[WIP] x`, `Draft: x` and `x (do not merge)`, but not for `Wipe x` or `Do not merge empty rows`."""
    title = re.sub(r"^\w+\((?!(?i:wip))[\w-]+\)", "", title)  # in `fix(draft): x` it is a part of the project
    return bool(_SET_APART.search(title) or _SHOUTED.search(title))


def hold_labels_among(labels: Iterable[str], holds: Iterable[str]) -> list[str]:
    """Letter case and punctuation do not count, and a part will do: `do-not-merge/hold`, `status: blocked`."""
    wanted = set(map(_letters, holds))
    return [label for label in labels if wanted & {*map(_letters, [label, *re.split(r"[/:]|^\w-", label)])} - {""}]


def _letters(label: str) -> str:
    return re.sub(r"[\W_]", "", label.lower()) or label
