"""Converting merged pull requests to history records, for imports and live merges."""

from collections.abc import Iterable

from bot.github.nodes import Account, ThreadNode
from bot.github.remote import FileChange
from bot.history.change import Change, first_times
from bot.text.mentions import asked_in_thread
from bot.text.references import references


def change_from(pull: ThreadNode, repository: str, files: list[FileChange] | None = None) -> Change | None:
    """The pull request as a Change, or None if it is a bot's or was not merged. Slow for long texts."""
    if not pull.merged_at or (pull.author and pull.author.is_machine):
        return None
    merged_at = pull.merged_at
    ids: dict[str, int] = {}

    def logins(accounts: Iterable[Account | None]) -> list[str]:
        people = {each.login: each.id for each in accounts if each and each.is_person}
        ids.update(people)
        return list(people)

    author = next(iter(logins([pull.author])), None)
    reviews = [(who, at) for who, review in pull.submitted_reviews if (at := review.submitted_at) and at <= merged_at]
    reviewers = logins(who for who, _ in reviews)
    comments = [(who, said) for who, said in pull.human_comments if said.created_at <= merged_at]
    commenters = [login for login in logins(who for who, _ in comments) if login != author and login not in reviewers]
    asked = asked_in_thread(pull.body, (said.body for _, said in comments))
    files = files or [FileChange(file.path) for file in pull.files or ()]
    return Change(
        number=pull.number,
        title=pull.title,
        author=author,
        created_at=pull.created_at,
        merged_at=merged_at,
        files=[file.filename for file in files],
        reviewers=reviewers,
        reviewed_at=first_times((who.login, at) for who, at in reviews),
        merged_by=next(iter(logins([pull.merged_by])), None),
        labels=pull.label_names,
        commenters=commenters,
        cced=[login for login in asked if "/" not in login][:15],
        refers_to=references(pull.title, pull.body, repository),
        renames={file.previous_filename: file.filename for file in files if file.previous_filename},
        ids=ids,
    )
