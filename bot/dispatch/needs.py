"""The permissions and events that features need."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Need:
    """Permissions and events that the App must have. Any but the basics is a choice at set-up."""

    name: str
    purpose: str
    permissions: dict[str, str]
    events: tuple[str, ...] = ()


BASICS = Need(
    "basics",
    "Welcome, reviewers, commands, topics, cc lines and reminders",
    {"metadata": "read", "contents": "read", "issues": "read", "pull_requests": "write"},
    ("pull_request", "pull_request_review", "issue_comment", "repository"),
)
TEAMS = Need("teams", "Teams in CODEOWNERS and in cc lines", {"members": "read"})
