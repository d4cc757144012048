"""The offline GitHub's routes for an installation's token."""

from typing import Any

from bot.github.remote import MOST_FILES
from bot.offline.github.graph import files_at
from bot.offline.github.model import Comment, Pull, Repository, Run, stamp
from bot.offline.github.routes import Call, Rejected, Routes
from bot.offline.github.webhooks import comment_json, issue_json, pull_json, repository_json, user_json

MAX_COMMENT_LENGTH = 65_536
MAX_COMMENTS = 2500  # on one thread

routes = Routes()


@routes.add("GET", "/rate_limit")
def rate_limit(call: Call) -> Any:
    budget = {"limit": 5000, "remaining": 5000, "reset": int(call.github.clock.now().timestamp()) + 600}
    return {"resources": {"core": budget, "graphql": budget | {"remaining": call.github.points_left}}}


@routes.add("GET", "/user/{id}")
def user_by_id(call: Call) -> Any:
    for user in call.github.users.values():
        if user.id == int(call.parts["id"]):
            return user_json(user)
    raise Rejected(404, "Not Found")


@routes.add("GET", "/orgs/{org}/teams/{slug}/members")
def team_members(call: Call) -> Any:
    call.require("members")
    if not (team := call.github.users.get(f"{call.parts['org']}/{call.parts['slug']}".lower())):
        raise Rejected(404, "Not Found")
    return call.page([user_json(user) for user in team.members])


@routes.add("GET", "{repo}")
def repository(call: Call) -> Any:
    return repository_json(call.repository)


@routes.add("GET", "{repo}/collaborators")
def collaborators(call: Call) -> Any:
    # A workflow's token is refused too, as github.com/tianocore/edk2/pull/6050 reports.
    if call.actor is not call.github.bot and not call.repository.can_write(call.actor):
        raise Rejected(403, "Must have push access to view repository collaborators.")
    listed = call.page(list(call.repository.collaborators))
    return [(user_json(user) or {}) | {"permissions": {"push": call.repository.can_write(user)}} for user in listed]


@routes.add("GET", "{repo}/collaborators/{login}/permission")
def permission(call: Call) -> Any:
    if not (user := call.github.users.get(call.parts["login"].lower())):
        raise Rejected(404, "Not Found")
    level = call.repository.collaborators.get(user, "none" if call.repository.private else "read")
    role = "triage" if level == "read" and user in call.repository.collaborators else level
    return {"permission": level, "role_name": role, "user": user_json(user)}


@routes.add("GET", "{repo}/contents/{+path}")
def contents(call: Call) -> Any:
    if (text := files_at(call.repository, call.query.get("ref", call.repository.head)).get(call.parts["path"])) is None:
        raise Rejected(404, "Not Found")
    return text.encode()


@routes.add("GET", "{repo}/issues")
def issues(call: Call) -> Any:
    if not call.repository.lists_past_pulls:
        raise Rejected(403, "Resource not accessible by integration")
    creator = call.github.users.get(call.query["creator"].lower())
    own = [pull for pull in call.repository.pulls.values() if pull.author is creator]
    own = [pull for pull in own if call.query.get("state") == "all" or not pull.closed]
    return [issue_json(pull) for pull in call.page(own if call.query.get("direction") == "asc" else own[::-1])]


@routes.add("POST", "{repo}/issues", 201)
def open_issue(call: Call) -> Any:
    call.require("issues", "write")
    if not call.repository.has_issues:
        raise Rejected(410, "Issues are disabled for this repo")
    details = {key: call.body[key] for key in ("title", "body", "labels")}
    return issue_json(call.github.open_pull(call.repository, call.actor.login, is_issue=True, **details))


@routes.add("PATCH", "{repo}/issues/{number}")
def close_issue(call: Call) -> Any:
    _writable(call, call.pull).closed = call.body["state"] == "closed"
    return issue_json(call.pull)


@routes.add("PUT", "{repo}/issues/{number}/lock", 204)
def lock(call: Call) -> Any:
    call.require("issues", "write")
    call.pull.locked = True


@routes.add("DELETE", "{repo}/issues/{number}/lock", 204)
def unlock(call: Call) -> Any:
    """Unlocks an issue. A bot cannot comment on a locked issue, but it can unlock it first (probot/stale#25)."""
    call.require("issues", "write")
    call.pull.locked = False


