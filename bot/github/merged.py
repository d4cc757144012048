"""Merged pull requests as history. The server's import, `usher import github` and live merges all come through here."""

from collections.abc import Iterable

from bot.github.nodes import Account, ThreadNode
from bot.github.remote import FileChange
from bot.history.change import Change, looks_like_bot, references
from bot.mentions import asked_in


def is_machine(account: Account | None) -> bool:
    return account is not None and (account.type == "Bot" or (account.is_person and looks_like_bot(account.login)))


def change_from(pull: ThreadNode, files: list[FileChange] | None = None) -> Change | None:
    """None for what teaches nothing: a bot's pull request, or one that was not merged."""
    if not pull.merged_at or is_machine(pull.author):
        return None
    merged_at = pull.merged_at
    ids: dict[str, int] = {}

    def logins(accounts: Iterable[Account | None]) -> list[str]:
        people = {each.login: each.id for each in accounts if each and each.is_person and not is_machine(each)}
        ids.update(people)
        return list(people)

    author = next(iter(logins([pull.author])), None)
    reviewers = logins(who for who, review in pull.submitted_reviews if (review.submitted_at or merged_at) <= merged_at)
    comments = [(who, said) for who, said in pull.spoken_comments if said.created_at <= merged_at]
    commenters = [login for login in logins(who for who, _ in comments) if login != author and login not in reviewers]
    texts = [pull.body, *(said.body for who, said in comments if not is_machine(who))]
    files = files or [FileChange(file.path) for file in pull.files or ()]
    return Change(
        number=pull.number,
        title=pull.title,
        author=author,
        created_at=pull.created_at,
        merged_at=merged_at,
        files=[file.filename for file in files],
        reviewers=reviewers,
        merged_by=next(iter(logins([pull.merged_by])), None),
        labels=pull.label_names,
        commenters=commenters,
        cced=list(dict.fromkeys(login for text in texts for login in asked_in(text) if "/" not in login))[:15],
        refers_to=references(f"{pull.title}\n{pull.body}"),
        renames={file.previous_filename: file.filename for file in files if file.previous_filename},
        ids=ids,
    )
