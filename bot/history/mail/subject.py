"""What a subject's leading tags say: reply or not, which revision, which part of a series."""

import re
from functools import lru_cache

import msgspec

_PREFIX = re.compile(
    r"\s*(?:\[(?P<tags>[^][]*)\]:?|(?P<reply>re|aw|sv|回复|答复) ?[:：]|fwd?:"
    r"|(?P<ping>ping\b[\^*x #\d]{0,6}(?::|(?=\[))))",
    re.IGNORECASE,
)
_PART = re.compile(r"(?<![\d.])(\d{1,4}) ?(?:/|of) ?(\d{1,4})\b")
_REVISION = re.compile(r"(?:\b|(?<=patch)|(?<=rfc))v(\d{1,3})(?![\d.])")
_PATCH = re.compile(r"\b(?:patch|rfa|wwwdocs)")
# A backport repeats a patch that was already reviewed. Committed patches and pull requests ask for no review.
_NEEDS_NO_REVIEW = re.compile(
    r"\b(?:autosel|stable|backport|committed|pushed|applied|pull)\b|\bv?\d\.\d+\.[xy]\b|patch (?:\d|v[4-9])\.\d+\b"
)


class Subject(msgspec.Struct, frozen=True, gc=False):
    title: str
    topic_tags: str  # such as `[net] `, each in brackets of its own
    is_reply: bool
    is_ping: bool
    says_patch: bool
    needs_no_review: bool
    revision: int | None
    part: int | None
    total: int | None

    @property
    def key(self) -> str:
        """The normalised title, which a patch shares with its revisions and their replies."""
        return "".join(filter(str.isalnum, self.title.casefold()))


@lru_cache(maxsize=1024)
def parse_subject(text: str) -> Subject:
    prefixes = []
    position = 0
    while prefix := _PREFIX.match(text, position):
        prefixes.append(prefix)
        position = prefix.end()
    title = text[position:].strip()
    tags = " ".join(prefix["tags"] or "" for prefix in prefixes).lower().replace("_", " ")
    part, revision = _PART.search(tags), _REVISION.search(tags)
    return Subject(
        title=title,
        topic_tags="".join(
            f"[{tag}] " for prefix in prefixes if (tag := prefix["tags"]) and not _says_patch(tag.lower())
        ),
        is_reply=any(prefix["reply"] for prefix in prefixes),
        is_ping=any(prefix["ping"] for prefix in prefixes) or bool(re.search(r"\bping", tags)),
        says_patch=_says_patch(tags) or title.startswith("wwwdocs:"),
        needs_no_review=bool(_NEEDS_NO_REVIEW.search(tags)),
        revision=int(revision[1]) if revision else None,
        part=int(part[1]) if part else None,
        total=int(part[2]) if part else None,
    )


def _says_patch(tags: str) -> bool:
    return any(pattern.search(tags) for pattern in (_PART, _REVISION, _PATCH))
