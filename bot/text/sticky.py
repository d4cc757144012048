"""The one comment that Usher keeps on a pull request, in tvm-bot's format, and the hidden key on all our comments."""

import re

MARKER = "<!---bot-comment-->"
STICKY = "sticky"  # the hidden key of that one comment
REPLY = "reply:"  # starts the hidden key of a reply to a command
GREETING = ""  # the key under which the paragraph above the sections is kept
CCS = "ccs"  # the key of the section that names the reviewers
WAITING = "waiting"  # the key of the section that says why nobody is asked just now
FOOTER = "<sub>Usher · `/usher help` · `/usher optout` stops mentions of you</sub>"
# GitHub allows 65,536 characters. The rest is left for the seal, the hidden line that holds the Action's state.
LONGEST_COMMENT = 45_000

_SECTION = re.compile(r"<!--bot-comment-([a-z][a-z-]+)-start-->(.*?)<!--bot-comment-\1-end-->", re.DOTALL)
_HIDDEN_KEY = re.compile(r"<!--usher:([\w:.-]+)-->")


def with_key(text: str, key: str) -> str:
    return f"{text[:LONGEST_COMMENT]}\n\n<!--usher:{key}-->"


def key_of(body: str) -> str | None:
    keys: list[str] = _HIDDEN_KEY.findall(body)
    return keys[-1] if keys else None


def reply_key(said_id: int, *, is_in_review: bool = False, is_inline: bool = False) -> str:
    """The hidden key of the reply to a comment, a review or an inline comment. GitHub numbers each kind apart."""
    return f"{REPLY}{'review-' if is_in_review else 'inline-' if is_inline else ''}{said_id}"


def parse(body: str) -> dict[str, str]:
    """The greeting and each section. What someone added by hand counts as part of the greeting, so it is kept."""
    body = body.replace("\r\n", "\n")
    rest = _HIDDEN_KEY.sub("", _SECTION.sub("", body)).replace(MARKER, "").replace(FOOTER, "").strip()
    sections = {key: text.strip().removeprefix("* ").replace("\n   ", "\n") for key, text in _SECTION.findall(body)}
    return {GREETING: rest} | sections


def render(parts: dict[str, str]) -> str:
    sections = "".join(
        f"<!--bot-comment-{key}-start-->\n * {_indented(text)}<!--bot-comment-{key}-end-->"
        for key, text in parts.items()
        if key != GREETING and text
    )
    return with_key("\n\n".join(filter(None, [MARKER, parts.get(GREETING), sections, FOOTER])), STICKY)


def _indented(text: str) -> str:
    return re.sub(r"\n(?=[^\n])", "\n   ", text)
