"""The other pull requests and issues that a pull request says, or shows by its base, that it depends on."""

import re

from bot.github.nodes import Ending, ThreadNode
from bot.text.references import dependencies_in

_LASTING_BRANCH = re.compile(
    r"main|master|trunk|dev|devel|develop|development|next|staging|(?:stable|release)(?:[-/].+)?"
)


def depended_on(node: ThreadNode, repository: str, default_branch: str) -> list[int]:
    numbers = [*filter(None, [stacked_on(node, default_branch)]), *dependencies_in(node.body, repository)]
    return [number for number in dict.fromkeys(numbers) if number != node.number]


def is_worth_waiting_for(number: int, other: Ending, node: ThreadNode, repository: str) -> bool:
    """Whether the pull request `node` should wait for the thread `other`.

    It should not if `other` depends on `node` in return. Nor should it if `other` is someone else's and is only its
    base, not named in the description, as with a shared branch.
    """
    if node.number in dependencies_in(other.body, repository):
        return False
    return other.author == node.author or number in dependencies_in(node.body, repository)


def stacked_on(node: ThreadNode, default_branch: str) -> int | None:
    """The open pull request whose short-lived branch is the base of this one."""
    base, name = node.base_ref, node.base_ref_name
    if not base or base.protection or base.merged_from_it.total_count:
        return None
    if name == default_branch or _LASTING_BRANCH.fullmatch(name):
        return None
    return next((each.number for each in base.open_from_it), None)
