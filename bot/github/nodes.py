"""Types of GitHub's GraphQL responses. A field has a default where some query leaves it out."""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import msgspec

from bot.history.machines import is_machine
from bot.text import sticky
from bot.text.remarks import MOST_READ, is_for_usher

T = TypeVar("T")

MAINTAINERS = ("OWNER", "MEMBER", "COLLABORATOR")  # values of `author_association`


class Node(msgspec.Struct, rename="camel"):
    pass


class Account(msgspec.Struct, frozen=True, kw_only=True):
    """A user, bot or team (org/team). Field names are those of webhooks and REST; the queries use aliases."""

    id: int = 0
    login: str = ""
    type: str = "User"

    @property
    def is_person(self) -> bool:
        """Whether it is a person, and not a machine, a team or a deleted account."""
        return self.type == "User" and self.id > 0 and not is_machine(self.login)

    @property
    def is_machine(self) -> bool:
        """Whether it is an App, or an ordinary account with a bot-like name."""
        return self.type == "Bot" or (self.type == "User" and self.login != "ghost" and is_machine(self.login))


class PageInfo(Node):
    more: bool = False
    cursor: str | None = None


class Page(Node, Generic[T]):
    nodes: list[T | None] = []
    total_count: int = 0
    page_info: PageInfo = msgspec.field(default_factory=PageInfo)

    def __iter__(self) -> Iterator[T]:
        return iter([node for node in self.nodes if node is not None])


class Reactions(Node):
    """All the reactions of one kind."""

    content: str
    viewer_has_reacted: bool
    created_at: datetime | None = None  # None if there is no reaction of this kind
    reactors: Page[Account] | None = None


class Comment(Node, kw_only=True):
    id: int = 0
    node_id: str = ""
    author: Account | None  # None once the account is deleted
    author_association: str = "NONE"
    body: str = ""
    created_at: datetime
    # A comment in a review is written first, and is published later, when the review is submitted.
    published_at: datetime | None = None
    viewer_did_author: bool = False
    created_via_email: bool = False
    last_edited_at: datetime | None = None
    editor: Account | None = None  # who last edited it
    reaction_groups: list[Reactions] | None = None

    @property
    def written_at(self) -> datetime:
        """When its text last changed."""
        return self.last_edited_at or self.created_at

    @property
    def answer_reactions(self) -> list[Reactions]:
        """The comment's reactions, by anyone, of the kinds that Usher uses to answer a command."""
        groups = (each for each in self.reaction_groups or () if each.content in ("THUMBS_UP", "CONFUSED"))
        return [each for each in groups if each.created_at or each.viewer_has_reacted]

    @property
    def is_answered(self) -> bool:
        """Whether our token has given the comment one of the reactions that answer a command."""
        return any(each.viewer_has_reacted for each in self.answer_reactions)


class ReviewThread(Node):
    """Comments on one place in the diff."""

    is_resolved: bool
    comments: Page[Comment]


class Remark(NamedTuple):
    """A comment of any kind, or a review."""

    who: Account
    at: datetime
    text: str
    # For a review, the kind is its state, or OUTDATED if it approved an earlier commit. For a comment on the diff it
    # is INLINE, or RESOLVED once its review thread is resolved. For an ordinary comment it is empty.
    kind: str = ""


class GitActor(Node):
    name: str | None = None
    email: str | None = None
    user: Account | None = None


class Numbered(Node):
    id: int | None = None


class File(Node):
    path: str


class SuiteRun(Node):
    """The GitHub Actions run behind a check suite."""

    event: str
    workflow: Numbered
    file: File | None = None


class CheckSuite(Node):
    id: int | None = None
    app: Account | None = None
    status: str = "COMPLETED"
    conclusion: str | None = None
    workflow_run: SuiteRun | None = None  # hidden without the permission `actions: read`

    @property
    def is_of_actions(self) -> bool:
        return self.workflow_run is not None or (self.app is not None and self.app.login == "github-actions")

    @property
    def source(self) -> object:
        """A key shared by runs of the same workflow or App, so that a later suite replaces an earlier one."""
        if self.workflow_run:
            return self.workflow_run.workflow.id, self.workflow_run.event
        return self.app if self.app and not self.is_of_actions else self.id


