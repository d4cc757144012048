"""What a run tells its log and its step summary. No title, comment or path of a pull request is ever printed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from bot.dispatch.markup import code, plain
from bot.records.asks import Ask

MOST_THREADS = 500  # in the summary, which GitHub drops past 1 MiB
# By the method and the end of the path: what a write does, and the permission that it needs.
_WRITES = {
    r"POST .*/comments": ("posted a comment", "pull-requests: write"),
    r"PATCH .*/comments/\d+": ("updated its comment", "pull-requests: write"),
    r"DELETE .*/comments/\d+": ("deleted a comment of its own", "pull-requests: write"),
    r"POST .*/comments/\d+/reactions": ("answered a command", "pull-requests: write"),
    r"POST .*/reactions": ("marked it as greeted", "pull-requests: write"),
    r".*/lock": ("unlocked the issue that keeps preferences for a moment", "issues: write"),
    r".*/requested_reviewers": ("changed the requests for review", "pull-requests: write"),
    r".*/labels(?:/.*)?": ("changed the stage label", "pull-requests: write"),
    r".*/assignees": ("changed the assignee", "pull-requests: write"),
    r"PUT .*/merge": ("merged it", "contents: write"),
    r".*/rerun-failed-jobs": ("reran the failed jobs", "actions: write"),
    r".*/issues(?:/\d+)?": ("made the issue that keeps preferences", "issues: write"),
}
_VERBS = {"suggested": "asked", "mentioned": "counted as asked", "told": "told", "passed_over": "passed over"}


def describe_write(method: str, path: str) -> tuple[str, str]:
    """Returns what a write does, in words for the summary, and the permission that it needs."""
    return next(both for pattern, both in _WRITES.items() if re.fullmatch(pattern, f"{method} {path}"))


class Report:
    def __init__(self) -> None:
        self.done: defaultdict[int, dict[str, None]] = defaultdict(dict)
        self.notes: list[str] = []

    def add(self, number: int, line: str) -> None:
        self.done[number][line] = None

    def add_asks(self, number: int, asks: Iterable[Ask]) -> None:
        for ask in asks:
            if ask.reason:
                verb = _VERBS.get(ask.kind, "noted")
                self.add(number, f"{verb} **{plain(ask.login)}**, who {ask.reason}")

    def write(self, file: Path | None, notices: Mapping[str, str], problem: str) -> None:
        lines = ["### Usher", "", *self.notes, ""]
        for number, done in list(self.done.items())[:MOST_THREADS]:
            lines += [f"- #{number}" if number else "- The repository", *(f"  - {line}" for line in list(done)[:30])]
        lines += [] if self.done or self.notes or problem else ["There was nothing to do."]
        problems = [line for text in notices.values() for line in text.splitlines()] + [problem] * bool(problem)
        lines += (
            ["", "#### What needs your attention", *(f"- {code(line, 1000)}" for line in problems)] if problems else []
        )
        if file:
            with file.open("a", encoding="utf-8") as summary:
                summary.write("\n".join(lines) + "\n")
        print(f"Pull requests and issues that Usher acted on: {len(self.done)}.", *self.notes, sep="\n")
        for subject, text in notices.items():
            for line in text.splitlines():
                place = re.match(r"(\.github/usher\.ya?ml)(?:, line (\d+))?", line) if subject == "config" else None
                where = f" file={place[1]},line={place[2] or 1}" if place else ""
                print(annotation("error" if subject == "config" else "warning", line, where))


def annotation(level: str, text: str, where: str = "") -> str:
    """Formats an annotation as a one-line workflow command, escaped so that the text cannot start another command."""
    escaped = text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A").replace("##[", "## [")
    return f"::{level}{where}::{escaped}"
