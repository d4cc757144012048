"""`rerun`: run this pull request's failed GitHub Actions jobs again."""

from bot.dispatch.effects import Outcome
from bot.dispatch.feature import CommandCall, Feature, Need, Refusal
from bot.dispatch.settings import Settings
from bot.dispatch.thread import Thread
from bot.features.confirmation import confirm
from bot.github.remote import WorkflowRun
from bot.writing import steps

NEED = Need("rerun", "`/usher rerun`", {"actions": "write"})
# A run that awaits a maintainer's approval is "action_required", and is not ours to start.
FAILED = ("failure", "timed_out", "cancelled")
MOST_BY_THE_AUTHOR = 5  # for one run


class Rerun(Settings):
    """`/usher rerun`."""


feature = Feature("rerun", Rerun, needs=[NEED], off_by_default=True)


@feature.command(
    "rerun",
    "Run the failed GitHub Actions jobs again.",
    who="author",
    aliases=("re-run", "run"),
    also_accepts=("ci",),
    as_tvm_bot=True,
    acts_on_repository=True,
)
async def rerun(call: CommandCall, pull: Thread) -> Outcome | None:
    if pull.node.closed:
        raise Refusal("This pull request is closed.")
    if lack := await pull.lacks(NEED):
        raise Refusal(lack)
    runs = await _own_runs(pull)
    # After a retry of this command, or someone's click on GitHub, some runs may have been started again already.
    restarted = [run for run in runs if run.run_attempt > 1 and run.run_started_at and run.run_started_at >= call.at]
    failed = [run for run in runs if run.conclusion in FAILED and run not in restarted]
    if restarted and not failed:
        return None
    await confirm(call, pull, "Not rerun")
    if not (failed := [run for run in failed if run.created_at and run.created_at <= call.at]):
        raise Refusal("No finished GitHub Actions run of this pull request has failed. I cannot rerun other CI.")
    if (cause := await _why_only_for_writers(pull, failed)) and not await pull.people.can_write(call.by):
        raise Refusal(f"Not rerun. {cause} Someone with write access can do it.")
    return Outcome([steps.Rerun(run.id) for run in failed])


async def _own_runs(pull: Thread) -> list[WorkflowRun]:
    """The newest run of each workflow that this pull request started.

    Runs on the same commit that a push or another pull request started are left out.
    """
    state = await pull.merge_state()
    own = [
        run
        for run in await pull.workflow_runs()
        if run.event in ("pull_request", "pull_request_target")
        and (run.head_repository, run.head_branch) == (state.head_repository, state.head_ref_name)
        and all(other.number == pull.number for other in run.pull_requests or ())
        and run.created_at
        and run.created_at >= pull.node.created_at
    ]
    return list({(run.workflow_id, run.event): run for run in sorted(own, key=lambda run: run.id)}.values())


async def _why_only_for_writers(pull: Thread, runs: list[WorkflowRun]) -> str:
    source = (await pull.merge_state()).head_repository
    # Anyone can open a pull request from a branch of the repository itself, and the runs of such a branch get secrets.
    if source and source.id == pull.project.id:
        return "This branch belongs to the repository itself."
    return "This commit has been rerun many times." if max(run.run_attempt for run in runs) > MOST_BY_THE_AUTHOR else ""
