"""Which pull request a preview is about."""

import re
from pathlib import Path
from typing import NamedTuple

from bot.errors import BadInput
from bot.github.remote import Remote
from bot.history.git.clone import Clone
from bot.local.cache import recall, remember
from bot.local.repository_names import check_host, name_here, name_in, owner_in

_PULL = re.compile(r"(?P<repository>.*?)(?:#|/pulls?/|^)(?P<number>[0-9]{1,9})(?:[/?#].*)?")
_CHECKED_OUT = re.compile(r"refs/pull/([0-9]{1,9})/head")  # as `gh pr checkout` notes it


class Branch(NamedTuple):
    name: str
    owners: list[str]  # the owners of the clone's remotes, one of which has the branch


def wanted_pull(typed: str) -> tuple[str, int | Branch]:
    """Parses what the user typed as a repository and a number. If nothing was typed, the current branch is used."""
    if not (typed := typed.strip()):
        return name_here(), _current_branch()
    if not (found := _PULL.fullmatch(typed)):
        raise BadInput(f"{typed}: expected a pull request as a number, as OWNER/NAME#NUMBER, or as its address")
    check_host(found["repository"])
    return name_in(found["repository"]) if found["repository"] else name_here(), int(found["number"])


async def number_of(remote: Remote, branch: Branch) -> int:
    """Finds the number of the branch's open pull request, and caches it until `forget_number` is called."""
    if number := recall(key := _key(remote, branch)):
        return int(number)
    numbers = [number for number, owner in await remote.pulls_from(branch.name) if owner.lower() in branch.owners]
    if not numbers:
        raise BadInput(
            f"the branch {branch.name} has no open pull request in {remote.full_name}. Give a pull request's number, "
            "or run `usher suggest` for the branch"
        )
    remember(key, numbers[0])
    return numbers[0]


def forget_number(remote: Remote, branch: Branch) -> None:
    remember(_key(remote, branch), None)


def _current_branch() -> int | Branch:
    clone = Clone(Path())
    if not (name := clone.ask("symbolic-ref", "--quiet", "--short", "HEAD")):
        raise BadInput("no branch is checked out. Give a pull request's number")
    if found := _CHECKED_OUT.fullmatch(clone.config.get(f"branch.{name}.merge", "")):
        return int(found[1])
    is_an_address = re.compile(rf"remote\..+\.(?:push)?url|branch\.{re.escape(name)}\.(?:push)?remote").fullmatch
    return Branch(name, sorted({owner_in(value) for key, value in clone.config.items() if is_an_address(key)}))


def _key(remote: Remote, branch: Branch) -> str:
    return f"pull {remote.client.base_url} {remote.full_name.lower()} {branch}"
