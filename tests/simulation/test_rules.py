"""Stories written out, for the parts of the six rules that random stories seldom or never reach."""

import pytest

from tests.simulation import faults
from tests.simulation.record import ACTION, APP
from tests.simulation.runner import WORKFLOWS_LOGIN
from tests.simulation.steps import THE_AUTHOR, Open, Push, Say, Wait
from tests.simulation.story import CONFIGS, Story
from tests.simulation.telling import failures_of

A_SWEEP = Wait(60, (60,))
AN_ISSUE = Open("issue", "dev")
A_PULL_FOR_ADA = Open("pull", "tomas", "src/parser/lexer.py")
ADA_OPTS_OUT = Say("issue", "ada", "/usher optout")


async def failures_in(*steps, form=ACTION, config="", has_released_groups=False):
    failures, _ = await failures_of(Story(0, form, config, WORKFLOWS_LOGIN, has_released_groups, (A_SWEEP, *steps)))
    return failures


async def test_nobody_is_pinged_while_an_opt_out_lies_further_back_than_one_run_reads():
    unheard = (faults.LoseNextEvent(), ADA_OPTS_OUT, faults.ImportIssues(500))

    assert not await failures_in(AN_ISSUE, *unheard, A_PULL_FOR_ADA)


async def test_the_apps_timers_wait_for_a_long_catch_up():
    unheard = (faults.UsherIsDown(5 * 24), Say("issue", "lin", "/usher optout"), faults.ImportIssues(500))

    assert not await failures_in(A_PULL_FOR_ADA, AN_ISSUE, *unheard, form=APP)


async def test_the_spare_copy_stands_in_for_deleted_preferences():
    # After the second sweep, no search reads the command again.
    kept = (ADA_OPTS_OUT, A_SWEEP, A_SWEEP)

    assert not await failures_in(AN_ISSUE, *kept, faults.DamagePreferences("delete"), A_PULL_FOR_ADA)


@pytest.mark.parametrize("has_released_groups", [False, True])
@pytest.mark.parametrize("after_requests", range(3, 9))
async def test_a_sweep_does_not_overwrite_a_pass_that_comes_while_it_runs(after_requests, has_released_groups):
    a_reason_to_write = (faults.LoseNextEvent(), Say("pull", THE_AUTHOR, "cc @noor"))
    overlap = faults.OverlapSweep(after_requests, Say("pull", "ada", "/usher pass"))
    steps = (A_PULL_FOR_ADA, *a_reason_to_write, overlap, Push("pull"))

    assert not await failures_in(*steps, config=CONFIGS[4], has_released_groups=has_released_groups)


async def test_a_reminder_is_not_repeated_once_the_state_is_lost():
    reminded = Wait(5 * 24 * 60, (4 * 24 * 60,))
    loss = (faults.OtherWorkflowTidies("pull", "deletes all"), faults.LoseCache())

    assert not await failures_in(A_PULL_FOR_ADA, reminded, *loss, Push("pull"), A_SWEEP, config=CONFIGS[4])
