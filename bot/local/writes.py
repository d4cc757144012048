"""Formatting writes to GitHub for the terminal."""

import re
import textwrap
from typing import Any, Protocol

from bot.terminal import printable


class AnyWrite(Protocol):
    @property
    def method(self) -> str: ...
    @property
    def path(self) -> str: ...
    @property
    def body(self) -> Any: ...


def describe(write: AnyWrite) -> str:
    method, path, body = write.method, write.path, write.body or {}
    if "body" in body:
        heading = "Edits its comment to read:" if method == "PATCH" else "Comments:"
        lines = map(printable, _plain_text(body["body"]).split("\n"))
        return "\n".join([heading, "", *(f"  │ {line}".rstrip() for line in lines), ""])
    is_adding, names = (
        method == "POST",
        ", ".join(x for each in body.values() if type(each) is list for x in each),
    )
    if path.endswith("/requested_reviewers"):
        return f"{'Requests a review from' if is_adding else 'Withdraws the request for'} {names}."
    if path.endswith("/assignees"):
        return f"{'Assigns' if is_adding else 'Unassigns'} {names}."
    if label := re.search(r"/issues/\d+/labels/?(.*)", path):
        return printable(f"Adds the label {names}." if is_adding else f"Removes the label {label[1]}.")
    if path.endswith("/reactions"):
        return f"Reacts with {body['content']}."
    if path.endswith("/merge"):
        message = "\n".join(map(printable, f"{body['commit_title']}\n\n{body['commit_message']}".strip().split("\n")))
        return f"Merges {printable(body['sha'][:7])} as:\n\n{textwrap.indent(message, '  │ ', bool)}\n"
    return f"{method} {path}"


def _plain_text(markdown: str) -> str:
    """Removes hidden markers and tags, except in code spans."""
    markup = r"(`[^`\n]*`)|<!--.*?-->|</?(?:details|summary|sub)>|\*\*"
    text = re.sub(markup, lambda found: found[1] or "", markdown)
    text = re.sub(r"^ \* |^   ", "", text, flags=re.MULTILINE).replace(
        "Why these reviewers\n\n", "Why these reviewers:\n"
    )
    return re.sub(r"\n{3,}", "\n\n", text).strip()