class Check(Node):
    """A check run or a commit status."""

    name: str
    id: int | None = None  # of a check run
    check_suite: CheckSuite | None = None  # of a check run
    conclusion: str | None = None  # of a check run; None while it runs
    state: str | None = None  # of a status
    url: str | None = None
    at: datetime | None = None  # when a check run ended
    reported_at: datetime | None = None  # of a status

    @property
    def result(self) -> str:
        return self.conclusion or self.state or "PENDING"


class Rollup(Node):
    """All the checks of a commit."""

    state: str = ""
    contexts: Page[Check] = msgspec.field(default_factory=Page)


class Commit(Node):
    oid: str = ""
    message: str = ""
    author: GitActor | None = None
    committer: GitActor | None = None
    committed_date: datetime | None = None
    rollup: Rollup | None = None  # None if it has no checks, or they may not be read


class PullCommit(Node):
    commit: Commit


class Review(Node):
    author: Account | None
    state: str
    id: int = 0
    body: str = ""
    submitted_at: datetime | None = None  # None while it is a draft
    last_edited_at: datetime | None = None
    author_association: str = ""
    author_can_push_to_repository: bool = False
    commit: Commit | None = None
    comments: Page[Comment] | None = None


class Label(Node):
    name: str


class TimelineEvent(Node):
    """An event on the timeline, or a request for review that is still open."""

    type: str = ""
    created_at: datetime | None = None
    actor: Account | None = None
    requested_reviewer: Account | None = None
    assignee: Account | None = None
    label: Label | None = None
    deleted_comment_author: Account | None = None
    previous_title: str = ""


class ChangedFile(Node):
    path: str
    change_type: str = "MODIFIED"


class ReviewRule(Node):
    """What a branch's protection, or a rule of a ruleset, requires of reviews."""

    approvals: int | None = None
    needs_owners: bool = False


class RulesetRule(Node):
    parameters: ReviewRule | None = None


class OtherPull(Node):
    number: int


class BaseBranch(Node):
    open_from_it: Page[OtherPull]
    merged_from_it: Page[Node]
    target: Commit | None = None
    protection: ReviewRule | None = None
    rules: Page[RulesetRule] | None = None

    @property
    def review_rule(self) -> ReviewRule | None:
        """The strictest review rule that the branch's protection and rulesets add up to, or None if they need none."""
        rules = [rule for rule in (self.protection, *(each.parameters for each in self.rules or ())) if rule]
        approvals, needs_owners = max([0, *(r.approvals or 0 for r in rules)]), any(r.needs_owners for r in rules)
        return ReviewRule(max(approvals, 1), needs_owners) if approvals or needs_owners else None


class Ending(Node):
    """Whether a pull request or an issue is closed, and since when."""

    closed: bool
    closed_at: datetime | None
    # The remaining fields are read only for a pull request.
    author: Account | None = None
    body: str = ""
    reviews: Page[Review] | None = None


class RepositoryName(Node):
    name_with_owner: str


class ClosedIssue(Node):
    """An issue that a pull request closes when it is merged. It can be in another repository."""

    number: int
    closed: bool
    repository: RepositoryName
    labels: Page[Label] | None = None


