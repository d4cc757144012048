"""`merge`: squash the head commit that the commenter saw, if it is approved and green. Each refusal says why."""

import re
from datetime import datetime
from typing import Annotated

from bot.dispatch.feature import Feature, Need, Order, Refusal
from bot.dispatch.markup import code, plain
from bot.dispatch.settings import Settings, about
from bot.dispatch.thread import Thread
from bot.github.nodes import Commit
from bot.mentions import without_comments

NEED = Need("merge", "`/usher merge`", {"contents": "write", "checks": "read", "statuses": "read"})
GREEN = ("SUCCESS", "SKIPPED", "NEUTRAL")
CO_AUTHOR = re.compile(r"^co-authored-by:[ \t]*([^<>\n]+<([^<>\n]+)>)", re.IGNORECASE | re.MULTILINE)


class Merge(Settings):
    """`/usher merge`."""

    allow_author: Annotated[bool, about("The author may merge too, without write access.")] = False
    required: Annotated[list[str], about("Statuses or checks that must have reported.")] = []


feature = Feature("merge", Merge, needs=[NEED], off_by_default=True)


@feature.command("merge", "Squash and merge, if approved and green.", who="author", as_tvm_bot=True)
async def merge(order: Order, pull: Thread) -> str | None:
    node = pull.node
    if order.words.lower() not in ("", "this", "this pr", "please"):
        raise Refusal("Say just `/usher merge`. I take no conditions.")
    if not pull.settings(Merge).allow_author and not await pull.people.can_write(order.by):
        raise Refusal("`merge` is for people with write access.")
    if node.merged_at:
        return None
    if node.closed or node.is_draft:
        raise Refusal(f"Not merged: this pull request is {'closed' if node.closed else 'a draft'}.")
    if cause := await pull.lacks(NEED) or await _obstacle(pull, order.at) or await _unfinished_checks(pull):
        raise Refusal(f"Not merged. {cause}")
    state = await pull.merge_state()
    if not state.is_merge_queue_enabled:
        title = f"{_without_mentions(node.title)} (#{pull.number})"
        await pull.act.merge(node.head_ref_oid, title, _message(node.body, await pull.commits(), pull.author.id))
        return None
    if not state.is_in_merge_queue:
        await pull.act.enqueue(state.id, node.head_ref_oid)
    return "It is in the merge queue."


async def _obstacle(pull: Thread, asked_at: datetime) -> str:
    node, state = pull.node, await pull.merge_state()
    pushes = [pull.memory.pushed_at, *(at for at, _ in node.happened("HeadRefForcePushedEvent"))]
    if any(at and at >= asked_at for at in pushes):
        return "There was a push after the command. Have a look at it, then ask again."
    if await pull.is_stacked():
        return "It is stacked on another pull request. Merge that first."
    if state.mergeable == "CONFLICTING":
        return "It conflicts with the base branch."
    reviews = [review for review in state.latest_opinionated_reviews or () if review.author_can_push_to_repository]
    if objectors := [plain(r.author.login) for r in reviews if r.author and r.state == "CHANGES_REQUESTED"]:
        return f"Changes are requested by {', '.join(objectors)}."
    approvals = [
        review.submitted_at or pull.now
        for review in reviews
        if review.state == "APPROVED" and review.is_of(node.head_ref_oid) and review.author and review.author.is_person
    ]
    if not approvals:
        return f"Nobody with write access has approved the head commit, {code(node.head_ref_oid[:7])}."
    # GitHub does not say when a commit was pushed, and that delivery may be late. An approval from before the command
    # proves that this commit was already the head.
    return "" if min(approvals) <= asked_at else "The approval came after the command. Please ask again."


async def _unfinished_checks(pull: Thread) -> str:
    checks = await pull.checks()
    reported = {check.name.lower() for check in checks}
    results = [(check.name, check.result.lower()) for check in checks if check.result not in GREEN]
    results += [(name, "missing") for name in pull.settings(Merge).required if name.lower() not in reported]
    listed = ", ".join(f"{code(name)} ({result.replace('_', ' ')})" for name, result in results[:10])
    return listed and f"These checks have not passed: {listed}."


def _message(body: str, commits: list[Commit], author_id: int) -> str:
    text = _without_mentions(without_comments(body)).strip()
    authors = [commit.author for commit in commits if commit.author and commit.author.email]
    credited = {address.lower() for _, address in CO_AUTHOR.findall(text)}
    credited |= {f"{author.email}".lower() for author in authors if author.user and author.user.id == author_id}
    others = [(f"{author.name} <{author.email}>", f"{author.email}") for author in authors]
    others += [found for commit in commits for found in CO_AUTHOR.findall(commit.message)]
    missing = {address.lower(): who for who, address in others if address.lower() not in credited}
    trailers = "\n".join(f"Co-authored-by: {_without_mentions(' '.join(who.split()))}" for who in missing.values())
    # Git reads trailers only from the last paragraph.
    gap = "\n" if CO_AUTHOR.match(text.rpartition("\n")[2]) else "\n\n"
    return f"{text}{gap}{trailers}".strip()


def _without_mentions(text: str) -> str:
    """A mention in a commit pings its owner from every fork."""
    return re.sub(r"(?<![\w\]])@+(?=\w)", "", text)
