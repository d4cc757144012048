"""The permissions and events that features need."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Need:
    """Permissions and events that the App must have. All but the basics and standard needs are choices at set-up."""

    name: str
    purpose: str
    permissions: dict[str, str]
    events: tuple[str, ...] = ()
    starts_workflows: bool = False  # whether it works only if what Usher does can start a workflow
    is_standard: bool = False  # whether every new App gets it


BASICS = Need(
    "basics",
    "Welcome, reviewers, commands, topics, cc lines, stages and reminders",
    {"metadata": "read", "contents": "read", "issues": "read", "pull_requests": "write"},
    ("pull_request", "pull_request_review", "pull_request_review_comment", "issue_comment", "repository"),
)
# Usher works without the needs below, and lacks only what each one's `purpose` names.
CHECKS = Need(
    "checks",
    "Knowing when checks fail",
    {"checks": "read", "statuses": "read"},
    ("status", "check_run"),
    is_standard=True,
)
RESOLVED_THREADS = Need(
    "threads", "Knowing at once when a review thread is resolved", {}, ("pull_request_review_thread",), is_standard=True
)
TEAMS = Need("teams", "Teams in the config, CODEOWNERS and cc lines", {"members": "read"})