class ThreadNode(Node, kw_only=True, dict=True):
    """A pull request or an issue. An issue has only the first group of fields."""

    type: str = "PullRequest"
    number: int
    node_id: str = ""
    title: str
    body: str = ""
    author: Account | None
    author_association: str = "NONE"
    created_at: datetime
    closed: bool = False
    locked: bool = False
    labels: Page[Label] | None = None
    comments: Page[Comment] = msgspec.field(default_factory=Page)
    deletions: Page[TimelineEvent] = msgspec.field(default_factory=Page)  # of comments
    reaction_groups: list[Reactions] | None = None

    is_draft: bool = False
    updated_at: datetime | None = None
    closed_at: datetime | None = None
    closings: Page[TimelineEvent] = msgspec.field(default_factory=Page)  # only the last
    merged_at: datetime | None = None
    merged_by: Account | None = None
    base_ref_name: str = ""
    base_ref: BaseBranch | None = None  # None once it is deleted
    head_ref_oid: str = ""
    head: Page[PullCommit] | None = None  # with the state of its checks
    review_decision: str | None = None
    changed_files: int = 0
    files: Page[ChangedFile] | None = None  # the first hundred; None if GitHub cannot compute the diff
    commits: Page[PullCommit] = msgspec.field(default_factory=Page)
    reviews: Page[Review] | None = None
    # Only the query for merges reads the next two fields, since its `reviews` and `comments` are the earliest ones.
    last_reviews: Page[Review] | None = None
    last_comments: Page[Comment] | None = None
    latest_opinionated_reviews: Page[Review] | None = None  # of each person with write access
    review_requests: Page[TimelineEvent] | None = None
    timeline_items: Page[TimelineEvent] = msgspec.field(default_factory=Page)
    labelings: Page[TimelineEvent] = msgspec.field(default_factory=Page)
    unlabelings: Page[TimelineEvent] = msgspec.field(default_factory=Page)
    review_threads: Page[ReviewThread] | None = None
    assignees: Page[Account] | None = None
    # This is UNKNOWN until GitHub has checked for conflicts, which it starts to do when it is first asked.
    mergeable: str = "UNKNOWN"

    @property
    def ready_at(self) -> datetime:
        """When it was last marked as ready for review, or else opened."""
        return max((at for at, _ in self.events("ReadyForReviewEvent")), default=self.created_at)

    @property
    def is_unsure_of_conflicts(self) -> bool:
        return self.type == "PullRequest" and self.mergeable == "UNKNOWN" and not self.closed

    @property
    def label_names(self) -> list[str]:
        return [label.name for label in self.labels or ()]

    @cached_property
    def submitted_reviews(self) -> list[tuple[Account, Review]]:
        """The submitted reviews by people other than the author, except reviews that only hold commands for Usher."""
        return [
            (who, review)
            for review in self.reviews or ()
            if review.submitted_at and (who := review.author) and who.is_person and who != self.author
            if not self._only_carries_commands(who, review.body, review.state)
        ]

    @property
    def human_comments(self) -> list[tuple[Account, Comment]]:
        """The comments by people, and not by machines or deleted accounts."""
        return [(comment.author, comment) for comment in self.comments if comment.author and comment.author.is_person]

    @property
    def committed_at(self) -> datetime | None:
        """The date of the head commit, which its author sets."""
        return next((each.commit.committed_date for each in reversed(list(self.commits))), None)

    @property
    def state_of_checks(self) -> str:
        """GitHub's summary of the head commit's checks, in which replaced runs count too.

        The summary is empty if there are no checks, or if they may not be read.
        """
        return next((each.commit.rollup.state for each in self.head or () if each.commit.rollup), "")

    @property
    def inline_comments(self) -> list[Comment]:
        return [comment for thread in self.review_threads or () for comment in thread.comments]

    @cached_property
    def remarks(self) -> list[Remark]:
        """The comments of every kind and the submitted reviews, oldest first."""
        found = [Remark(each.author, each.created_at, each.body) for each in self.comments if each.author]
        for thread in self.review_threads or ():
            kind = "RESOLVED" if thread.is_resolved else "INLINE"
            found += [Remark(each.author, each.created_at, each.body, kind) for each in thread.comments if each.author]
        for review in self.reviews or ():
            if review.author and review.submitted_at:
                kind = "OUTDATED" if review.state == "APPROVED" and not self.is_current(review) else review.state
                found.append(Remark(review.author, review.submitted_at, review.body, kind))
        return sorted(found, key=lambda remark: remark.at)

    @cached_property
    def remarks_on_the_change(self) -> list[Remark]:
        """The remarks, except those in which someone other than the author only gives Usher a command."""
        return [
            each
            for each in self.remarks
            if each.who == self.author or not self._only_carries_commands(each.who, each.text, each.kind)
        ]

    def _only_carries_commands(self, who: Account, text: str, kind: str) -> bool:
        """Whether a comment or review only gives commands to Usher. `kind` is as in `Remark.kind`.

        For a review with a verdict the answer is no, whatever its text says.
        """
        if kind != "COMMENTED":
            return kind in ("", "INLINE", "RESOLVED") and self._is_for_usher(text)
        # GitHub wraps each inline comment in a review that has no text, and our queries do not link the two. So the
        # review is judged together with all of this person's inline comments.
        texts = [*self._inline_texts.get(who, ()), *([text] if text.strip() else ())]
        return bool(texts) and all(map(self._is_for_usher, texts))

    def _is_for_usher(self, text: str) -> bool:
        return is_for_usher(text[:MOST_READ], self.ushers_login)

    @cached_property
    def _inline_texts(self) -> dict[Account | None, list[str]]:
        texts: dict[Account | None, list[str]] = {}
        for comment in self.inline_comments:
            texts.setdefault(comment.author, []).append(comment.body)
        return texts

    @cached_property
    def ushers_login(self) -> str:
        """The login by which people address Usher here, taken from Usher's comments. It is empty if there are none."""
        bots = ((each.author, each.body) for each in self.comments if each.author and each.author.type == "Bot")
        return next((who.login.removesuffix("[bot]") for who, body in bots if sticky.key_of(body)), "")

    def is_current(self, review: Review) -> bool:
        """Whether the review is of the current head commit.

        The time is checked too, because after a force push GitHub can point an old review at the new head.
        """
        if not (review.commit and review.commit.oid == self.head_ref_oid):
            return False
        return all(review.submitted_at and review.submitted_at > at for at, _ in self.events("HeadRefForcePushedEvent"))

    def events(self, *kinds: str) -> list[tuple[datetime, Account | None]]:
        """When each event of these kinds happened, and the reviewer that it is about."""
        return [(e.created_at, e.requested_reviewer) for e in self.timeline_items if e.type in kinds and e.created_at]


