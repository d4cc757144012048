"""The offline GitHub's answers to Usher's GraphQL queries, by operation name.

`make schema` runs each query on GitHub's schema to check that these answers have exactly the right shape.
"""

import zlib
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, TypeVar

from bot.github.queries import PREFERENCES_LABEL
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
    may_see,
    stamp,
)
from bot.offline.github.state import State
from bot.offline.github.webhooks import Json

T = TypeVar("T")

_DELETED = "CommentDeletedEvent"
_REACTIONS = {"+1": "THUMBS_UP", "confused": "CONFUSED"}
MAX_BLOB_LENGTH = 512_000
GUIDES = (".github/CONTRIBUTING.md", "CONTRIBUTING.md", "docs/CONTRIBUTING.md", "CONTRIBUTING.rst", "CONTRIBUTING")


class Answer:
    """Builds the response to one query."""

    def __init__(self, state: State, installation: Installation | None, variables: Json) -> None:
        self._state = state
        self._installation = installation
        self._variables = variables
        self._errors: list[Json] = []
        self._viewer = (installation and installation.login) or state.viewer

    def to(self, operation: str) -> Json:
        of_repository = {
            "Thread": self._thread,
            "Merged": self._merged,
            "Pulls": self._pulls,
            "Queue": self._queue,
            "Conflicts": self._conflicts,
            "Added": self._added,
            "Files": self._files,
            "Checks": self._checks,
            "Suites": self._suites,
            "Workflows": self._workflows,
            "Commits": self._commits,
            "MergeState": self._merge_state,
        }
        data: Json = {}
        if operation == "Profiles":
            data = {name: self._profile(name, login) for name, login in self._variables.items()}
        elif operation == "Enqueue":
            data = {"enqueuePullRequest": self._enqueue()}
        elif operation == "Rewrite":
            data = {"updateIssueComment": self._rewrite()}
        else:
            if operation == "Thread":
                data |= {"viewer": {"login": self._viewer.login}} if self._variables.get("asToken") else {}
                organisation = self._repository(".github", "organisation")
                data["organisation"] = organisation and _config(organisation)
            answer, repository = of_repository[operation], self._repository(self._variables["name"], "repository")
            data["repository"] = repository and answer(repository)
        return {"data": data, "errors": self._errors} if self._errors else {"data": data}

    def _fail(self, kind: str, message: str, *path: str) -> Any:
        self._errors.append({"type": kind, "message": message, "path": list(path)})

    def _repository(self, name: str, alias: str) -> Repository | None:
        found = self._state.names.get(f"{self._variables['owner']}/{name}".lower())
        if not found or (
            found.private
            and not (may_see(self._installation, found) and (name != ".github" or self._viewer is self._state.viewer))
        ):
            self._fail("NOT_FOUND", "Could not resolve to a Repository.", alias)
            return None
        return found

    def _page(self, items: Sequence[T], size: int, describe: Callable[[T], Json]) -> Json:
        if not 1 <= size <= 100:
            self._fail("EXCESSIVE_PAGINATION", "A page holds 1 to 100 records.")
        if size > self._state.largest_page:  # https://github.blog/changelog/2025-09-01-graphql-api-resource-limits
            self._fail("RESOURCE_LIMITS_EXCEEDED", "Resource limits exceeded.", "repository", "pullRequests", "nodes")
            return {"pageInfo": {"more": False, "cursor": None}, "nodes": [None] * size}
        start = int(self._variables.get("after") or 0)
        info = {"more": start + size < len(items), "cursor": str(start + size)}
        return {"pageInfo": info, "nodes": [describe(item) for item in items[start : start + size]]}

    def _thread(self, repository: Repository) -> Json:
        pull = repository.pulls.get(self._variables["number"])
        guide = next((path for path in GUIDES if path in repository.files), None)
        link = f"https://github.com/{repository.full_name}/blob/{repository.default_branch}/{guide}"
        kept = [each for each in repository.pulls.values() if each.is_issue and PREFERENCES_LABEL in each.labels][-10:]
        return (
            _config(repository)
            | self._for_a_token(repository)
            | {
                "kept": {
                    "nodes": [
                        {"number": i.number, "locked": i.locked, "comments": self._last_comments(i)} for i in kept
                    ]
                },
                "id": repository.id,
                "nameWithOwner": repository.full_name,
                "isArchived": repository.archived,
                "contributingGuidelines": guide and {"url": link},
                "defaultBranchRef": {"name": repository.default_branch, "target": {"oid": repository.head}},
                "size": pull and self._size(pull),
                "thread": self._discussion(pull) if pull else self._fail("NOT_FOUND", "No such issue.", "repository"),
            }
        )

    def _size(self, pull: Pull) -> Any:
        if not pull.has_diff:
            return self._fail("SERVICE_UNAVAILABLE", "The count is unavailable.", "repository", "size", "changedFiles")
        return {"type": "Issue"} if pull.is_issue else {"type": "PullRequest", "changedFiles": len(pull.files)}

    def _discussion(self, pull: Pull) -> Json:
        described = _basics(pull) | {
            "type": "Issue" if pull.is_issue else "PullRequest",
            "authorAssociation": pull.association,
            "closed": pull.closed,
            "locked": pull.locked,
            "deletions": {"nodes": [self._event(each) for each in pull.timeline if each.kind == _DELETED][-20:]},
            "comments": self._last_comments(pull, int(self._variables.get("before") or 0), in_full=True),
        }
        if pull.is_issue:
            return described
        latest = {r.author: r for r in pull.reviews if r.state != "COMMENTED" and pull.repository.can_write(r.author)}
        more = {
            "latestOpinionatedReviews": {"nodes": [_full_review(pull, review) for review in latest.values()]},
        }
        return described | self._outcome(pull) | self._moves(pull, most_threads=50) | more

    def _moves(self, pull: Pull, most_threads: int) -> Json:
        events = [
            each for each in pull.timeline if each.kind not in ("BaseRefChangedEvent", "RenamedTitleEvent", _DELETED)
        ]
        committed_at = stamp(pull.committed_at or pull.created_at)
        threads = [
            {
                "isResolved": each.is_resolved,
                "comments": {"nodes": [self._written(c) | self._reactions(c) for c in each.comments[-10:]]},
            }
            for each in pull.threads[-most_threads:]
        ]
        return {
            "isDraft": pull.draft,
            "baseRefName": pull.base,
            "headRefOid": pull.head,
            "commits": {"totalCount": len(pull.commits), "nodes": [{"commit": {"committedDate": committed_at}}]},
            "reviews": {
                "nodes": [_full_review(pull, r) | {"body": r.body, "id": str(r.id)} for r in pull.reviews[-100:]]
            },
            "reviewThreads": {"nodes": threads},
            "assignees": {"nodes": [{"id": who.id, "login": who.login} for who in pull.assignees[:10]]},
            "labelings": {"nodes": [self._event(each) for each in events if each.label][-20:]},
            "mergeable": _mergeable(pull),
            "reviewRequests": {"nodes": [self._reviewer(who) for who in pull.requested]},
            "timelineItems": {"nodes": [self._event(each) for each in events if not each.label][-100:]},
        }

    def _queue(self, repository: Repository) -> Json:
        def association(who: User | None) -> Json:
            return {"authorAssociation": "COLLABORATOR" if who in repository.collaborators else "NONE"}

        def describe(pull: Pull) -> Json:
            comments = [self._written(each) | association(each.author) for each in pull.comments[-100:]]
            state = {"closed": pull.closed, "updatedAt": stamp(pull.updated_at), "comments": {"nodes": comments}}
            return _basics(pull) | association(pull.author) | self._moves(pull, most_threads=15) | state

        pulls = _in_states(repository, self._variables["states"])
        return {"id": repository.id, "pullRequests": self._page(pulls, self._variables["size"], describe)}

    def _conflicts(self, repository: Repository) -> Json:
        numbers = {name: number for name, number in self._variables.items() if name.startswith("v")}
        return {name: {"mergeable": _mergeable(repository.pulls[number])} for name, number in numbers.items()}

    def _outcome(self, pull: Pull) -> Json:
        merge = {"mergedAt": stamp(pull.merged_at), "mergedBy": _actor(pull.merged_by)}
        if not pull.has_diff:  # as in change-metrics/monocle#222, a field about the diff fails and the rest is sent
            return merge | {
                "files": self._fail("SERVICE_UNAVAILABLE", "The diff is unavailable.", "repository", "files")
            }
        kinds = {path: "RENAMED" if path in pull.renames else "MODIFIED" for path in pull.files[:100]}
        return merge | {"files": {"nodes": [{"path": path, "changeType": kind} for path, kind in kinds.items()]}}

    def _event(self, event: PullEvent) -> Json:
        described = {"type": event.kind, "createdAt": stamp(event.at), "actor": _actor(event.actor)}
        if event.kind == "AssignedEvent":
            return described | {"assignee": _actor(event.person)}
        if event.kind == _DELETED:
            return described | {"deletedCommentAuthor": _actor(event.person)}
        if event.label:
            return described | {"label": {"name": event.label}}
        return described | (self._reviewer(event.person) if event.person else {})

    def _reviewer(self, who: User) -> Json:
        if who.type != "Team":
            return {"requestedReviewer": _actor(who) if who.type == "User" else {"type": who.type}}
        if self._installation and "members" not in self._installation.permissions:
            message = "Resource not accessible by integration"
            return {"requestedReviewer": self._fail("FORBIDDEN", message, "repository", "requestedReviewer")}
        return {"requestedReviewer": {"type": "Team", "login": who.login}}

    def _for_a_token(self, repository: Repository) -> Json:
        if not self._variables.get("asToken"):
            return {}

        def latest(pull: Pull) -> Json:
            return {"nodes": [self._written(each) | self._reactions(each) for each in pull.comments[-5:]]}

        people = [each for each in repository.collaborators if each not in repository.hidden_from_workflows]
        recent = islice((each for each in reversed(repository.pulls.values()) if not each.is_issue), 30)
        return {
            "assignable": {"nodes": [self._profile("", each.login) for each in people[:100] if each.type == "User"]},
            "recent": {"nodes": [self._listed(each, 5) | {"latest": latest(each)} for each in recent][::-1]},
        }

    def _listed(self, pull: Pull, comments: int) -> Json:
        first = {"nodes": list(map(self._written, pull.comments[:comments]))}
        return {"number": pull.number, "closed": pull.closed, "comments": first}

    def _last_comments(self, pull: Pull, before: int = 0, *, in_full: bool = False) -> Json:
        def more(comment: Comment) -> Json:
            return {"nodeId": f"IC_{comment.id}", "createdViaEmail": comment.is_mailed} | self._reactions(comment)

        start = max(0, (end := before or len(pull.comments)) - 100)
        nodes = [self._written(each) | (more(each) if in_full else {}) for each in pull.comments[start:end]]
        return {"pageInfo": {"more": start > 0, "cursor": str(start)}, "nodes": nodes}

    def _written(self, comment: Comment) -> Json:
        edit = {"lastEditedAt": stamp(comment.edited_at), "editor": _actor(comment.editor)}
        return _comment(comment) | edit | {"id": str(comment.id), "viewerDidAuthor": comment.author is self._viewer}

    def _reactions(self, comment: Comment) -> Json:
        groups = [{"content": name, "viewerHasReacted": key in comment.reactions} for key, name in _REACTIONS.items()]
        return {"reactionGroups": groups} if self._variables.get("asToken") else {}

    def _pulls(self, repository: Repository) -> Json:
        def describe(pull: Pull) -> Json:
            latest = [
                {"author": _actor(c.author), "createdAt": stamp(c.at), "viewerDidAuthor": c.author is self._viewer}
                for c in pull.comments[-3:]
            ]
            return self._listed(pull, 8) | {
                "createdAt": stamp(pull.created_at),
                "updatedAt": stamp(pull.updated_at),
                "headRefOid": pull.head,
                "latest": {"nodes": latest},
                "reviews": {"nodes": list(map(_review, pull.reviews[-1:]))},
            }

        return {
            "pullRequests": self._page(
                _in_states(repository, self._variables["states"]), self._variables["size"], describe
            )
        }

    def _added(self, repository: Repository) -> Json:
        at = repository.added_at.get(self._variables["file"])
        commits: list[Json] = [{"committedDate": stamp(at), "pulls": {"nodes": []}}] if at else []
        return {"defaultBranchRef": {"target": {"history": {"nodes": commits}}}}

    def _rewrite(self) -> Any:
        if not (found := self._state.comments.get(int(self._variables["id"].removeprefix("IC_")))):
            return self._fail("NOT_FOUND", "Could not resolve to a node.", "updateIssueComment")
        pull, comment = found
        needed = "issues" if pull.is_issue else "pull_requests"
        if self._installation and self._installation.permissions.get(needed) != "write":
            return self._fail("FORBIDDEN", "Resource not accessible by integration", "updateIssueComment")
        self._state.edit_comment(comment.id, self._variables["body"], self._viewer)
        comments = {"comments": {"nodes": list(map(self._written, pull.comments[-30:]))}}
        return {"issueComment": {"issue" if pull.is_issue else "pullRequest": comments}}

    def _merged(self, repository: Repository) -> Json:
        def describe(pull: Pull) -> Json:
            return (
                _basics(pull)
                | self._outcome(pull)
                | {
                    "updatedAt": stamp(pull.updated_at),
                    "reviews": {"nodes": [_review(review) for review in pull.reviews[:100]]},
                    "comments": {"nodes": [_comment(comment) for comment in pull.comments[:20]]},
                }
            )

        merged = _in_states(repository, ["MERGED"])
        page = self._page(merged, self._variables["size"], describe)
        return {"id": repository.id, "pullRequests": page | {"totalCount": len(merged)}}

    def _files(self, repository: Repository) -> Json:
        wanted = {name: value.split(":", 1) for name, value in self._variables.items() if name.startswith("v")}
        trees = {revision: files_at(repository, revision) for revision in {revision for revision, _ in wanted.values()}}
        return {name: _blob(trees[revision].get(path)) for name, (revision, path) in wanted.items()}

    def _checks(self, repository: Repository) -> Json:
        """A page of a commit's checks, in no set order, as on GitHub."""
        checks = sorted(repository.checks.get(self._variables["sha"], ()), key=lambda c: zlib.crc32(b"%d" % c.id))
        contexts = self._page(checks, 100, lambda check: self._check(repository, check))
        return {"commit": {"statusCheckRollup": {"contexts": contexts} if checks else None}}

    def _check(self, repository: Repository, check: Check) -> Json:
        if check.is_status:
            return {"name": check.name, "url": check.url, "state": check.result}
        described = {
            "name": check.name,
            "url": check.url,
            "conclusion": None if check.result == "PENDING" else check.result,
        }
        return described | {"id": check.id, "checkSuite": self._suite(repository, check.run)}

    def _suites(self, repository: Repository) -> Json:
        runs = [None, *repository.runs.get(self._variables["sha"], ())]
        return {"commit": {"checkSuites": self._page(runs, 100, lambda run: self._suite(repository, run))}}

    def _suite(self, repository: Repository, run: Run | None) -> Json:
        """A run's check suite. Without a run, another App's, which GitHub creates even if that App never reports."""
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

    def _workflows(self, repository: Repository) -> Json:
        revision, folder = self._variables["folder"].split(":", 1)
        entries = [{"path": path} for path in files_at(repository, revision) if path.startswith(f"{folder}/")]
        return {"folder": {"type": "Tree", "entries": entries} if entries else None}

    def _commits(self, repository: Repository) -> Json:
        commits = repository.pulls[self._variables["number"]].commits[-100:]
        return {"pullRequest": {"commits": {"nodes": [{"commit": _commit(commit)} for commit in commits]}}}

    def _merge_state(self, repository: Repository) -> Json:
        pull = repository.pulls[self._variables["number"]]
        from_base = [other for other in repository.pulls.values() if other.branch == pull.base]

        def last(kind: str) -> Json:
            return {"nodes": [{"type": kind, "createdAt": stamp(e.at)} for e in pull.timeline if e.kind == kind][-1:]}

        state = {
            "id": f"{repository.id}:{pull.number}",
            "mergeable": "CONFLICTING" if pull.conflicts else "MERGEABLE",
            "isMergeQueueEnabled": repository.has_merge_queue,
            "isInMergeQueue": pull.queued,
            "headRefName": pull.source[1],
            "headRepository": {"id": pull.source[0]},
            "lastEditedAt": stamp(pull.body_edited_at),
            "baseRef": {
                "openFromIt": {"totalCount": sum(not other.closed for other in from_base)},
                "mergedFromIt": {"totalCount": sum(bool(other.merged_at) for other in from_base)},
                "protection": {"pattern": pull.base} if pull.base in repository.protected_branches else None,
            },
            "titleChanges": last("RenamedTitleEvent"),
            "baseChanges": last("BaseRefChangedEvent"),
        }
        return {"pullRequest": state}

    def _enqueue(self) -> Any:
        repository_id, number = map(int, self._variables["id"].split(":"))
        pull = self._state.repositories[repository_id].pulls[number]
        if pull.head != self._variables["sha"] or not pull.repository.has_merge_queue:
            return self._fail("UNPROCESSABLE", "The head has moved, or there is no queue.", "enqueuePullRequest")
        pull.queued = True
        return {"clientMutationId": None}

    def _profile(self, alias: str, login: str) -> Any:
        user = self._state.users.get(login.lower())
        if not user or user.type != "User":
            return self._fail("NOT_FOUND", "Could not resolve to a User.", alias)
        status = {"indicatesLimitedAvailability": True, "expiresAt": stamp(user.busy_until)} if user.busy else None
        return {"id": user.id, "login": user.login, "status": status}


