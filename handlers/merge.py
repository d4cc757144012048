"""`merge`: squash the head commit that the commenter saw, if it is approved and green. Each refusal says why."""

import re

from bot.config.policy import Merge
from bot.dispatch.effects import Outcome
from bot.dispatch.feature import CommandCall, Feature, Need, Refusal
from bot.dispatch.markup import code, plain
from bot.dispatch.thread import Thread
from bot.features.confirmation import confirm
from bot.github.nodes import Commit
from bot.github.remote import WORKFLOWS, TooManyChecks
from bot.records.blockers import Kind
from bot.review.approvals import Source, lack_of
from bot.text.background import without_blocking
from bot.text.holds import hold_labels_among
from bot.text.markdown import without_comments
from bot.text.mentions import without_mentions
from bot.writing import steps

REQUIRED = Need("merge", "`/usher merge`", {"contents": "write", "checks": "read", "statuses": "read"})
# Without `actions: read`, a replaced run cannot be told from another workflow's, so both must have passed.
NEED = Need(REQUIRED.name, REQUIRED.purpose, REQUIRED.permissions | {"actions": "read"})
OF_WORKFLOWS = Need("workflows", "`/usher merge` of changes to workflow files", {"workflows": "write"})
OF_A_QUEUE = Need("merge queue", "`/usher merge` into a merge queue", {}, starts_workflows=True)
IN_THE_QUEUE = "It is in the merge queue."
GREEN = ("SUCCESS", "SKIPPED", "NEUTRAL")
CO_AUTHOR = re.compile(r"^co-authored-by:[ \t]*([^<>\n]+<([^<>\n]+)>)", re.IGNORECASE | re.MULTILINE)


feature = Feature("merge", Merge, needs=[NEED, OF_WORKFLOWS], off_by_default=True)


@feature.command(
    "merge",
    "Squash and merge, if approved and green.",
    who=lambda config: "author" if config.settings(Merge).allow_author else "writers",
    also_accepts=("this", "this pr"),
    as_tvm_bot=True,
    acts_on_repository=True,
)
async def merge(call: CommandCall, pull: Thread) -> Outcome | str | None:
    if pull.node.merged_at:
        return None
    if pull.node.closed or pull.is_draft:
        raise Refusal(
            f"Not merged: this pull request is {'closed' if pull.node.closed else 'a draft or work in progress'}."
        )
    if lack := await pull.lacks(REQUIRED):
        raise Refusal(f"Not merged. {lack}")
    state = await pull.merge_state()
    if state.is_in_merge_queue:
        return IN_THE_QUEUE
    await confirm(call, pull, "Not merged")
    if cause := await _obstacle(call, pull) or await _missing_approval(call, pull) or await _failed_checks(pull):
        raise Refusal(f"Not merged. {cause}")
    if state.is_merge_queue_enabled:
        if lack := await pull.lacks(OF_A_QUEUE):
            raise Refusal(f"Not merged, because the merge queue's checks would never start. {lack}")
        return Outcome([steps.Enqueue(state.id, pull.node.head_ref_oid)], IN_THE_QUEUE)
    return Outcome([await _squash(pull)])


async def _obstacle(call: CommandCall, pull: Thread) -> str:
    # A config file that was never readable may hold stricter rules.
    if not pull.config.may_ping:
        return "The config has an error."
    if holds := hold_labels_among(pull.node.label_names, pull.settings(Merge).hold_labels):
        return f"It has the label {code(holds[0])}."
    for who, said in pull.node.human_comments:
        is_later = said.created_at > call.at and said.body != call.comment.body
        if is_later and (who in (call.by, pull.author) or await pull.people.is_collaborator(who)):
            return f"There is a comment by {plain(who.login)} after the command. Please read it and ask again."
    if await pull.is_stacked():
        return "It is stacked on another pull request. Merge that first."
    if waits := (await pull.turn()).of_kind(Kind.SPAM, Kind.UNFINISHED, Kind.LABEL, Kind.BLOCKED, Kind.DEPENDENCY):
        return f"It is waiting for {waits[0].reason.render(code)}."
    return "It conflicts with the base branch." if (await pull.merge_state()).mergeable == "CONFLICTING" else ""


