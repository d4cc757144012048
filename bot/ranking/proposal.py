"""What is known about a change at the moment that it is proposed."""

from datetime import datetime

import msgspec

from bot.history.change import Change


class Proposal(msgspec.Struct, kw_only=True):
    at: datetime
    files: list[str]
    title: str = ""
    author: str | None = None
    labels: list[str] = []
    refers_to: list[int] = []
    owners: dict[str, float] = {}  # person to the share of the files that an owner file gives them

    def owned_by(self, person: str) -> float:
        return max((share for owner, share in self.owners.items() if owner.lower() == person.lower()), default=0.0)


def opened_at(change: Change) -> datetime:
    """When a change was opened, but never after its merge, whatever a wrong clock recorded.

    Otherwise a replay would learn who reviewed the change before it predicted that.
    """
    return min(change.created_at, change.merged_at)


def as_opened(change: Change) -> Proposal:
    """A merged change as it was when proposed.

    Labels are left out, because a history does not say whether they came during the review.
    """
    return Proposal(
        at=opened_at(change), files=change.files, title=change.title, author=change.author, refers_to=change.refers_to
    )
