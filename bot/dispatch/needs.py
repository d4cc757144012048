"""The permissions and events that features need."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Need:
    """Permissions and events that the App must have. Any but the basics is a choice at set-up."""

    name: str
    purpose: str
    permissions: dict[str, str]
    events: tuple[str, ...] = ()
    starts_workflows: bool = False  # whether it works only if what Usher does can start a workflow


BASICS = Need(
    "basics",
    "Welcome, reviewers, commands, topics, cc lines, stages and reminders",
    {"metadata": "read", "contents": "read", "issues": "read", "pull_requests": "write"},
    ("pull_request", "pull_request_review", "pull_request_review_comment", "issue_comment", "repository"),
)
TEAMS = Need("teams", "Teams in the config, CODEOWNERS and cc lines", {"members": "read"})