class Listed(Node, kw_only=True):
    """A pull request or an issue in a list, with its first and its latest few comments."""

    type: str
    number: int
    closed: bool
    locked: bool
    created_at: datetime
    updated_at: datetime
    comments: Page[Comment]
    latest: Page[Comment]
    is_draft: bool = False
    head_ref_oid: str = ""
    reviews: Page[Review] | None = None
    reaction_groups: list[Reactions] | None = None

    @property
    def is_pull(self) -> bool:
        return self.type == "PullRequest"

    @property
    def inline_comments(self) -> list[Comment]:
        return [comment for review in self.reviews or () if review.submitted_at for comment in review.comments or ()]


class PreferencesIssue(Node):
    """A preferences issue: an issue in whose comments the Action keeps preferences."""

    number: int
    closed: bool = False
    locked: bool = False
    author: Account | None = None
    comments: Page[Comment] = msgspec.field(default_factory=Page)


class Blob(Node):
    text: str | None = None
    byte_size: int = 0
    is_truncated: bool = False


class Link(Node):
    url: str | None = None


class Branch(Node):
    name: str = ""
    target: Commit | None = None


class Status(Node):
    indicates_limited_availability: bool
    expires_at: datetime | None


class Profile(Node):
    id: int
    login: str
    status: Status | None = None


class Size(Node):
    changed_files: int = 0


class RepositoryNode(Node):
    id: int = 0
    name_with_owner: str = ""
    is_private: bool = True
    is_archived: bool = False
    contributing_guidelines: Link | None = None
    default_branch_ref: Branch | None = None
    yml: Blob | None = None
    yaml: Blob | None = None
    thread: ThreadNode | None = None
    size: Size | None = None  # of the thread

    @property
    def default_branch(self) -> str:
        return self.default_branch_ref.name if self.default_branch_ref else ""


class Apart(Node, Generic[T]):
    """A list that is queried under its own alias, so that the rest of the answer survives if GitHub refuses it."""

    page: Page[T]


class Overview(Node):
    """The answer to `queries.THREAD`. Each list is None if it was refused, or was not asked for."""

    repository: RepositoryNode | None
    organisation: RepositoryNode | None = None  # the organisation's .github repository
    viewer: Account | None = None  # the account that the token acts as
    assignable: Apart[Profile] | None = None
    homes: Apart[PreferencesIssue] | None = None
    active_pulls: Apart[Listed] | None = None
    active_issues: Apart[Listed] | None = None

    @property
    def project(self) -> RepositoryNode:
        assert self.repository
        return self.repository


class MergeState(Node):
    id: str
    mergeable: str
    is_merge_queue_enabled: bool
    is_in_merge_queue: bool
    head_ref_name: str
    head_repository: Numbered | None
    last_edited_at: datetime | None  # of the description
    title_changes: Page[TimelineEvent]
    base_changes: Page[TimelineEvent]

    @property
    def base_changed_at(self) -> datetime | None:
        return next((change.created_at for change in self.base_changes), None)

    @property
    def reworded_at(self) -> datetime | None:
        """When the title or the description last changed."""
        times = [self.last_edited_at, *(change.created_at for change in self.title_changes)]
        return max(filter(None, times), default=None)
