"""Reading the preferences that the Action keeps in sealed comments on closed issues, the preferences issues."""

from collections.abc import Iterable

from bot.github.nodes import PreferencesIssue
from bot.github.remote import Remote
from bot.records.preferences import Preference, is_overruled
from bot.sealed import seals
from bot.sealed.trust import Trust


async def read_preferences_issue(
    remote: Remote, issue: PreferencesIssue, trust: Trust, known_until: int = 0
) -> dict[int, list[Preference]]:
    """Returns the preferences in each comment of a preferences issue, by comment id.

    Earlier pages of comments are read only until one reaches the id `known_until`.
    """
    await remote.add_earlier_comments(
        issue.number,
        issue.comments,
        wanted=lambda comment: bool(seals.claimed_seal(comment, issue.number)),
        is_early_enough=lambda comment: comment.id <= known_until,
    )
    await trust.examine(issue.comments, issue.number)
    found = {each.id: seals.decode(trust.seal_of(each, issue.number), list[Preference]) for each in issue.comments}
    return {comment_id: said for comment_id, said in found.items() if said}


def last_words(said: Iterable[Preference]) -> list[Preference]:
    """The latest of each person's preferences of each name, oldest first."""
    latest = {(each.person_id, each.name): each for each in sorted(said, key=lambda each: each.said_at)}
    by_person: dict[int, list[Preference]] = {}
    for each in latest.values():
        by_person.setdefault(each.person_id, []).append(each)
    kept = (each for own in by_person.values() for each in own if not is_overruled(each, own))
    return sorted(kept, key=lambda each: (each.said_at, each.name))
