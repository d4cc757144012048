"""The offline GitHub's objects in GraphQL's shapes."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from bot.offline.github.model import (
    Check,
    Comment,
    Commit,
    Installation,
    Pull,
    PullEvent,
    Repository,
    Review,
    Run,
    User,
    stamp,
)
from bot.offline.github.state import State
from bot.offline.github.webhooks import Json

T = TypeVar("T")

_DELETED = "CommentDeletedEvent"
_REACTIONS = {"+1": "THUMBS_UP", "confused": "CONFUSED", "heart": "HEART"}
MAX_BLOB_LENGTH = 512_000


class Shapes:
    """Builds the shapes that depend on the caller's token, or that can fail and add an error to the response."""

    def __init__(self, state: State, installation: Installation | None, query: Json) -> None:
        self._state = state
        self._names_teams = "combinedSlug" in query["query"]
        self._installation = installation
        self._variables = query["variables"]
        self._errors: list[Json] = []
        self._viewer = (installation and installation.login) or state.viewer

    def _fail(self, kind: str, message: str, *path: str) -> Any:
        self._errors.append({"type": kind, "message": message, "path": list(path)})

    def _page(self, items: Sequence[T], size: int, describe: Callable[[T], Json]) -> Json:
        if not 1 <= size <= 100:
            self._fail("EXCESSIVE_PAGINATION", "A page holds 1 to 100 records.")
        if size > self._state.largest_page:  # https://github.blog/changelog/2025-09-01-graphql-api-resource-limits
            self._fail("RESOURCE_LIMITS_EXCEEDED", "Resource limits exceeded.", "repository", "pullRequests", "nodes")
            return {"pageInfo": {"more": False, "cursor": None}, "nodes": [None] * size}
        start = int(self._variables.get("after") or 0)
        info = {"more": start + size < len(items), "cursor": str(start + size)}
        return {"pageInfo": info, "nodes": [describe(item) for item in items[start : start + size]]}

    def _size(self, pull: Pull) -> Any:
        if not pull.has_diff:
            return self._fail("SERVICE_UNAVAILABLE", "The count is unavailable.", "repository", "size", "changedFiles")
        return {"type": "Issue"} if pull.is_issue else {"type": "PullRequest", "changedFiles": len(pull.files)}

    def _discussion(self, pull: Pull, *, in_full: bool) -> Json:
        described = basics_shape(pull) | {
            "type": type_shape(pull),
            "nodeId": f"{pull.repository.id}:{pull.number}",
            "authorAssociation": pull.association,
            "closed": pull.closed,
            "locked": pull.locked,
            "reactionGroups": [self._reactors(pull, content) for content in _REACTIONS],
            "deletions": self._last_events(pull, _DELETED),
        }
        if in_full:
            described["comments"] = self._last_comments(pull)
        if pull.is_issue:
            return described
        latest = {r.author: r for r in pull.reviews if r.state != "COMMENTED" and pull.repository.can_write(r.author)}
        described["latestOpinionatedReviews"] = {"nodes": [full_review_shape(pull, each) for each in latest.values()]}
        if in_full:
            described |= {"files": self._changed_files(pull), "reviewThreads": self._review_threads(pull)}
        return described | merge_shape(pull) | self._moves(pull)

    def _review_threads(self, pull: Pull, most: int = 50, *, with_reactions: bool = True) -> Json:
        def describe(comment: Comment) -> Json:
            return self._written(comment) | (self._reactions(comment) if with_reactions else {})

        threads = [
            {"isResolved": each.is_resolved, "comments": {"nodes": list(map(describe, each.comments[-10:]))}}
            for each in pull.threads[-most:]
        ]
        return {"nodes": threads}

    def _moves(self, pull: Pull) -> Json:
        events = [each for each in pull.timeline if each.kind not in ("BaseRefChangedEvent", _DELETED)]
        return {
            "isDraft": pull.draft,
            "baseRefName": pull.base,
            "baseRef": _base_shape(pull),
            "headRefOid": pull.head,
            "reviewDecision": pull.review_decision,
            "commits": {"totalCount": len(pull.commits), "nodes": _last_commits_shape(pull)},
            "head": {"nodes": [{"commit": {"rollup": self._rollup(pull)}}]},
            "unlabelings": self._last_events(pull, "UnlabeledEvent"),
            "reviews": {
                "nodes": [full_review_shape(pull, r) | {"body": r.body, "id": str(r.id)} for r in pull.reviews[-100:]]
            },
            "assignees": {"nodes": [{"id": who.id, "login": who.login} for who in pull.assignees[:10]]},
            "labelings": self._last_events(pull, "LabeledEvent"),
            "mergeable": mergeable_shape(pull),
            "reviewRequests": {"nodes": [self._reviewer(who) for who in pull.requested]},
            "timelineItems": {"nodes": [self._event(each) for each in events if not each.label][-100:]},
        }

    def _refuses_checks(self, repository: Repository, *path: str) -> bool:
        """Whether the token may not read checks. If so, the error is added to the response.

        A private repository's checks need permissions of their own (facebook/sapling#993).
        """
        permissions = self._installation.permissions if self._installation else {"checks": "", "statuses": ""}
        if is_refused := repository.private and not {"checks", "statuses"} <= permissions.keys():
            self._fail("FORBIDDEN", "Resource not accessible by integration", "repository", *path)
        return is_refused

    def _rollup(self, pull: Pull) -> Json | None:
        results = {each.result for each in pull.repository.checks.get(pull.head, ())}
        if not results or self._refuses_checks(pull.repository, "rollup"):
            return None
        has_failed = results - {"SUCCESS", "SKIPPED", "NEUTRAL", "PENDING"}
        return {"state": "FAILURE" if has_failed else "PENDING" if "PENDING" in results else "SUCCESS"}

    def _changed_files(self, pull: Pull) -> Any:
        # As in change-metrics/monocle#222, a field about the diff fails and the rest of the answer is sent.
        if not pull.has_diff:
            return self._fail("SERVICE_UNAVAILABLE", "The diff is unavailable.", "repository", "files")
        kinds = {path: "RENAMED" if path in pull.renames else "MODIFIED" for path in pull.files[:100]}
        return {"nodes": [{"path": path, "changeType": kind} for path, kind in kinds.items()]}

    def _last_events(self, pull: Pull, kind: str) -> Json:
        return {"nodes": [self._event(each) for each in pull.timeline if each.kind == kind][-20:]}

    def _event(self, event: PullEvent) -> Json:
        described = {"type": event.kind, "createdAt": stamp(event.at), "actor": actor_shape(event.actor)}
        if event.kind == "AssignedEvent":
            return described | {"assignee": actor_shape(event.person)}
        if event.kind == _DELETED:
            return described | {"deletedCommentAuthor": actor_shape(event.person)}
        if event.kind == "RenamedTitleEvent":
            return described | {"previousTitle": event.previous_title}
        if event.label:
            return described | {"label": {"name": event.label}}
        return described | (self._reviewer(event.person) if event.person else {})

    def _reviewer(self, who: User) -> Json:
        if who.type != "Team":
            return {"requestedReviewer": actor_shape(who) if who.type == "User" else {"type": who.type}}
        if self._installation and "members" not in self._installation.permissions:
            message = "Resource not accessible by integration"
            return {"requestedReviewer": self._fail("FORBIDDEN", message, "repository", "requestedReviewer")}
        return {"requestedReviewer": {"type": "Team"} | ({"login": who.login} if self._names_teams else {})}

    def _listed(self, pull: Pull) -> Json:
        return {
            "type": type_shape(pull),
            "number": pull.number,
            "closed": pull.closed,
            "locked": pull.locked,
            "createdAt": stamp(pull.created_at),
            "updatedAt": stamp(pull.updated_at),
            "comments": {"nodes": list(map(self._written, pull.comments[:8]))},
        }

    def _lately_said(self, pull: Pull) -> Json:
        groups = [self._reactors(pull, content) for content in _REACTIONS]
        described = self._listed(pull) | {
            "reactionGroups": [{key: each[key] for key in ("content", "viewerHasReacted")} for each in groups],
            "latest": self._last_comments(pull, 8),
        }
        if pull.is_issue:
            return described
        reviews = [self._review_with_comments(pull, review) for review in pull.reviews[-4:]]
        return described | {"reviews": {"pageInfo": {"more": len(pull.reviews) > 4, "cursor": None}, "nodes": reviews}}

    def _review_with_comments(self, pull: Pull, review: Review) -> Json:
        """A review with its inline comments, which are those that the review's author wrote at the same moment."""
        inline = (comment for thread in pull.threads for comment in thread.comments)
        own = [each for each in inline if (each.author, each.at) == (review.author, review.at)]
        nodes = [self._written(each) | self._reactions(each) | {"publishedAt": stamp(each.at)} for each in own[-10:]]
        return review_shape(review) | {
            "id": str(review.id),
            "body": review.body,
            "lastEditedAt": stamp(review.edited_at),
            "comments": {"pageInfo": {"more": len(own) > 10, "cursor": None}, "nodes": nodes},
        }

    def _last_comments(self, pull: Pull, size: int = 100, before: int = 0, *, in_full: bool = True) -> Json:
        def more(comment: Comment) -> Json:
            return {"nodeId": f"IC_{comment.id}", "createdViaEmail": comment.is_mailed} | self._reactions(comment)

        end = before or len(pull.comments)
        start = max(0, end - size)
        nodes = [self._written(each) | (more(each) if in_full else {}) for each in pull.comments[start:end]]
        return {"pageInfo": {"more": start > 0, "cursor": str(start)}, "nodes": nodes}

    def _written(self, comment: Comment) -> Json:
        edit = {"lastEditedAt": stamp(comment.edited_at), "editor": actor_shape(comment.editor)}
        return (
            comment_shape(comment) | edit | {"id": str(comment.id), "viewerDidAuthor": comment.author is self._viewer}
        )

    def _reactions(self, comment: Comment) -> Json:
        """A comment's reactions by kind. GitHub also lists the unused kinds, which are left out here to save time."""
        groups = [
            {"content": name, "createdAt": stamp(own[0].at), "viewerHasReacted": any(r.by is self._viewer for r in own)}
            for content, name in _REACTIONS.items()
            if comment.reacted and (own := [each for each in comment.reacted if each.content == content])
        ]
        return {"reactionGroups": groups}

    def _reactors(self, pull: Pull, content: str) -> Json:
        people = [each.by for each in pull.reacted if each.content == content]
        return {
            "content": _REACTIONS[content],
            "viewerHasReacted": self._viewer in people,
            "reactors": {"nodes": list(map(actor_shape, people[:20]))},
        }

    def _check(self, repository: Repository, check: Check) -> Json:
        if check.is_status:
            return {"name": check.name, "url": check.url, "state": check.result, "reportedAt": stamp(check.at)}
        described = {
            "name": check.name,
            "url": check.url,
            "conclusion": None if check.result == "PENDING" else check.result,
            "at": None if check.result == "PENDING" else stamp(check.at),
        }
        return described | {"id": check.id, "checkSuite": self._suite(repository, check.run)}

    def _suite(self, repository: Repository, run: Run | None) -> Json:
        """A run's check suite, or another App's suite if `run` is None.

        GitHub creates a suite for an App even if that App never reports a check.
        """
        if not run:
            return {"id": 0, "app": {"login": "other-ci"}, "status": "QUEUED", "conclusion": None, "workflowRun": None}
        of_run = {"event": run.event, "workflow": {"id": run.workflow_id}, "file": {"path": run.path}}
        if repository.private and self._installation and "actions" not in self._installation.permissions:
            of_run = self._fail("FORBIDDEN", "Resource not accessible by integration", "repository", "workflowRun")
        state = {
            "status": "COMPLETED" if run.conclusion else "QUEUED",
            "conclusion": run.conclusion and run.conclusion.upper(),
        }
        return {"id": run.id, "app": {"login": "github-actions"}, "workflowRun": of_run} | state

    def _profile(self, alias: str, login: str) -> Any:
        user = self._state.users.get(login.lower())
        if not user or user.type != "User":
            return self._fail("NOT_FOUND", "Could not resolve to a User.", alias)
        status = {"indicatesLimitedAvailability": True, "expiresAt": stamp(user.busy_until)} if user.busy else None
        return {"id": user.id, "login": user.login, "status": status}


