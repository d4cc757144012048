"""Parsing recorded payloads. Most fields are optional, since a hand-written payload may leave them out."""

from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec

from bot.errors import BadInput
from bot.github.nodes import Account
from bot.offline.replay.recordings import Recorded, RecordedReview

Number = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
_LATEST = datetime(9000, 1, 1, tzinfo=UTC)
_REQUIRED_KEYS = {
    "pull_request": ("pull_request", "repository"),
    "pull_request_review": ("pull_request", "repository"),
    "pull_request_review_comment": ("pull_request", "comment", "repository"),
    "pull_request_review_thread": ("pull_request", "repository"),
    "issues": ("issue", "repository"),
    "issue_comment": ("issue", "comment", "repository"),
}


class Named(msgspec.Struct):
    name: str = ""
    slug: str = ""


class Identified(msgspec.Struct):
    id: Number = 0


class Ref(msgspec.Struct):
    ref: str = ""
    sha: str = ""
    repo: Identified | None = None


class ParsedRepository(msgspec.Struct):
    full_name: Annotated[str, msgspec.Meta(pattern=r"^[\w-]+/[\w.-]*[\w-][\w.-]*\Z")]
    id: Number = 0
    private: bool = False
    default_branch: str = "main"
    owner: Account | None = None
    updated_at: datetime | None = None


class ParsedInstallation(msgspec.Struct):
    id: Number
    account: Account | None = None
    updated_at: datetime | None = None


class ParsedThread(msgspec.Struct):
    number: Annotated[int, msgspec.Meta(ge=1, lt=2**31)]
    title: str = ""
    body: str | None = None
    user: Account | None = None
    author_association: str = "NONE"
    labels: list[Named] = []
    state: str = "open"
    locked: bool = False
    draft: bool | None = None
    created_at: datetime | None = None
    updated_at: datetime | None = None
    closed_at: datetime | None = None
    merged: bool | None = None
    merged_at: datetime | None = None
    merged_by: Account | None = None
    head: Ref | None = None
    base: Ref | None = None
    commits: Number | None = None
    mergeable: bool | None = None
    stack: Any = None
    requested_reviewers: list[Account | None] = []
    assignees: list[Account | None] = []
    requested_teams: list[Named] = []
    pull_request: Any = None  # on an issue that is a pull request


class ParsedComment(msgspec.Struct):
    id: Number = 0
    user: Account | None = None
    body: str | None = None
    created_at: datetime | None = None
    in_reply_to_id: Number | None = None


class ParsedReviewThread(msgspec.Struct):
    comments: list[Identified] = []


class ParsedCheck(msgspec.Struct):
    name: str
    head_sha: str
    id: Number = 0
    check_suite: Identified | None = None
    conclusion: str | None = None
    details_url: str | None = None
    completed_at: datetime | None = None


class ParsedRun(msgspec.Struct):
    id: Number
    head_sha: str
    workflow_id: int = 0
    check_suite_id: int = 0
    event: str = "pull_request"
    created_at: datetime | None = None
    run_attempt: int = 1
    conclusion: str | None = None
    updated_at: datetime | None = None


class ParsedPayload(msgspec.Struct):
    action: str | None = None
    sender: Account | None = None
    installation: ParsedInstallation | None = None
    repository: ParsedRepository | None = None
    repositories: list[ParsedRepository] | None = None
    repositories_added: list[ParsedRepository] | None = None
    repositories_removed: list[ParsedRepository] | None = None
    pull_request: ParsedThread | None = None
    issue: ParsedThread | None = None
    comment: ParsedComment | None = None
    review: RecordedReview | None = None
    review_thread: ParsedReviewThread | None = msgspec.field(default=None, name="thread")
    requested_reviewer: Account | None = None
    assignee: Account | None = None
    label: Named | None = None
    check_run: ParsedCheck | None = None
    workflow_run: ParsedRun | None = None
    # A status:
    sha: str | None = None
    state: str | None = None
    context: str | None = None
    target_url: str | None = None
    updated_at: datetime | None = None

    @property
    def thread(self) -> ParsedThread | None:
        return self.pull_request or self.issue

    @property
    def moment(self) -> datetime | None:
        thread = self.thread
        times = [self.comment.created_at if self.comment else None, self.review.submitted_at if self.review else None]
        if thread:
            times.append(thread.created_at)
        if thread and self.action != "opened":
            times += [thread.updated_at, thread.closed_at, thread.merged_at]
        if not thread:
            times += [part.updated_at for part in (self, self.workflow_run, self.installation) if part]
            times += [self.check_run.completed_at] if self.check_run else []
        return max((with_timezone(time) for time in times if time), default=None)

    def accounts(self) -> list[Account]:
        thread = self.thread
        named = [
            self.comment and self.comment.user,
            self.review and self.review.user,
            self.requested_reviewer,
            self.assignee,
        ]
        named += [thread.user, thread.merged_by, *thread.requested_reviewers, *thread.assignees] if thread else []
        return [account for account in (*named, self.sender) if account and account.login]


def with_timezone(moment: datetime) -> datetime:
    """The time with a zone, UTC by default, and capped so that adding to it cannot overflow."""
    return min(moment if moment.tzinfo else moment.replace(tzinfo=UTC), _LATEST)


def read_payload(recorded: Recorded) -> ParsedPayload:
    try:
        parsed = msgspec.convert(recorded.entry.payload, ParsedPayload, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"{recorded.place}: {error}") from None
    event, parsed.action = recorded.entry.event, parsed.action and parsed.action.strip().lower()
    for key in _REQUIRED_KEYS.get(event, ()):
        if not getattr(parsed, key):
            raise BadInput(f"{recorded.place}: a {event} payload needs `{key}`")
    return parsed