@routes.add("GET", "{repo}/pulls/{number}")
def pull(call: Call) -> Any:
    return pull_json(call.pull)


@routes.add("GET", "{repo}/pulls/{number}/files")
def files(call: Call) -> Any:
    if not call.pull.has_diff:
        # The message is the one that GitHub's users report.
        raise Rejected(422, "Server Error: Sorry, this diff is taking too long to generate.")
    renames = call.pull.renames
    paths = call.page(call.pull.files[:MOST_FILES])
    return [{"filename": path} | ({"previous_filename": renames[path]} if path in renames else {}) for path in paths]


@routes.add("POST", "{repo}/issues/{number}/comments", 201)
def post_comment(call: Call) -> Any:
    if call.pull.refuses_comments:
        raise Rejected(403, "Resource not accessible by integration")
    if len(call.pull.comments) >= MAX_COMMENTS:  # cockpit-project/cockpit#8417
        raise Rejected(403, "Commenting is disabled on issues with more than 2500 comments")
    return comment_json(call.github.add_comment(_writable(call, call.pull), call.actor, _text(call)))


@routes.add("GET", "{repo}/issues/comments/{id}")
def read_comment(call: Call) -> Any:
    return comment_json(_comment(call)[1])


@routes.add("PATCH", "{repo}/issues/comments/{id}")
def edit_comment(call: Call) -> Any:
    pull, comment = _comment(call)
    _writable(call, pull)
    return comment_json(call.github.edit_comment(comment.id, _text(call), call.actor))


@routes.add("DELETE", "{repo}/issues/comments/{id}", 204)
def delete_comment(call: Call) -> Any:
    call.github.delete_comment(_comment(call)[1].id, call.actor)


@routes.add("POST", "{repo}/issues/comments/{id}/reactions", 201)
def react(call: Call) -> Any:
    return _react(call, *_comment(call))


@routes.add("POST", "{repo}/pulls/comments/{id}/reactions", 201)
def react_inline(call: Call) -> Any:
    return _react(call, *_comment(call, call.github.inline_comments))


@routes.add("POST", "{repo}/issues/{number}/reactions", 201)
def react_to_thread(call: Call) -> Any:
    return _react(call, call.pull, call.pull)


def _react(call: Call, pull: Pull, subject: Comment | Pull) -> Any:
    _writable(call, pull)
    if call.body["content"] not in ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"):
        raise Rejected(422, "Validation Failed")
    call.github.react(subject, call.actor, call.body["content"])
    return call.body


@routes.add("GET", "{repo}/{kind}/comments/{id}/reactions")
def reactions(call: Call) -> Any:
    _, comment = _comment(call, call.github.inline_comments if call.parts["kind"] == "pulls" else None)
    return [{"content": each.content, "user": user_json(each.by)} for each in call.page(comment.reacted)]


@routes.add("POST", "{repo}/pulls/{number}/requested_reviewers", 201)
def request_reviews(call: Call) -> Any:
    pull, users = _writable(call, call.pull), call.github.users
    people = [users.get(login.lower()) for login in call.body.get("reviewers", ())]
    teams = [users.get(f"{pull.repository.owner.login}/{slug}".lower()) for slug in call.body.get("team_reviewers", ())]
    if pull.author and pull.author in people:
        raise Rejected(422, "Review cannot be requested from pull request author.")
    if any(person not in pull.repository.collaborators for person in people) or None in teams:
        raise Rejected(422, "Reviews may only be requested from collaborators.")
    if teams:
        call.require("members")
    for reviewer in filter(None, [*people, *teams]):
        pull.request(reviewer, call.github.clock.now(), call.actor)
    return pull_json(pull)


@routes.add("DELETE", "{repo}/pulls/{number}/requested_reviewers")
def withdraw_requests(call: Call) -> Any:
    pull = _writable(call, call.pull)
    for reviewer in [each for each in pull.requested if each.login in call.body["reviewers"]]:
        pull.withdraw(reviewer, call.github.clock.now(), call.actor)
    return pull_json(pull)


@routes.add("POST", "{repo}/issues/{number}/assignees", 201)
def assign(call: Call) -> Any:
    pull = _writable(call, call.pull)
    # GitHub silently ignores an assignee who is not a collaborator.
    for person in pull.repository.collaborators:
        if person.login in call.body["assignees"]:
            pull.assign(person, call.actor)
    return issue_json(pull)


