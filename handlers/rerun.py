"""`rerun`: run the head commit's failed GitHub Actions jobs again."""

from bot.dispatch.feature import Feature, Need, Order, Refusal
from bot.dispatch.settings import Settings
from bot.dispatch.thread import Thread

NEED = Need("rerun", "`/usher rerun`", {"actions": "write"})
# A run that awaits a maintainer's approval is "action_required", and is not ours to start.
FAILED = ("failure", "timed_out", "cancelled")
MOST_BY_THE_AUTHOR = 5  # for one commit


class Rerun(Settings):
    """`/usher rerun`."""


feature = Feature("rerun", Rerun, needs=[NEED], off_by_default=True)


@feature.command(
    "rerun", "Run the failed GitHub Actions jobs again.", who="author", aliases=("re-run", "run"), as_tvm_bot=True
)
async def rerun(order: Order, pull: Thread) -> None:
    if order.words.lower() not in ("", "ci"):
        raise Refusal("Say just `/usher rerun`. It runs the failed GitHub Actions jobs again.")
    if pull.node.closed:
        raise Refusal("This pull request is closed.")
    if lack := await pull.lacks(NEED):
        raise Refusal(lack)
    counter = f"reruns:{pull.node.head_ref_oid[:12]}"
    if pull.notes.get(counter, 0) >= MOST_BY_THE_AUTHOR and not await pull.people.can_write(order.by):
        raise Refusal("This commit has been rerun many times. Someone with write access can do it again.")
    newest = {run.workflow_id: run for run in reversed(await pull.workflow_runs())}
    failed = [run for run in newest.values() if run.conclusion in FAILED]
    if not failed:
        raise Refusal("No finished GitHub Actions run has failed on this commit. I cannot rerun other CI.")
    for run in failed:
        await pull.act.rerun(run.id)
    pull.notes[counter] = pull.notes.get(counter, 0) + 1
