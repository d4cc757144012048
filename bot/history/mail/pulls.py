"""From GitBox's notices to changes. One list carries many repositories, whose numbers must stay apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime

from bot.history.change import Change, first_times
from bot.history.machines import is_machine
from bot.history.mail.gitbox import Action, Notice

_MIRROR_BOT = "asfgit"  # closes a pull request when a commit that names it is pushed


def repository_key(repository: str) -> str:
    """The repository's name in lower case, without its owner or Apache's `incubator-` prefix."""
    return repository.lower().rpartition("/")[2].removeprefix("incubator-")


def merged_pulls(notices: Iterable[Notice], from_clone: Mapping[int, Change], skipped: Counter[str]) -> list[Change]:
    """The merged pull requests in one repository's notices. `from_clone` holds a clone's changes, by number."""
    by_number: dict[int, list[Notice]] = defaultdict(list)
    for notice in sorted(notices, key=lambda notice: notice.at):
        by_number[notice.number].append(notice)
    changes = []
    for number, events in by_number.items():
        if change := _change(events, from_clone.get(number)):
            changes.append(change)
        elif any(event.action == "closed" for event in events):
            skipped["pull requests closed with no sign of a merge (--git CLONE finds those pushed by hand)"] += 1
        else:
            skipped["pull requests with no end in the archive"] += 1
    return changes


def _change(events: list[Notice], commit: Change | None) -> Change | None:
    opening = next((event for event in events if event.action == "opened"), None)
    author = opening.user if opening else None
    reviewers = _people(_users_who(events, "reviewed"), author)
    merge_notice, merger = _find_merge(events, bool(reviewers))
    if commit:
        merged_at = commit.merged_at
    elif merge_notice:
        merged_at = merge_notice.at
    else:
        return None
    reviewers = _people([merger, *reviewers], author)
    number = events[0].number
    return Change(
        number=number,
        title=_title(events, commit),
        author=author,
        created_at=min(events[0].at, merged_at),
        merged_at=merged_at,
        files=_files(events, commit),
        reviewers=reviewers,
        # If the archive lacks the opening, review times are left out, since they could make a review look instant.
        reviewed_at=_first_review_times(events, reviewers) if opening else {},
        # GitBox reports neither pushes nor formal approvals, so only people who approved in a comment are known.
        approvers=_people((event.user for event in events if event.approves), author) or None,
        merged_by=merger,
        commenters=_people(_users_who(events, "commented", "closed"), author, *reviewers),
        cced=_people(_asked_by_people(events), author),
        refers_to=[other for other in opening.refers_to if other != number] if opening else [],
        renames=commit.renames if commit else {},
    )


def _users_who(events: list[Notice], *actions: Action) -> list[str]:
    return [event.user for event in events if event.action in actions]


def _asked_by_people(events: list[Notice]) -> list[str]:
    return [person for event in events if not is_machine(event.user) for person in event.asked]


def _title(events: list[Notice], commit: Change | None) -> str:
    """The latest title that is not cut short, or else the latest title, or else the commit's."""
    titles = [event.title for event in events if event.title]
    if not titles:
        return commit.title if commit else ""
    whole_titles = [title for title in titles if not title.endswith("...")]
    return (whole_titles or titles)[-1]


def _files(events: list[Notice], commit: Change | None) -> list[str]:
    if commit and commit.files:
        return commit.files
    return sorted({file for event in events for file in event.files})


def _first_review_times(events: list[Notice], reviewers: list[str]) -> dict[str, datetime]:
    spelt = {person.lower(): person for person in reviewers}
    reviews = (event for event in events if event.action == "reviewed" and event.user.lower() in spelt)
    return first_times((spelt[event.user.lower()], event.at) for event in reviews)


def _find_merge(events: list[Notice], is_reviewed: bool) -> tuple[Notice | None, str | None]:
    """The notice that shows a merge, and who merged, where that is known."""
    if merges := [event for event in events if event.action == "merged"]:
        return merges[-1], None if is_machine(merges[-1].user) else merges[-1].user
    closes = [event for event in events if event.action == "closed"]
    if not closes or any(event.action == "opened" and event.at > closes[-1].at for event in events):
        return None, None
    close = closes[-1]
    if claims := [event.user for event in events if event.says_merged and close.user in (event.user, _MIRROR_BOT)]:
        return close, None if is_machine(claims[-1]) else claims[-1]
    # The oldest mailers report both a merge and a rejection as a close. A reviewed pull request counts as merged, since
    # its review is worth learning from either way.
    return close if close.user == _MIRROR_BOT or (close.reports_merge_as_close and is_reviewed) else None, None


def _people(logins: Iterable[str | None], *besides: str | None) -> list[str]:
    humans = {login.lower(): login for login in logins if login and not is_machine(login)}
    left_out = {login.lower() for login in besides if login}
    return [login for key, login in humans.items() if key not in left_out]