@routes.add("DELETE", "{repo}/issues/{number}/assignees")
def unassign(call: Call) -> Any:
    pull = _writable(call, call.pull)
    pull.assignees = [each for each in pull.assignees if each.login not in call.body["assignees"]]
    return issue_json(pull)


@routes.add("POST", "{repo}/issues/{number}/labels")
def add_labels(call: Call) -> Any:
    for name in call.body["labels"]:
        may_create = not call.installation or call.installation.permissions.get("issues") == "write"
        if name in call.repository.missing_labels and not may_create:  # actions/labeler#870
            raise Rejected(403, "You do not have permission to create labels on this repository.")
        call.repository.missing_labels.discard(name)
        _writable(call, call.pull).add_label(name, call.actor)
    return [{"name": name} for name in call.pull.labels]


@routes.add("DELETE", "{repo}/issues/{number}/labels/{+path}")
def remove_label(call: Call) -> Any:
    pull = _writable(call, call.pull)
    if call.parts["path"] not in pull.labels:
        raise Rejected(404, "Label does not exist")
    pull.remove_label(call.parts["path"], call.actor)
    return [{"name": name} for name in pull.labels]


@routes.add("PUT", "{repo}/pulls/{number}/merge")
def merge(call: Call) -> Any:
    call.require("contents", "write")
    pull = call.pull
    if call.body.get("sha", pull.head) != pull.head:
        raise Rejected(409, "Head branch was modified. Review and try the merge again.")
    if pull.closed or pull.draft or pull.conflicts or pull.stacked or pull.repository.has_merge_queue:
        raise Rejected(405, "Pull Request is not mergeable")
    if any(path.startswith(".github/workflows/") for path in pull.files):
        call.require("workflows", "write")
    pull.merge(call.actor, call.github.clock.now())
    pull.commit_message = f"{call.body['commit_title']}\n\n{call.body['commit_message']}"
    return {"merged": True}


@routes.add("GET", "{repo}/actions/runs")
def workflow_runs(call: Call) -> Any:
    call.require("actions")
    runs = call.repository.runs.get(sha := call.query["head_sha"], [])
    listed = [_run_json(call.repository, sha, run) for run in call.page(runs[::-1])]
    return {"total_count": len(runs), "workflow_runs": listed}


@routes.add("POST", "{repo}/actions/runs/{id}/rerun-failed-jobs", 201)
def rerun(call: Call) -> Any:
    call.require("actions", "write")
    [run] = [run for runs in call.repository.runs.values() for run in runs if run.id == int(call.parts["id"])]
    if run.conclusion is None:
        raise Rejected(403, "This workflow is already running")
    run.conclusion, run.attempt, run.started_at = None, run.attempt + 1, call.github.clock.now()
    return {}


def _run_json(repository: Repository, sha: str, run: Run) -> Any:
    """A workflow run as JSON. `pull_requests` lists all that are now open from its branch, and none for a fork."""
    pulls = repository.pulls.values()
    pull = run.pull or next(each for each in pulls if each.head == sha)
    return {key: getattr(run, key) for key in ("id", "workflow_id", "conclusion", "event")} | {
        "head_repository": {"id": pull.source[0]},
        "head_branch": pull.source[1],
        "pull_requests": [{"number": p.number} for p in pulls if p.branch and p.branch == pull.branch and not p.closed],
        "created_at": stamp(run.created_at or pull.created_at),
        "run_attempt": run.attempt,
        "run_started_at": stamp(run.started_at or run.created_at or pull.created_at),
    }


def _comment(call: Call, among: dict[int, tuple[Pull, Comment]] | None = None) -> tuple[Pull, Comment]:
    found = (call.github.comments if among is None else among).get(int(call.parts["id"]))
    if not found or found[0].repository is not call.repository:
        raise Rejected(404, "Not Found")
    return found


def _writable(call: Call, pull: Pull) -> Pull:
    call.require("issues" if pull.is_issue else "pull_requests", "write")
    if pull.locked or pull.repository.archived:
        raise Rejected(403, "The issue is locked, or the repository is archived.")
    if "/reactions" not in call.address:
        pull.touch()
    return pull


def _text(call: Call) -> str:
    if not 0 < len(call.body["body"]) <= MAX_COMMENT_LENGTH:
        raise Rejected(422, "Validation Failed")
    return str(call.body["body"])