def _base_shape(pull: Pull) -> Json:
    repository = pull.repository
    # A pull request into the default branch is not stacked on another, so it skips this search.
    others = repository.pulls.values() if pull.base != repository.default_branch else ()
    from_it = [other for other in others if other.branch == pull.base]
    rule = repository.protected_branches.get(pull.base)
    required = rule and {"approvals": rule.approvals, "needsOwners": rule.needs_owners}
    is_of_a_ruleset = rule and rule.is_of_a_ruleset
    return {
        "target": {"oid": repository.head},
        "openFromIt": {"nodes": [{"number": other.number} for other in from_it if not other.closed][:1]},
        "mergedFromIt": {"totalCount": sum(bool(other.merged_at) for other in from_it)},
        "protection": None if is_of_a_ruleset else required,
        "rules": {"nodes": [{"parameters": None}, {"parameters": required}] if is_of_a_ruleset else []},
    }


def _last_commits_shape(pull: Pull) -> list[Json]:
    nodes = []
    for commit in pull.commits[-5:]:
        writer = {"user": commit.author and {"id": commit.author.id, "login": commit.author.login}}
        nodes.append(
            {"commit": {"committedDate": stamp(commit.at or pull.created_at), "author": writer, "committer": writer}}
        )
    if nodes and pull.committed_at:
        nodes[-1]["commit"]["committedDate"] = stamp(pull.committed_at)
    return nodes


