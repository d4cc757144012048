"""GitHub accounts over time: a login can change, and someone else can take the old one."""

import re
from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from bot.history.change import Change

T = TypeVar("T")

_LOGIN = re.compile(r"[\w-]{1,39}(?:\[bot\])?", re.ASCII)


def is_login(name: str) -> bool:
    return bool(_LOGIN.fullmatch(name))


def with_people_renamed(change: Change, names: Mapping[str, str | None]) -> Change:
    """The change with its people renamed as `names` says. A person who is renamed to None is removed."""
    if not names:
        return change

    def one(person: str | None) -> str | None:
        return person and names.get(person, person)

    def each(people: list[str]) -> list[str]:
        return [name for name in map(one, people) if name]

    def keys(values: dict[str, T]) -> dict[str, T]:
        return {name: value for person, value in values.items() if (name := one(person))}

    return replace(
        change,
        author=one(change.author),
        merged_by=one(change.merged_by),
        reviewers=each(change.reviewers),
        approvers=change.approvers and each(change.approvers),
        commenters=each(change.commenters),
        cced=each(change.cced),
        ids=keys(change.ids),
        addresses=keys(change.addresses),
        reviewed_at=keys(change.reviewed_at),
    )


def under_latest_logins(changes: list[Change]) -> list[Change]:
    """Renames each account to its latest login in every change. `changes` must have the oldest merge first.

    If another account has since taken that login, the name becomes `login#id`.
    """
    latest = {account: login for change in changes for login, account in change.ids.items()}
    holder = {login.lower(): account for change in changes for login, account in change.ids.items()}
    names = {
        account: login if holder[login.lower()] == account else f"{login}#{account}"
        for account, login in latest.items()
    }
    return [
        with_people_renamed(change, {login: names[i] for login, i in change.ids.items() if names[i] != login})
        for change in changes
    ]
