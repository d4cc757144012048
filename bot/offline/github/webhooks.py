"""The deliveries that the offline GitHub would send."""

from typing import Any

from bot.github.deliveries import Delivery
from bot.offline.github.model import Comment, Installation, Pull, Repository, User, stamp

Json = dict[str, Any]


def user_json(user: User | None) -> Json | None:
    return {"id": user.id, "login": user.login, "type": user.type} if user else None


def repository_json(repository: Repository) -> Json:
    same = {key: getattr(repository, key) for key in ("id", "name", "full_name", "private", "default_branch")}
    return same | {"owner": user_json(repository.owner)}


def comment_json(comment: Comment) -> Json:
    return {
        "id": comment.id,
        "node_id": f"IC_{comment.id}",
        "user": user_json(comment.author),
        "body": comment.body,
        "created_at": stamp(comment.at),
    }


def issue_json(pull: Pull) -> Json:
    described = {
        "number": pull.number,
        "title": pull.title,
        "body": pull.body,
        "user": user_json(pull.author),
        "author_association": pull.association,
        "labels": [{"name": label} for label in pull.labels],
        "state": "closed" if pull.closed else "open",
        "draft": pull.draft,
        "created_at": stamp(pull.created_at),
        "updated_at": stamp(pull.updated_at),
        "closed_at": stamp(pull.closed_at),
    }
    return described if pull.is_issue else described | {"pull_request": {"merged_at": stamp(pull.merged_at)}}


def pull_json(pull: Pull) -> Json:
    return {key: value for key, value in issue_json(pull).items() if key != "pull_request"} | {
        "head": {"sha": pull.head},
        "base": {"ref": pull.base},
        "merged": bool(pull.merged_at),
        "merged_at": stamp(pull.merged_at),
        "merged_by": user_json(pull.merged_by),
        "commits": len(pull.commits),
        "changed_files": len(pull.files),
        "requested_reviewers": [user_json(user) for user in pull.requested if user.type != "Team"],
        "stack": {"position": 2} if pull.stacked else None,
    }


def about_repository(repository: Repository, event: str, sender: User | None = None, **details: Any) -> Delivery:
    installation = {"id": repository.installation.id} if repository.installation else None
    where = {"repository": repository_json(repository), "installation": installation}
    return Delivery(event, details | where | {"sender": user_json(sender or repository.owner)})


def about_pull(
    pull: Pull, action: str, event: str = "pull_request", sender: User | None = None, **details: Any
) -> Delivery:
    if pull.is_issue:
        return about_repository(pull.repository, "issues", pull.author, action=action, issue=issue_json(pull))
    return about_repository(
        pull.repository, event, sender or pull.author, action=action, pull_request=pull_json(pull), **details
    )


def about_comment(pull: Pull, comment: Comment, action: str = "created", sender: User | None = None) -> Delivery:
    details = {"action": action, "issue": issue_json(pull), "comment": comment_json(comment)}
    return about_repository(pull.repository, "issue_comment", sender or comment.author, **details)


def about_installation(installation: Installation, action: str, *repositories: Repository) -> Delivery:
    is_partial = action in ("added", "removed")
    listed = [{key: getattr(each, key) for key in ("id", "name", "full_name", "private")} for each in repositories]
    payload = {
        "action": action,
        "installation": {"id": installation.id, "account": user_json(installation.account)},
        f"repositories_{action}" if is_partial else "repositories": listed,
    }
    if is_partial:
        payload["repository_selection"] = "all" if installation.has_every_repository else "selected"
    return Delivery("installation_repositories" if is_partial else "installation", payload)
