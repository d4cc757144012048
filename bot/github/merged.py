"""Merged pull requests as history records: one at a time, and page by page."""

import asyncio
from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec.structs import replace

from bot.github.nodes import Account, Comment, ThreadNode
from bot.github.paging import smaller
from bot.github.remote import FileChange, Remote
from bot.history.change import Change, first_times
from bot.records.progress import Progress
from bot.text.mentions import asked_in_thread
from bot.text.references import references
from bot.text.remarks import Meaning, reviewers_remark

# Each pass over the merges overlaps the previous pass by this much, since GitHub's clock may differ from ours.
OVERLAP = timedelta(minutes=10)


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
    reviews = _reviews_until(pull, merged_at)
    reviewers = logins(who for who, _ in reviews)
    comments = _comments_until(pull, merged_at)
    commenters = [login for login in logins(who for who, _ in comments) if login != author and login not in reviewers]
    approvers = logins(_approvers(pull, merged_at))
    cced = _people_cced(pull, comments)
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
        approvers=approvers,
        merged_by=next(iter(logins([pull.merged_by])), None),
        labels=pull.label_names,
        commenters=commenters,
        cced=cced,
        refers_to=references(pull.title, pull.body, repository),
        renames=_renames(files),
        ids=ids,
    )


def _reviews_until(pull: ThreadNode, merged_at: datetime) -> list[tuple[Account, datetime]]:
    return [(who, at) for who, review in pull.submitted_reviews if (at := review.submitted_at) and at <= merged_at]


def _comments_until(pull: ThreadNode, merged_at: datetime) -> list[tuple[Account, Comment]]:
    return [(who, comment) for who, comment in pull.human_comments if comment.created_at <= merged_at]


def _people_cced(pull: ThreadNode, comments: list[tuple[Account, Comment]]) -> list[str]:
    """Up to 15 logins that the description or these comments ask for a review. Teams are left out."""
    asked = asked_in_thread(pull.body, (comment.body for _, comment in comments))
    return [login for login in asked if "/" not in login][:15]


def _renames(files: list[FileChange]) -> dict[str, str]:
    return {file.previous_filename: file.filename for file in files if file.previous_filename}


def _approvers(pull: ThreadNode, merged_at: datetime) -> list[Account]:
    """The people whose last verdict on the merged code was an approval, in a review or in a comment."""
    ending = replace(pull, comments=pull.last_comments or pull.comments, reviews=pull.last_reviews or pull.reviews)
    approvers = {
        who for who, review in pull.submitted_reviews if review.state == "APPROVED" and pull.is_current(review)
    }
    for who, at, text, kind in ending.remarks:
        if who != pull.author and (pull.committed_at or pull.created_at) <= at <= merged_at:
            meaning = reviewers_remark(text, kind).meaning
            if meaning.approves and kind != "OUTDATED":
                approvers.add(who)
            elif meaning in (Meaning.OBJECTS, Meaning.WITHDRAWS):
                approvers.discard(who)
    return sorted(approvers, key=lambda who: who.login)


async def read_page(remote: Remote, progress: Progress, limit: int, now: datetime) -> tuple[list[Change], Progress]:
    """Reads the next page of merges. The pass is over when the new progress has no `started_at`."""
    started_at = progress.started_at or now
    size = min(progress.page_size, limit - progress.read)
    if size <= 0:
        return [], Progress(caught_up_to=started_at)
    page = await remote.merged(size, progress.cursor)
    since = progress.caught_up_to and progress.caught_up_to - OVERLAP
    fresh = [pull for pull in page if not since or (pull.updated_at or now) >= since]
    learned = await asyncio.to_thread(lambda: list(filter(None, (change_from(p, remote.full_name) for p in fresh))))
    read = progress.read + size
    is_at_the_end = not page.page_info.more or len(fresh) < len(list(page))
    if is_at_the_end or read >= limit:
        return learned, Progress(caught_up_to=started_at, is_cut=progress.is_cut or not is_at_the_end)
    return learned, replace(progress, started_at=started_at, cursor=page.page_info.cursor, read=read)


def with_smaller_pages(progress: Progress) -> Progress:
    return replace(progress, page_size=smaller(progress.page_size))
