"""The offline GitHub's data model."""

from collections.abc import MutableMapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from bot.clock import Clock
from bot.github.deliveries import Delivery

_EDIT_EVENTS = {"base": "BaseRefChangedEvent", "title": "RenamedTitleEvent"}


@lru_cache(maxsize=4096)
def stamp(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None


@dataclass(eq=False)
class User:
    id: int
    login: str
    type: str = "User"  # or Bot, Organization, or Team with org/team as its login
    busy: bool = False
    busy_until: datetime | None = None
    members: list["User"] = field(default_factory=list)


@dataclass
class App:
    name: str = "Usher"
    owner: str = "made-up"
    is_public: bool = False
    permissions: dict[str, str] = field(default_factory=dict)
    events: list[str] = field(default_factory=list)
    hook: dict[str, str] = field(default_factory=dict)  # url, secret, content_type, insecure_ssl
    private_key: str = ""


@dataclass(eq=False)
class Installation:
    id: int
    account: User
    permissions: dict[str, str]
    suspended: bool = False
    has_every_repository: bool = True  # False if only selected repositories of its account
    may_read_teams: bool = True  # False for a classic token without the scope `read:org`
    # Other tokens, such as a workflow's, are modelled as installations too. This is the account that such a token
    # acts as. It is None for an installation of Usher's App.
    login: User | None = None


class Reaction(NamedTuple):
    content: str
    by: User
    at: datetime


@dataclass(eq=False)
class Comment:
    id: int
    author: User | None
    body: str
    at: datetime
    reacted: list[Reaction] = field(default_factory=list)
    is_mailed: bool = False
    edited_at: datetime | None = None
    editor: User | None = None

    @property
    def reactions(self) -> list[str]:
        return list(dict.fromkeys(each.content for each in self.reacted))


@dataclass
class Review:
    author: User | None
    state: str
    commit: str
    at: datetime
    edited_at: datetime | None = None
    body: str = ""
    id: int = 0


@dataclass
class ReviewThread:
    comments: list[Comment]
    is_resolved: bool = False


@dataclass
class Commit:
    author: User | None  # None if the author is unknown
    message: str = "A change"
    # By default a commit dates from the pull request's opening. After a push, the last commit dates from that push.
    at: datetime | None = None


@dataclass
class Run:
    """A run of a workflow, which is also a check suite."""

    id: int
    workflow_id: int
    conclusion: str | None
    event: str = "pull_request"
    # The run was on this pull request's branch. The default is the first pull request whose head is the run's commit.
    pull: "Pull | None" = None
    created_at: datetime | None = None  # by default when the pull request was opened
    attempt: int = 1
    started_at: datetime | None = None
    path: str = ".github/workflows/test.yml"


@dataclass
class Check:
    """A check run or a commit status. GitHub keeps every run of a check, but only the last state of a status."""

    name: str
    result: str = "SUCCESS"  # or PENDING, FAILURE...
    url: str | None = None
    is_status: bool = False
    run: Run | None = None  # None for a check by another App
    id: int = 0
    at: datetime | None = None


@dataclass
class BranchRule:
    """What a branch requires of reviews."""

    approvals: int = 0
    needs_owners: bool = False
    is_of_a_ruleset: bool = False  # or else a classic protection


class PullEvent(NamedTuple):
    kind: str
    at: datetime
    person: User | None = None  # the reviewer or the assignee
    actor: User | None = None
    label: str = ""
    previous_title: str = ""


@dataclass(eq=False)
class Repository:
    id: int
    owner: User
    name: str
    installation: Installation | None
    private: bool = False
    archived: bool = False
    default_branch: str = "main"
    files: MutableMapping[str, str] = field(default_factory=dict)  # on the default branch
    collaborators: dict[User, str] = field(default_factory=dict)  # each with read, write or admin
    pulls: dict[int, "Pull"] = field(default_factory=dict)  # issues too
    added_at: dict[str, datetime] = field(default_factory=dict)  # when a file reached the default branch
    hidden_from_workflows: set[User] = field(default_factory=set)  # collaborators whose access is through a team
    missing_labels: set[str] = field(default_factory=set)  # every other label exists
    has_issues: bool = True
    has_merge_queue: bool = False
    lists_past_pulls: bool = True
    protected_branches: dict[str, BranchRule] = field(default_factory=dict)
    checks: dict[str, list[Check]] = field(default_factory=dict)  # by commit, oldest first
    runs: dict[str, list[Run]] = field(default_factory=dict)  # by commit, oldest first

    @property
    def full_name(self) -> str:
        return f"{self.owner.login}/{self.name}"

    @property
    def head(self) -> str:
        return f"{hash(tuple(self.files.items())) % 2**160:040x}"

    def can_write(self, user: User | None) -> bool:
        return user is not None and self.collaborators.get(user) in ("write", "admin")


@dataclass(eq=False)
class Pull:
    """A pull request or an issue."""

    clock: Clock
    repository: Repository
    number: int
    author: User | None
    created_at: datetime
    updated_at: datetime
    title: str = "A change"
    body: str = ""
    association: str = "NONE"
    labels: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    reacted: list[Reaction] = field(default_factory=list)
    is_issue: bool = False
    closed: bool = False
    locked: bool = False
    draft: bool = False
    base: str = "main"
    branch: str = ""  # if it is in this repository, not in a fork
    head: str = ""
    files: list[str] = field(default_factory=list)
    renames: dict[str, str] = field(default_factory=dict)  # new path to old
    head_files: dict[str, str] = field(default_factory=dict)
    commits: list[Commit] = field(default_factory=list)
    reviews: list[Review] = field(default_factory=list)
    threads: list[ReviewThread] = field(default_factory=list)
    assignees: list[User] = field(default_factory=list)
    requested: list[User] = field(default_factory=list)
    timeline: list[PullEvent] = field(default_factory=list)
    conflicts: bool = False
    has_diff: bool = True  # False if GitHub cannot compute the diff
    # After a push to either branch, GitHub does not test the merge again until someone asks about conflicts.
    is_merge_tested: bool = True
    refuses_comments: bool = False  # as if a permission were missing
    # GitHub's decision can be null whatever the branch's rules are (runatlantis/atlantis#6373).
    review_decision: str | None = None
    stacked: bool = False
    queued: bool = False
    merged_at: datetime | None = None
    merged_by: User | None = None
    closed_at: datetime | None = None
    closed_by: User | None = None
    commit_message: str = ""
    body_edited_at: datetime | None = None
    committed_at: datetime | None = None  # when the head last changed; None if it never has

    def __setattr__(self, name: str, value: object) -> None:
        """Records each closing, and each change of the base, the title or the description, as GitHub does."""
        if name in ("base", "title", "body") and vars(self).get(name, value) != value:
            if name == "body":
                self.body_edited_at = self.clock.now()
            else:
                self.timeline.append(PullEvent(_EDIT_EVENTS[name], self.clock.now(), previous_title=self.title))
        if name == "closed" and vars(self).get(name, value) != value:
            self.closed_at = self.clock.now() if value else None
        if name == "head" and vars(self).get(name, value) != value:
            self.committed_at = self.clock.now()
        super().__setattr__(name, value)

    def touch(self) -> None:
        self.updated_at = max(self.updated_at, self.clock.now())

    @property
    def source(self) -> tuple[int, str]:
        """The id of the repository that holds its branch, and the branch."""
        return (self.repository.id, self.branch) if self.branch else (self.number, "patch-1")

    def request(self, reviewer: User, at: datetime, by: User | None = None) -> None:
        if reviewer not in self.requested:
            self.requested.append(reviewer)
            self.timeline.append(PullEvent("ReviewRequestedEvent", at, reviewer, by))

    def withdraw(self, reviewer: User, at: datetime, by: User | None = None) -> None:
        self.requested = [each for each in self.requested if each != reviewer]
        self.timeline.append(PullEvent("ReviewRequestRemovedEvent", at, reviewer, by))

    def assign(self, person: User, by: User | None) -> None:
        if person not in self.assignees:
            self.assignees.append(person)
            self.timeline.append(PullEvent("AssignedEvent", self.clock.now(), person, by))

    def add_label(self, name: str, by: User | None) -> None:
        self.labels = list(dict.fromkeys([*self.labels, name]))
        self.timeline.append(PullEvent("LabeledEvent", self.clock.now(), actor=by, label=name))

    def remove_label(self, name: str, by: User | None) -> None:
        self.labels = [each for each in self.labels if each != name]
        self.timeline.append(PullEvent("UnlabeledEvent", self.clock.now(), actor=by, label=name))

    def force_push(self, head: str, by: User | None) -> None:
        """Replaces the head, and points every earlier approval at the new head.

        GitHub does that to approvals only sometimes (max-sixty/tend#884).
        """
        self.head = head
        self.timeline.append(PullEvent("HeadRefForcePushedEvent", self.clock.now(), actor=by))
        self.touch()
        for review in self.reviews:
            if review.state == "APPROVED":
                review.commit = head

    def add_review(self, review: Review) -> None:
        self.reviews.append(review)
        self.updated_at = max(self.updated_at, review.at)
        self.requested = [each for each in self.requested if each != review.author]

    def dismiss(self, reviewer: User | None, by: User | None) -> None:
        for review in self.reviews:
            if review.author is reviewer and review.state in ("APPROVED", "CHANGES_REQUESTED"):
                review.state = "DISMISSED"
        self.timeline.append(PullEvent("ReviewDismissedEvent", self.clock.now(), actor=by))
        self.touch()

    def merge(self, by: User | None, at: datetime) -> None:
        self.closed, self.merged_by, self.merged_at, self.updated_at = True, by, at, at
        self.closed_at = at


class DeliveryAttempt(NamedTuple):
    delivery: Delivery
    at: datetime
    succeeded: bool
    failure_status: int = 503


def may_see(installation: Installation | None, repository: Repository) -> bool:
    is_token = installation and installation.login and installation.account is repository.owner
    return bool(is_token) or installation in (None, repository.installation)
