"""The offline GitHub's answers to Usher's GraphQL queries, by operation name.

`make schema` runs each query on GitHub's schema to check that these answers have exactly the right shape.
"""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from bot.github.queries import PREFERENCES_LABEL
from bot.offline.github.model import (
    Pull,
    Repository,
    Review,
    User,
    may_see,
    stamp,
)
from bot.offline.github.shapes import (
    Shapes,
    actor_shape,
    basics_shape,
    blob_shape,
    comment_shape,
    commit_shape,
    config_shape,
    merge_shape,
    mergeable_shape,
    review_shape,
    type_shape,
)
from bot.offline.github.webhooks import Json

GUIDES = (".github/CONTRIBUTING.md", "CONTRIBUTING.md", "docs/CONTRIBUTING.md", "CONTRIBUTING.rst", "CONTRIBUTING")
_READINESS_EVENTS = "ReadyForReviewEvent", "ConvertToDraftEvent", "RenamedTitleEvent", "ReopenedEvent"
_CLOSING_KEYWORD = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +([\w.-]+/[\w.-]+)?#(\d+)", re.IGNORECASE)


class Answer(Shapes):
    """Builds the response to one query."""

    def to(self, operation: str) -> Json:
        of_repository: dict[str, Callable[[Repository], Json | None]] = {
            "Thread": self._thread,
            "Comments": self._comments,
            "ReviewThreads": self._threads_of_review,
            "ActivePulls": self._active_pulls,
            "ActiveIssues": self._active_issues,
            "Merged": self._merged,
            "Pulls": self._pulls,
            "Queue": self._queue,
            "Waits": self._waits,
            "FromBranch": self._from_branch,
            "Conflicts": self._conflicts,
            "Endings": self._endings,
            "OtherPulls": self._other_pulls,
            "ClosedIssues": self._closed_issues,
            "Added": self._added,
            "Files": self._files,
            "Checks": self._checks,
            "Suites": self._suites,
            "Workflows": self._workflows,
            "Commits": self._commits,
            "MergeState": self._merge_state,
        }
        if self._names_teams and self._installation and not self._installation.may_read_teams:  # cli/cli#812
            message = "The 'combinedSlug' field requires one of the following scopes: ['read:org']."
            return {"errors": [{"type": "INSUFFICIENT_SCOPES", "message": message}]}
        data: Json = {}
        if operation == "Profiles":
            data = {name: self._profile(name, login) for name, login in self._variables.items()}
        elif operation == "Repositories":
            data = {"owner": self._repositories()}
        elif operation == "Enqueue":
            data = {"enqueuePullRequest": self._enqueue()}
        elif operation == "Rewrite":
            data = {"updateIssueComment": self._rewrite()} | (
                {"mark": self._mark()} if self._variables["marks"] else {}
            )
        else:
            repository = self._repository(self._variables["name"], "repository")
            data["repository"] = repository and of_repository[operation](repository)
            if operation == "Thread":
                organisation = self._repository(".github", "organisation")
                data["organisation"] = organisation and config_shape(organisation)
                data |= self._optional_parts(repository) if repository else {}
        return {"data": data, "errors": self._errors} if self._errors else {"data": data}

    def _repository(self, name: str, alias: str) -> Repository | None:
        found = self._state.names.get(f"{self._variables['owner']}/{name}".lower())
        if not found or (
            found.private
            and not (may_see(self._installation, found) and (name != ".github" or self._viewer is self._state.viewer))
        ):
            self._fail("NOT_FOUND", "Could not resolve to a Repository.", alias)
            return None
        return found

    def _thread(self, repository: Repository) -> Json:
        pull = repository.pulls.get(self._variables["number"])
        guide = next((path for path in GUIDES if path in repository.files), None)
        link = f"https://github.com/{repository.full_name}/blob/{repository.default_branch}/{guide}"
        in_full = self._variables.get("inFull", True)
        described = config_shape(repository) | {
            "id": repository.id,
            "nameWithOwner": repository.full_name,
            "isArchived": repository.archived,
            "contributingGuidelines": guide and {"url": link},
            "defaultBranchRef": {"name": repository.default_branch, "target": {"oid": repository.head}},
            "thread": self._discussion(pull, in_full=in_full) if pull else self._no_such_thread(),
        }
        return described | ({"size": pull and self._size(pull)} if in_full else {})

    def _no_such_thread(self) -> Any:
        return self._fail("NOT_FOUND", "No such issue.", "repository", "thread")

    def _optional_parts(self, repository: Repository) -> Json:
        parts: Json = {}
        if self._variables.get("asToken"):
            listed = [each for each in repository.collaborators if each not in repository.hidden_from_workflows]
            people = [self._profile("", each.login) for each in listed[:100] if each.type == "User"]
            parts["viewer"] = {"id": self._viewer.id, "login": self._viewer.login}
            parts["assignable"] = {"page": {"nodes": people}}
            parts["homes"] = self._preferences_issues(repository)
        if self._variables.get("withActivity"):
            parts["activePulls"] = self._active_pulls(repository, 30)
            parts["activeIssues"] = self._active_issues(repository, 20, "activeIssues")
        return parts

    def _refuses_issues(self, repository: Repository, alias: str) -> bool:
        """Whether the token may not list issues. If so, the error is added to the response.

        GitHub refuses a non-nullable list by making its parent null (martinthomson/i-d-template#518).
        """
        if not (repository.private and self._installation and "issues" not in self._installation.permissions):
            return False
        self._fail("FORBIDDEN", "Resource not accessible by integration", alias, "page")
        return True

    def _preferences_issues(self, repository: Repository) -> Json | None:
        def describe(issue: Pull) -> Json:
            comments = self._last_comments(issue, in_full=False)
            author = actor_shape(issue.author)
            states = {"closed": issue.closed, "locked": issue.locked}
            return {"number": issue.number, **states, "author": author, "comments": comments}

        if self._refuses_issues(repository, "homes"):
            return None
        issues = [each for each in repository.pulls.values() if each.is_issue and PREFERENCES_LABEL in each.labels]
        return {"page": {"nodes": list(map(describe, issues[-100:]))}}

    def _active_pulls(self, repository: Repository, size: int = 0) -> Json:
        pulls = _in_states(repository, ["OPEN", "CLOSED", "MERGED"])
        return {"page": self._page(pulls, size or self._variables["size"], self._lately_said)}

    def _active_issues(self, repository: Repository, size: int = 0, alias: str = "repository") -> Json | None:
        if self._refuses_issues(repository, alias):
            return None
        issues = _last_updated_first(each for each in repository.pulls.values() if each.is_issue)
        return {"page": self._page(issues, size or self._variables["size"], self._lately_said)}

    def _comments(self, repository: Repository) -> Json:
        if not (pull := repository.pulls.get(self._variables["number"])):
            return {"thread": self._no_such_thread()}
        comments = self._last_comments(pull, self._variables["size"], int(self._variables["before"] or 0))
        return {"thread": {"type": type_shape(pull), "comments": comments}}

    def _threads_of_review(self, repository: Repository) -> Json:
        return {"pullRequest": {"reviewThreads": self._review_threads(repository.pulls[self._variables["number"]])}}

    def _queue(self, repository: Repository) -> Json:
        association = partial(_association, repository)

        def describe(pull: Pull) -> Json:
            comments = [self._written(each) | association(each.author) for each in pull.comments[-100:]]
            state = {"closed": pull.closed, "updatedAt": stamp(pull.updated_at), "comments": {"nodes": comments}}
            state["reviewThreads"] = self._review_threads(pull, 15, with_reactions=False)
            return basics_shape(pull) | association(pull.author) | self._moves(pull) | state

        pulls = _in_states(repository, self._variables["states"])
        page = self._page(pulls, self._variables["size"], describe)
        return {"id": repository.id, "pullRequests": page | {"totalCount": len(pulls)}}

    def _waits(self, repository: Repository) -> Json:
        def with_access(review: Review) -> Json:
            can_push = {"authorCanPushToRepository": repository.can_write(review.author)}
            return review_shape(review) | _association(repository, review.author) | can_push

        def describe(pull: Pull) -> Json:
            basics = {key: value for key, value in basics_shape(pull).items() if key not in ("body", "labels")}
            events = [self._event(each) for each in pull.timeline if each.kind in _READINESS_EVENTS]
            comments = [comment_shape(each) | _association(repository, each.author) for each in pull.comments[:20]]
            return (
                basics
                | merge_shape(pull)
                | {
                    "updatedAt": stamp(pull.updated_at),
                    "closedAt": stamp(pull.closed_at),
                    "isDraft": pull.draft,
                    "reviews": {"nodes": list(map(with_access, pull.reviews[:20]))},
                    "comments": {"nodes": comments},
                    "timelineItems": {"nodes": events[:20]},
                }
            )

        pulls = _in_states(repository, ["OPEN", "CLOSED", "MERGED"])
        return {"pullRequests": self._page(pulls, self._variables["size"], describe)}

    def _from_branch(self, repository: Repository) -> Json:
        def describe(pull: Pull) -> Json:
            owner = repository.owner if pull.branch else pull.author
            return {"number": pull.number, "owner": owner and {"type": owner.type, "login": owner.login}}

        pulls = [each for each in _in_states(repository, ["OPEN"]) if each.source[1] == self._variables["branch"]]
        return {"pullRequests": {"nodes": list(map(describe, pulls[:100]))}}

    def _repositories(self) -> Json | None:
        def describe(repository: Repository) -> Json:
            open_pulls = {"totalCount": len(_in_states(repository, ["OPEN"]))}
            return {"nameWithOwner": repository.full_name, "isArchived": repository.archived, "openPulls": open_pulls}

        if not (owner := self._state.users.get(self._variables["owner"].lower())):
            return None
        own = [each for each in self._state.repositories.values() if each.owner is owner]
        seen = [each for each in own if not each.private or may_see(self._installation, each)]
        return {"type": owner.type, "page": self._page(seen, self._variables["size"], describe)}

    def _conflicts(self, repository: Repository) -> Json:
        return {name: {"mergeable": mergeable_shape(repository.pulls[number])} for name, number in self._numbered()}

    def _endings(self, repository: Repository) -> Json:
        def describe(name: str, pull: Pull | None) -> Any:
            if not pull:
                return self._fail("NOT_FOUND", "No such issue.", "repository", name)
            ending = {"type": type_shape(pull), "closed": pull.closed, "closedAt": stamp(pull.closed_at)}
            reviews = [{"author": actor_shape(each.author), "state": each.state} for each in pull.reviews[-20:]]
            of_a_pull = {"body": pull.body, "author": actor_shape(pull.author), "reviews": {"nodes": reviews}}
            return ending if pull.is_issue else ending | of_a_pull

        return {name: describe(name, repository.pulls.get(number)) for name, number in self._numbered()}

    def _other_pulls(self, repository: Repository) -> Json:
        def describe(pull: Pull) -> Json:
            closings = [{"type": "ClosedEvent", "actor": actor_shape(pull.closed_by)}] if pull.closed_at else []
            return {key: value for key, value in basics_shape(pull).items() if key != "body"} | {
                "isDraft": pull.draft,
                "baseRefName": pull.base,
                "closed": pull.closed,
                "closedAt": stamp(pull.closed_at),
                "closings": {"nodes": closings},
                "comments": {"nodes": list(map(comment_shape, pull.comments[:8]))},
            }

        return {name: describe(repository.pulls[number]) for name, number in self._numbered()}

    def _closed_issues(self, repository: Repository) -> Json:
        """The issues that each pull request closes.

        GitHub reads closing keywords only in a pull request into the default branch.
        """

        def issues_of(pull: Pull) -> Iterator[Json]:
            for name, number in _CLOSING_KEYWORD.findall(pull.body) if pull.base == repository.default_branch else ():
                target = self._state.names.get(name.lower()) if name else repository
                if target and (issue := target.pulls.get(int(number))) and issue.is_issue:
                    described = {
                        "number": issue.number,
                        "closed": issue.closed,
                        "labels": basics_shape(issue)["labels"],
                    }
                    yield described | {"repository": {"nameWithOwner": target.full_name}}

        def describe(name: str, pull: Pull | None) -> Any:
            if not pull:
                return self._fail("NOT_FOUND", "No such pull request.", "repository", name)
            return {"issues": {"nodes": list(issues_of(pull))[:10]}}

        return {name: describe(name, repository.pulls.get(number)) for name, number in self._numbered()}

    def _numbered(self) -> list[tuple[str, Any]]:
        """The names and values of the variables $v0, $v1... of a query that asks about several things."""
        return [(name, value) for name, value in self._variables.items() if name.startswith("v")]

    def _pulls(self, repository: Repository) -> Json:
        def describe(pull: Pull) -> Json:
            latest = [
                {"author": actor_shape(c.author), "createdAt": stamp(c.at), "viewerDidAuthor": c.author is self._viewer}
                for c in pull.comments[-3:]
            ]
            return self._listed(pull) | {
                "headRefOid": pull.head,
                "isDraft": pull.draft,
                "latest": {"nodes": latest},
                "reviews": {"nodes": list(map(review_shape, pull.reviews[-1:]))},
            }

        pulls = _in_states(repository, self._variables["states"])
        return {"page": self._page(pulls, self._variables["size"], describe)}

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

    def _mark(self) -> Json:
        self._state.react(self._pull_with_id(self._variables["thread"]), self._viewer, "heart")
        return {"clientMutationId": None}

    def _pull_with_id(self, node_id: str) -> Pull:
        repository_id, number = map(int, node_id.split(":"))
        return self._state.repositories[repository_id].pulls[number]

    def _merged(self, repository: Repository) -> Json:
        def describe(pull: Pull) -> Json:
            def reviews(some: list[Review], *, with_text: bool) -> Json:
                nodes = [review_shape(each) | {"commit": {"oid": each.commit}} for each in some]
                return {
                    "nodes": [node | {"body": each.body} for node, each in zip(nodes, some, strict=True)]
                    if with_text
                    else nodes
                }

            parts = {
                "files": self._changed_files(pull),
                "updatedAt": stamp(pull.updated_at),
                "headRefOid": pull.head,
                "commits": {"nodes": [{"commit": {"committedDate": stamp(pull.committed_at or pull.created_at)}}]},
                "reviews": reviews(pull.reviews[:100], with_text=False),
                "lastReviews": reviews(pull.reviews[-10:], with_text=True),
                "comments": {"nodes": list(map(comment_shape, pull.comments[:20]))},
                "lastComments": {"nodes": list(map(comment_shape, pull.comments[-10:]))},
            }
            return basics_shape(pull) | merge_shape(pull) | parts

        merged = _in_states(repository, ["MERGED"])
        page = self._page(merged, self._variables["size"], describe)
        return {"id": repository.id, "pullRequests": page | {"totalCount": len(merged)}}

    def _files(self, repository: Repository) -> Json:
        wanted = {name: value.split(":", 1) for name, value in self._numbered()}
        trees = {revision: files_at(repository, revision) for revision in {revision for revision, _ in wanted.values()}}
        return {name: blob_shape(trees[revision].get(path)) for name, (revision, path) in wanted.items()}

    def _checks(self, repository: Repository) -> Json:
        """A page of each commit's checks, in no set order, as on GitHub."""

        def describe(name: str, sha: str) -> Json | None:
            checks = sorted(repository.checks.get(sha, ()), key=lambda check: zlib.crc32(b"%d" % check.id))
            if not checks or self._refuses_checks(repository, name, "statusCheckRollup"):
                return None
            return {"contexts": self._page(checks, 100, lambda check: self._check(repository, check))}

        return {name: {"statusCheckRollup": describe(name, sha)} for name, sha in self._numbered()}

    def _suites(self, repository: Repository) -> Json:
        runs = [None, *repository.runs.get(self._variables["sha"], ())]
        return {"commit": {"checkSuites": self._page(runs, 100, lambda run: self._suite(repository, run))}}

    def _workflows(self, repository: Repository) -> Json:
        revision, folder = self._variables["folder"].split(":", 1)
        entries = [{"path": path} for path in files_at(repository, revision) if path.startswith(f"{folder}/")]
        return {"folder": {"type": "Tree", "entries": entries} if entries else None}

    def _commits(self, repository: Repository) -> Json:
        commits = repository.pulls[self._variables["number"]].commits[-100:]
        return {"pullRequest": {"commits": {"nodes": [{"commit": commit_shape(commit)} for commit in commits]}}}

    def _merge_state(self, repository: Repository) -> Json:
        pull = repository.pulls[self._variables["number"]]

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
            "titleChanges": last("RenamedTitleEvent"),
            "baseChanges": last("BaseRefChangedEvent"),
        }
        return {"pullRequest": state}

    def _enqueue(self) -> Any:
        pull = self._pull_with_id(self._variables["id"])
        if pull.head != self._variables["sha"] or not pull.repository.has_merge_queue:
            return self._fail("UNPROCESSABLE", "The head has moved, or there is no queue.", "enqueuePullRequest")
        pull.queued = True
        return {"clientMutationId": None}


def _association(repository: Repository, who: User | None) -> Json:
    return {"authorAssociation": "COLLABORATOR" if who in repository.collaborators else "NONE"}


def _in_states(repository: Repository, states: list[str]) -> list[Pull]:
    """The pull requests in these states, the last updated first."""
    pulls = (each for each in repository.pulls.values() if not each.is_issue)
    wanted = (each for each in pulls if ("MERGED" if each.merged_at else "CLOSED" if each.closed else "OPEN") in states)
    return _last_updated_first(wanted)


def _last_updated_first(pulls: Iterable[Pull]) -> list[Pull]:
    return sorted(pulls, key=lambda pull: pull.updated_at, reverse=True)


def files_at(repository: Repository, revision: str) -> dict[str, str]:
    if revision in (repository.head, repository.default_branch):
        return dict(repository.files)
    proposed = (pull.head_files for pull in repository.pulls.values() if pull.head == revision)
    return next(proposed, {})
