"""Reading what the blockers depend on beyond the pull requests themselves: checks, other threads and owners' areas.

Most pull requests need none of it, and then it takes no request.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import chain
from typing import NamedTuple, TypeVar

from bot.config.policy import Reviewers
from bot.github.client import QueryRefused
from bot.github.nodes import Account, Ending, ThreadNode
from bot.github.remote import Remote, TooManyChecks
from bot.owners.ownership import areas_to_approve
from bot.review.approvals import Areas, wants_code_owners
from bot.review.checks import FAILED, Checks, checks_in_the_way
from bot.review.stacks import depended_on, is_worth_waiting_for
from bot.text.background import without_blocking
from bot.text.remarks import new_among, reviewers_remark

K = TypeVar("K")
V = TypeVar("V")

_COMMITS_IN_A_QUERY, _THREADS_IN_A_QUERY = 10, 100
_MOST_TEAMS = 5


class Surroundings(NamedTuple):
    checks: Checks
    dependencies: dict[int, Ending]
    # The labels of each issue that the pull request closes, if `reviewers.require_labels` needs them.
    closes: dict[int, list[str]]


async def read_surroundings(
    remote: Remote, nodes: list[ThreadNode], settings: Reviewers, default_branch: str, once_depended_on: int = 0
) -> list[Surroundings]:
    """Reads the surroundings of each pull request, in order. What the token may not read counts as absent.

    A merged pull request no longer shows as the base of another. So `once_depended_on`, the number of an earlier
    dependency, is included too if that thread has closed.
    """
    unclear = [node for node in nodes if _are_checks_unclear(node, settings)]
    commits = [commit for node in unclear for commit in (node.head_ref_oid, _base_commit(node)) if commit]
    checks = await _in_batches(remote.checks_of, commits, _COMMITS_IN_A_QUERY)
    named = await without_blocking(
        new_among(node.body for node in nodes), lambda: _dependencies(nodes, remote.full_name, default_branch)
    )
    endings = await _in_batches(
        remote.endings, list(filter(None, chain([once_depended_on], *named))), _THREADS_IN_A_QUERY
    )

    unlabelled = [node.number for node in nodes if _may_need_an_issues_label(node, settings)]
    closes = await _in_batches(remote.issues_closed_by, unlabelled, _THREADS_IN_A_QUERY)

    def dependencies_of(node: ThreadNode, numbers: list[int]) -> dict[int, Ending]:
        known = {number: endings[number] for number in (*numbers, once_depended_on) if number in endings}
        return {
            number: other
            for number, other in known.items()
            if other.closed or (number in numbers and is_worth_waiting_for(number, other, node, remote.full_name))
        }

    def checks_of(node: ThreadNode) -> Checks:
        if node.head_ref_oid not in checks:
            return Checks(have_reported=bool(node.state_of_checks))
        return checks_in_the_way(checks[node.head_ref_oid], checks.get(_base_commit(node), []))

    def gather() -> list[Surroundings]:
        pairs = zip(nodes, named, strict=True)
        return [
            Surroundings(checks_of(node), dependencies_of(node, numbers), closes.get(node.number, {}))
            for node, numbers in pairs
        ]

    return await without_blocking(new_among(each.body for each in endings.values()), gather)


async def read_areas(
    node: ThreadNode,
    settings: Reviewers,
    paths_and_owner_files: Callable[[], Awaitable[tuple[list[str], dict[str, str]]]],
    members_of: Callable[[str], Awaitable[list[Account] | None]],
) -> Areas:
    """Returns the areas whose owners must approve. There are none before the first approval, when any review helps.

    An area with a team that cannot be read is left out. GitHub's own decision on the reviews then stands in for it.
    """
    by_code_owners = wants_code_owners(node, settings)
    if by_code_owners is None or not await _has_an_approval(node):
        return {}
    paths, files = await paths_and_owner_files()
    if not files:
        return {}
    areas = await asyncio.to_thread(areas_to_approve, paths, files, settings.codeowners, by_code_owners=by_code_owners)
    logins = await _logins_of_owners({name for group in areas for name in group}, members_of)
    known = {group: path for group, path in areas.items() if group <= logins.keys()}
    return {frozenset(login for name in group for login in logins[name]): path for group, path in known.items()}


async def _has_an_approval(node: ThreadNode) -> bool:
    """Whether a person other than the author has approved, in a review or in a comment."""
    remarks = [each for each in node.remarks if each.who != node.author and each.who.is_person]
    approvals = await without_blocking(
        new_among(each.text for each in remarks),
        lambda: [each for each in remarks if reviewers_remark(each.text, each.kind).meaning.approves],
    )
    return bool(approvals)


async def _logins_of_owners(
    owners: set[str], members_of: Callable[[str], Awaitable[list[Account] | None]]
) -> dict[str, list[str]]:
    """Returns the logins that each owner stands for. Email addresses and teams that were not read are left out."""
    teams = sorted(name for name in owners if "/" in name)[:_MOST_TEAMS]
    logins = {name: [name] for name in owners if "/" not in name and "@" not in name}
    for team in teams:
        if members := await members_of(team):
            logins[team] = [who.login.lower() for who in members]
    return logins


def _dependencies(nodes: list[ThreadNode], repository: str, default_branch: str) -> list[list[int]]:
    return [[] if node.closed else depended_on(node, repository, default_branch) for node in nodes]


def _may_need_an_issues_label(node: ThreadNode, settings: Reviewers) -> bool:
    return node.type == "PullRequest" and not (node.closed or settings.accepts(node.label_names))


def _are_checks_unclear(node: ThreadNode, settings: Reviewers) -> bool:
    """Whether the checks must be read one by one.

    GitHub's summary of them also counts replaced runs, Usher's own job, and checks that fail on the base too.
    """
    state = node.state_of_checks
    return not node.closed and (state in FAILED or (settings.wait_for_checks and state not in ("", "SUCCESS")))


def _base_commit(node: ThreadNode) -> str:
    return node.base_ref.target.oid if node.base_ref and node.base_ref.target else ""


async def _in_batches(read: Callable[[list[K]], Awaitable[dict[K, V]]], keys: list[K], size: int) -> dict[K, V]:
    keys, found = list(dict.fromkeys(keys)), dict[K, V]()
    for start in range(0, len(keys), size):
        with suppress(QueryRefused, TooManyChecks):
            found |= await read(keys[start : start + size])
    return found
