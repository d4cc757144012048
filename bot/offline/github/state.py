"""The offline GitHub's state, and methods to set it up."""

import itertools
import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from bot.clock import Clock
from bot.github.deliveries import Delivery
from bot.history.change import Change
from bot.offline.github.model import (
    App,
    Check,
    Comment,
    Commit,
    DeliveryAttempt,
    Installation,
    Pull,
    PullEvent,
    Reaction,
    Repository,
    Review,
    ReviewThread,
    User,
)

EVERY_PERMISSION = {
    "metadata": "read",
    "members": "read",
    "checks": "read",
    "statuses": "read",
    "pull_requests": "write",
    "issues": "write",
    "contents": "write",
    "actions": "write",
    "workflows": "write",
}


class State:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self._ids = itertools.count(5_000_000_000)  # past 32 bits, as GitHub's are
        self.users: dict[str, User] = {}
        self.installations: dict[int, Installation] = {}
        self.repositories: dict[int, Repository] = {}
        self.names: dict[str, Repository] = {}  # in lower case; an old name stays until it is taken again
        self.comments: dict[int, tuple[Pull, Comment]] = {}
        self.inline_comments: dict[int, tuple[Pull, Comment]] = {}
        self.tokens: dict[str, tuple[Installation, datetime]] = {}
        self.attempts: list[DeliveryAttempt] = []  # added by the code that sends the deliveries
        self.to_redeliver: list[Delivery] = []
        self.points_left = 5000
        self.app = App(permissions=dict(EVERY_PERMISSION))
        self.largest_page = 100
        self.slug = "usher"
        self.bot = self.user("usher[bot]", type="Bot")
        self.viewer: User = self.bot  # the account that GraphQL takes the App to be

    def new_id(self) -> int:
        return next(self._ids)

    def _small_id(self) -> int:
        return self.new_id() - 4_000_000_000  # GraphQL's Int has 32 bits

    def user(self, login: str, **details: Any) -> User:
        """The user with this login, created if needed."""
        if login.lower() not in self.users:
            self.users[login.lower()] = User(details.pop("id", 0) or self._small_id(), login, **details)
        return self.users[login.lower()]

    def rename_user(self, old: str, new: str) -> None:
        self.users[new.lower()] = self.users.pop(old.lower())
        self.users[new.lower()].login = new

    def install(self, account: User, installation_id: int | None = None) -> Installation:
        installation_id = installation_id or self.new_id()
        made = Installation(installation_id, account, dict(EVERY_PERMISSION))
        return self.installations.setdefault(installation_id, made)

    def add_repository(self, full_name: str, **details: Any) -> Repository:
        """Creates a repository, with the App installed unless `installation` says otherwise."""
        login, name = full_name.split("/")
        owner = self.user(login, type="Organization")
        if "installation" not in details:
            known = (each for each in self.installations.values() if each.account == owner and not each.login)
            details["installation"] = next(known, None) or self.install(owner)
        repository = Repository(details.pop("id", 0) or self._small_id(), owner, name, **details)
        self.repositories[repository.id] = self.names[full_name.lower()] = repository
        return repository

    def rename(self, repository: Repository, full_name: str) -> None:
        login, repository.name = full_name.split("/")
        repository.owner = self.user(login, type="Organization")
        self.names[full_name.lower()] = repository

    def open_pull(self, repository: Repository, author: str | None, **details: Any) -> Pull:
        now, user = details.get("created_at") or self.clock.now(), self.user(author) if author else None
        given: dict[str, Any] = {"created_at": now, "updated_at": now, "head": f"{self.new_id():x}".ljust(40, "0")}
        given |= {"number": next(reversed(repository.pulls), 0) + 1, "commits": [Commit(user)]} | details
        pull = repository.pulls[given["number"]] = Pull(self.clock, repository, author=user, **given)
        return pull

    def add_comment(self, pull: Pull, author: User | None, body: str, comment_id: int | None = None) -> Comment:
        comment = Comment(comment_id or self.new_id(), author, body, self.clock.now())
        pull.comments.append(comment)
        pull.touch()
        self.comments[comment.id] = pull, comment
        return comment

    def add_inline_comment(
        self, pull: Pull, author: User | None, body: str, comment_id: int | None = None, in_reply_to: int | None = None
    ) -> Comment:
        comment = Comment(comment_id or self.new_id(), author, body, self.clock.now())
        if thread := next((each for each in pull.threads if each.comments[0].id == in_reply_to), None):
            thread.comments.append(comment)
        else:
            pull.threads.append(ReviewThread([comment]))
        pull.touch()
        self.inline_comments[comment.id] = pull, comment
        return comment

    def react(self, subject: Comment | Pull, by: User, content: str) -> None:
        if all((each.content, each.by) != (content, by) for each in subject.reacted):
            subject.reacted.append(Reaction(content, by, self.clock.now()))

    def add_check(self, repository: Repository, sha: str, check: Check) -> None:
        """Adds a check, replacing a check run with the same id or a status with the same name."""
        check.id, checks = check.id or self._small_id(), repository.checks.setdefault(sha, [])
        check.at = check.at or self.clock.now()
        checks[:] = [
            old
            for old in checks
            if old.id != check.id and not (old.is_status and check.is_status and old.name == check.name)
        ]
        checks.append(check)

    def pull_of(self, path: str) -> Pull | None:
        """The pull request or issue that a REST path is about."""
        if not (found := re.match(r"/repos/([^/]+/[^/]+)/(issues|pulls)/(comments/)?(\d+)", path)):
            return None
        if found[3]:
            return (self.comments if found[2] == "issues" else self.inline_comments).get(int(found[4]), (None,))[0]
        repository = self.names.get(found[1].lower())
        return repository.pulls.get(int(found[4])) if repository else None

    def edit_comment(self, comment_id: int, body: str, by: User) -> Comment:
        pull, comment = self.comments[comment_id]
        comment.body, comment.edited_at, comment.editor = body, self.clock.now(), by
        pull.touch()
        return comment

    def delete_comment(self, comment_id: int, by: User | None = None) -> None:
        """Deletes a comment and adds the deletion to the timeline. By default a maintainer deletes it."""
        pull, comment = self.comments.pop(comment_id)
        pull.comments.remove(comment)
        pull.timeline.append(
            PullEvent("CommentDeletedEvent", self.clock.now(), comment.author, by or self.user("maintainer"))
        )

    def token_for(self, repository: Repository, login: str = "github-actions[bot]", **permissions: str) -> str:
        """Makes a token like a workflow's, with an account and permissions that are separate from the App's."""
        user = self.user(login, type="Bot" if login.endswith("[bot]") else "User")
        installation = Installation(self.new_id(), repository.owner, permissions, login=user)
        self.installations[installation.id] = installation
        self.tokens[token := f"ghs_{installation.id}"] = installation, self.clock.now() + timedelta(days=10_000)
        return token

    def add_history(self, repository: Repository, changes: Iterable[Change]) -> None:
        """Adds changes as merged pull requests. Whoever reviewed or merged one becomes a collaborator.

        Where a change does not say who approved it, its first reviewer did.
        """
        for change in changes:
            details = {key: getattr(change, key) for key in ("number", "title", "created_at", "files", "labels")}
            pull = self.open_pull(repository, change.author, **details)
            merger = self.user(change.merged_by) if change.merged_by else None
            pull.merge(merger, change.merged_at)
            reviewers = [self.user(login) for login in change.reviewers]
            approvers = change.reviewers[:1] if change.approvers is None else change.approvers
            for login in dict.fromkeys([*change.reviewers, *approvers]):
                state, at = "APPROVED" if login in approvers else "COMMENTED", change.reviewed_at.get(login)
                pull.reviews.append(Review(self.user(login), state, pull.head, at or change.merged_at))
            repository.collaborators |= {user: "write" for user in (*reviewers, merger) if user}