def _mergeable(pull: Pull) -> str:
    """Asking sets off GitHub's test of the merge."""
    was_tested, pull.is_merge_tested = pull.is_merge_tested, True
    return "UNKNOWN" if not was_tested else "CONFLICTING" if pull.conflicts else "MERGEABLE"


def _in_states(repository: Repository, states: list[str]) -> list[Pull]:
    """The last updated first."""
    pulls = (each for each in repository.pulls.values() if not each.is_issue)
    wanted = (each for each in pulls if ("MERGED" if each.merged_at else "CLOSED" if each.closed else "OPEN") in states)
    return sorted(wanted, key=lambda pull: pull.updated_at, reverse=True)


def files_at(repository: Repository, revision: str) -> dict[str, str]:
    if revision == repository.head:
        return dict(repository.files)
    proposed = (pull.head_files for pull in repository.pulls.values() if pull.head == revision)
    return next(proposed, {})


def _blob(text: str | None) -> Json | None:
    if text is None:
        return None
    shown = None if "\0" in text else text[:MAX_BLOB_LENGTH]
    return {"text": shown, "byteSize": len(text.encode()), "isTruncated": len(text) > MAX_BLOB_LENGTH}


def _config(repository: Repository) -> Json:
    files = {suffix: _blob(repository.files.get(f".github/usher.{suffix}")) for suffix in ("yml", "yaml")}
    return {"isPrivate": repository.private} | files


