"""The offline GitHub's answers to Usher's GraphQL queries, by operation name.

`make schema` runs each query on GitHub's schema to check that these answers have exactly the right shape.
"""

import zlib
from itertools import islice
from typing import Any

from bot.github.queries import PREFERENCES_LABEL
from bot.offline.github.model import (
    Pull,
    Repository,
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
    mergeable_shape,
    review_shape,
)
from bot.offline.github.webhooks import Json

GUIDES = (".github/CONTRIBUTING.md", "CONTRIBUTING.md", "docs/CONTRIBUTING.md", "CONTRIBUTING.rst", "CONTRIBUTING")


class Answer(Shapes):
    """Builds the response to one query."""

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
                data["organisation"] = organisation and config_shape(organisation)
            answer, repository = of_repository[operation], self._repository(self._variables["name"], "repository")
            data["repository"] = repository and answer(repository)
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
        kept = [each for each in repository.pulls.values() if each.is_issue and PREFERENCES_LABEL in each.labels][-10:]
        return (
            config_shape(repository)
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

    def _queue(self, repository: Repository) -> Json:
        def association(who: User | None) -> Json:
            return {"authorAssociation": "COLLABORATOR" if who in repository.collaborators else "NONE"}

        def describe(pull: Pull) -> Json:
            comments = [self._written(each) | association(each.author) for each in pull.comments[-100:]]
            state = {"closed": pull.closed, "updatedAt": stamp(pull.updated_at), "comments": {"nodes": comments}}
            return basics_shape(pull) | association(pull.author) | self._moves(pull, most_threads=15) | state

        pulls = _in_states(repository, self._variables["states"])
        return {"id": repository.id, "pullRequests": self._page(pulls, self._variables["size"], describe)}

    def _conflicts(self, repository: Repository) -> Json:
        numbers = {name: number for name, number in self._variables.items() if name.startswith("v")}
        return {name: {"mergeable": mergeable_shape(repository.pulls[number])} for name, number in numbers.items()}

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

    def _pulls(self, repository: Repository) -> Json:
        def describe(pull: Pull) -> Json:
            latest = [
                {"author": actor_shape(c.author), "createdAt": stamp(c.at), "viewerDidAuthor": c.author is self._viewer}
                for c in pull.comments[-3:]
            ]
            return self._listed(pull, 8) | {
                "createdAt": stamp(pull.created_at),
                "updatedAt": stamp(pull.updated_at),
                "headRefOid": pull.head,
                "latest": {"nodes": latest},
                "reviews": {"nodes": list(map(review_shape, pull.reviews[-1:]))},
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
                basics_shape(pull)
                | self._outcome(pull)
                | {
                    "updatedAt": stamp(pull.updated_at),
                    "reviews": {"nodes": [review_shape(review) for review in pull.reviews[:100]]},
                    "comments": {"nodes": [comment_shape(comment) for comment in pull.comments[:20]]},
                }
            )

        merged = _in_states(repository, ["MERGED"])
        page = self._page(merged, self._variables["size"], describe)
        return {"id": repository.id, "pullRequests": page | {"totalCount": len(merged)}}

    def _files(self, repository: Repository) -> Json:
        wanted = {name: value.split(":", 1) for name, value in self._variables.items() if name.startswith("v")}
        trees = {revision: files_at(repository, revision) for revision in {revision for revision, _ in wanted.values()}}
        return {name: blob_shape(trees[revision].get(path)) for name, (revision, path) in wanted.items()}

    def _checks(self, repository: Repository) -> Json:
        """A page of a commit's checks, in no set order, as on GitHub."""
        checks = sorted(repository.checks.get(self._variables["sha"], ()), key=lambda c: zlib.crc32(b"%d" % c.id))
        contexts = self._page(checks, 100, lambda check: self._check(repository, check))
        return {"commit": {"statusCheckRollup": {"contexts": contexts} if checks else None}}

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