async def _missing_approval(call: CommandCall, pull: Thread) -> str:
    node, review, state = pull.node, pull.review, await pull.merge_state()
    if review.objections:
        return f"Changes are requested by {', '.join(plain(who.login) for who in review.objections)}."
    since_push = [at for at in review.approvals.values() if not pull.head_moved_at or at >= pull.head_moved_at]
    if not since_push:
        return f"No person with write access has approved the head commit, {code(node.head_ref_oid[:7])}."
    # GitHub does not say when a commit was pushed, and that delivery may be late. An approval from before the command
    # proves that this commit was already the head.
    if not (approvals := [at for at in since_push if at <= call.at]):
        return "The approval came after the command. Please ask again."
    if state.base_changed_at and state.base_changed_at >= max(approvals):
        return "The base branch was changed after the approval, so it needs a new one."
    # The title and description go into the commit, where they can close issues or skip CI. A command from someone with
    # write access vouches for them.
    if state.reworded_at and state.reworded_at >= max(approvals) and not await pull.people.can_write(call.by):
        return "The title or the description was changed after the approval, so it needs a new one."
    required = await pull.requirement()
    approvers = [who for who, at in review.approvals.items() if at in approvals]
    lack = lack_of(required, approvers, {who.id for who in approvers}, node.author)
    # A requirement that Usher has only learned from past merges is never a reason to refuse.
    if not lack or required.source is Source.HISTORY:
        return ""
    return f"It is waiting for {lack.reason.render(code)}. Only a review that approves the head commit counts."


async def _failed_checks(pull: Thread) -> str:
    try:
        checks, suites = await pull.checks(), await pull.check_suites()
    except TooManyChecks:
        return "It has more checks than I can read."
    reported = {check.name.lower() for check in checks}
    results = [(check.name, check.result.lower()) for check in checks if check.result not in GREEN]
    results += [(name, "missing") for name in pull.settings(Merge).required if name.lower() not in reported]
    if listed := ", ".join(f"{code(name)} ({result.replace('_', ' ')})" for name, result in results[:10]):
        return f"These checks have not passed: {listed}."
    # GitHub makes a suite for every App that could run checks, and most of those stay queued for ever.
    unfinished = [suite for suite in suites if suite.is_of_actions and suite.conclusion not in GREEN]
    if any(suite.conclusion == "ACTION_REQUIRED" for suite in suites):
        return "Its workflows are waiting for a maintainer's approval to run."
    if unfinished:
        return "A workflow has not finished, or ended without running its checks."
    if not checks and await pull.has_ci():
        return "This repository has CI, but no check has reported on this commit, so I cannot tell if it passes."
    return ""


async def _squash(pull: Thread) -> steps.Merge:
    node, commits, owner = pull.node, await pull.commits(), pull.project.name_with_owner.partition("/")[0]
    title = f"{without_mentions(node.title, owner)} (#{pull.number})"
    message = await without_blocking([node.body], lambda: _message(node.body, commits, pull.author.id, owner))
    names = [name or "" for file in await pull.changed_files() for name in (file.filename, file.previous_filename)]
    lack = await pull.lacks(OF_WORKFLOWS) if any(name.startswith(WORKFLOWS) for name in names) else ""
    return steps.Merge(node.head_ref_oid, title, message, lack and f"It changes a workflow. {lack}")


def _message(body: str, commits: list[Commit], author_id: int, owner: str) -> str:
    """The commit message with its co-authors, and with no mentions: those would ping from every fork."""
    text = without_mentions(without_comments(body), owner).strip()
    authors = [commit.author for commit in commits if commit.author and commit.author.email]
    credited = {address.lower() for _, address in CO_AUTHOR.findall(text)}
    credited |= {f"{author.email}".lower() for author in authors if author.user and author.user.id == author_id}
    others = [(f"{author.name} <{author.email}>", f"{author.email}") for author in authors]
    others += [found for commit in commits for found in CO_AUTHOR.findall(commit.message)]
    missing = {address.lower(): who for who, address in others if address.lower() not in credited}
    trailers = "\n".join(
        f"Co-authored-by: {without_mentions(' '.join(who.split()), owner)}" for who in missing.values()
    )
    # Git reads trailers only from the last paragraph.
    gap = "\n" if CO_AUTHOR.match(text.rpartition("\n")[2]) else "\n\n"
    return f"{text}{gap}{trailers}".strip()