def type_shape(pull: Pull) -> str:
    return "Issue" if pull.is_issue else "PullRequest"


def merge_shape(pull: Pull) -> Json:
    return {"mergedAt": stamp(pull.merged_at), "mergedBy": actor_shape(pull.merged_by)}


def mergeable_shape(pull: Pull) -> str:
    """The pull request's `mergeable` state. As on GitHub, an untested merge is UNKNOWN, and asking tests it."""
    was_tested, pull.is_merge_tested = pull.is_merge_tested, True
    return "UNKNOWN" if not was_tested else "CONFLICTING" if pull.conflicts else "MERGEABLE"


def blob_shape(text: str | None) -> Json | None:
    if text is None:
        return None
    shown = None if "\0" in text else text[:MAX_BLOB_LENGTH]
    return {"text": shown, "byteSize": len(text.encode()), "isTruncated": len(text) > MAX_BLOB_LENGTH}


def config_shape(repository: Repository) -> Json:
    files = {suffix: blob_shape(repository.files.get(f".github/usher.{suffix}")) for suffix in ("yml", "yaml")}
    return {"isPrivate": repository.private} | files


def actor_shape(user: User | None) -> Json | None:
    if not user:
        return None
    return {"type": user.type, "login": user.login.removesuffix("[bot]")} | (
        {"id": user.id} if user.type == "User" else {}
    )


def basics_shape(pull: Pull) -> Json:
    return {
        "number": pull.number,
        "title": pull.title,
        "body": pull.body,
        "createdAt": stamp(pull.created_at),
        "author": actor_shape(pull.author),
        "labels": {"nodes": [{"name": label} for label in pull.labels[:100]]},
    }


def comment_shape(comment: Comment) -> Json:
    return {"author": actor_shape(comment.author), "body": comment.body, "createdAt": stamp(comment.at)}


def review_shape(review: Review) -> Json:
    return {"author": actor_shape(review.author), "state": review.state, "submittedAt": stamp(review.at)}


def full_review_shape(pull: Pull, review: Review) -> Json:
    can_push = pull.repository.can_write(review.author)
    return review_shape(review) | {
        "lastEditedAt": stamp(review.edited_at),
        "authorCanPushToRepository": can_push,
        "commit": {"oid": review.commit},
    }


def commit_shape(commit: Commit) -> Json:
    user = commit.author
    author = user and {
        "name": user.login,
        "email": f"{user.login}@example.org",
        "user": {"id": user.id, "login": user.login},
    }
    return {"message": commit.message, "author": author}