def _actor(user: User | None) -> Json | None:
    if not user:
        return None
    return {"type": user.type, "login": user.login.removesuffix("[bot]")} | (
        {"id": user.id} if user.type == "User" else {}
    )


def _basics(pull: Pull) -> Json:
    return {
        "number": pull.number,
        "title": pull.title,
        "body": pull.body,
        "createdAt": stamp(pull.created_at),
        "author": _actor(pull.author),
        "labels": {"nodes": [{"name": label} for label in pull.labels[:100]]},
    }


def _comment(comment: Comment) -> Json:
    return {"author": _actor(comment.author), "body": comment.body, "createdAt": stamp(comment.at)}


def _review(review: Review) -> Json:
    return {"author": _actor(review.author), "state": review.state, "submittedAt": stamp(review.at)}


def _full_review(pull: Pull, review: Review) -> Json:
    can_push = pull.repository.can_write(review.author)
    return _review(review) | {
        "lastEditedAt": stamp(review.edited_at),
        "authorCanPushToRepository": can_push,
        "commit": {"oid": review.commit},
    }


def _commit(commit: Commit) -> Json:
    user = commit.author
    author = user and {
        "name": user.login,
        "email": f"{user.login}@example.org",
        "user": {"id": user.id, "login": user.login},
    }
    return {"message": commit.message, "author": author}
