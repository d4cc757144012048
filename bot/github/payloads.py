"""The parts of a webhook payload that Usher uses and stores.

A payload only identifies the event and its subject. The current state is fetched when the job runs.
"""

from datetime import datetime

import msgspec

from bot.github.nodes import Account

LARGEST_PAYLOAD = 25 * 1024 * 1024  # bytes; GitHub's own limit


class Part(msgspec.Struct, omit_defaults=True):
    pass


class InstallationPart(Part):
    id: int
    account: Account | None = None


class RepositoryPart(Part):
    id: int
    full_name: str
    private: bool = True
    owner: Account | None = None


class ThreadPart(Part):
    number: int
    updated_at: datetime | None = None
    merged: bool | None = None
    pull_request: Part | None = None  # on an issue that is a pull request
    # The title and body are stored only with a command, to record what they were when the command was given.
    title: str | None = None
    body: str | None = None


class CommentPart(Part, kw_only=True):
    id: int
    user: Account | None = None
    body: str | None = None
    created_at: datetime


class ReviewPart(Part):
    id: int
    user: Account | None = None
    body: str | None = None
    submitted_at: datetime | None = None


class CheckPart(Part):
    head_sha: str
    conclusion: str | None = None


class Payload(Part):
    action: str | None = None
    installation: InstallationPart | None = None
    repository: RepositoryPart | None = None
    sender: Account | None = None
    pull_request: ThreadPart | None = None
    issue: ThreadPart | None = None
    comment: CommentPart | None = None
    review: ReviewPart | None = None
    check_run: CheckPart | None = None
    sha: str | None = None  # of a status
    state: str | None = None
    repositories: list[RepositoryPart] | None = None
    repository_selection: str | None = None
    repositories_added: list[RepositoryPart] | None = None
    repositories_removed: list[RepositoryPart] | None = None

    @property
    def thread(self) -> ThreadPart | None:
        return self.pull_request or self.issue

    @property
    def said(self) -> CommentPart | None:
        """The comment, or the review's summary."""
        if (review := self.review) and review.submitted_at:
            return CommentPart(id=review.id, user=review.user, body=review.body, created_at=review.submitted_at)
        return self.comment

    @property
    def commit(self) -> str | None:
        return self.check_run.head_sha if self.check_run else self.sha

    @property
    def has_passed(self) -> bool:
        """Whether the payload reports a status or a check run that succeeded, was skipped or was neutral."""
        return (self.check_run.conclusion if self.check_run else self.state) in ("success", "skipped", "neutral")


decode_payload = msgspec.json.Decoder(Payload).decode
