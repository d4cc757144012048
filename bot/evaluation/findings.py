"""What a backtest shows and does not show, in the sentences that the terminal, the report and the dashboard share."""

from collections.abc import Sequence
from datetime import timedelta
from statistics import fmean

import msgspec

from bot.evaluation.scores import IN_TURN, Trial
from bot.history.change import Change
from bot.history.people import lookalikes, mailmap_hint
from bot.ranking.experience import LEAST_SHARE_REVIEWED, reviewers_of
from bot.terminal import count_of

READ_FROM_GITHUB = "`usher backtest --github` reads the real reviews from GitHub, with your token."
PUT_TO_WORK = "`usher suggest` names reviewers for your branch, and `usher init` puts Usher to work on GitHub."
_RECENT = timedelta(days=365)
_LEAST_SCORED, _FEW_SCORED = 20, 100
_GOOD_SHARE = 0.5
_WORTH_A_WARNING = 0.05


class Findings(msgspec.Struct):
    """Texts may hold code spans."""

    has_headline: bool  # whether the scores say enough about the project as it is now to be shown
    summary: str
    warnings: list[str]
    next_step: str


class Origin(msgspec.Struct):
    """What is known of where a history came from."""

    is_from_github: bool = False
    is_served: bool = False  # by the App
    warnings: list[str] = []
    to_rank_all: str = "`--last 0`"


def findings_of(
    changes: Sequence[Change], ranked: int, trials: Sequence[Trial], origin: Origin, *, is_by_authorship: bool
) -> Findings:
    if not changes:
        return Findings(False, "Nothing to score: this history holds no merged changes.", origin.warnings, "")
    since = max(change.merged_at for change in changes) - _RECENT
    recent = [each for each in changes if each.merged_at >= since and (each.author or reviewers_of(each))]
    reviewed = sum(bool(reviewers_of(change)) for change in recent)
    share = reviewed / (len(recent) or 1)
    has_headline = len(trials) >= _LEAST_SCORED and share >= LEAST_SHARE_REVIEWED
    coverage = (
        f"In the history's last year, {reviewed:,} of {count_of(len(recent), 'change')} by people name a reviewer"
    )
    if only_merged := reviewed - sum(bool(change.reviewers_besides_the_merger) for change in recent):
        coverage += f", who for {only_merged:,} is only whoever merged it"
    coverage += "."
    if has_headline:
        summary = f"Scored {_scored(trials)} of {len(changes):,}, each knowing only earlier merges. {coverage}"
    else:
        found = (
            f" Among all that were ranked, there {'is' if len(trials) == 1 else 'are'} {_scored(trials)}."
            if trials
            else ""
        )
        summary = f"Too little to score. {coverage}{found}"
    warnings = list(origin.warnings)
    if is_by_authorship:
        warnings.append("The latest changes name few reviewers or none, so suggestions go by authorship.")
    if has_headline and (warning := _on_mergers(trials)):
        warnings.append(warning)
    if has_headline and share < _GOOD_SHARE:
        warnings.append("The figures say nothing of the changes that name no reviewer, which are most of them.")
    if has_headline and len(trials) < _FEW_SCORED:
        warnings.append("With so few, the figures are rough.")
    if ranked < len(changes):
        warnings.append(f"Only the latest {ranked:,} changes were ranked. {origin.to_rank_all} ranks them all.")
    if pairs := lookalikes(dict.fromkeys(person for change in recent for person in sorted(change.people()))):
        warnings.append(mailmap_hint(pairs))
    if share < _GOOD_SHARE or is_by_authorship or not has_headline:
        next_step = "" if origin.is_from_github else READ_FROM_GITHUB
    else:
        next_step = "" if origin.is_served else PUT_TO_WORK
    return Findings(has_headline, summary, warnings, next_step)


def _on_mergers(trials: Sequence[Trial]) -> str:
    """A few people do most of the merging, so they are easier to name than reviewers are."""
    counted = "Whoever merged someone else's change counts as one of its reviewers."
    if not (reviewed := [trial for trial in trials if trial.gave_a_review]):
        return f"{counted} This history names no others."
    if len(reviewed) < _LEAST_SCORED:
        return f"{counted} Too few changes name any others to tell how well those are found."
    firsts = [(trial.plans[IN_TURN][0].person if trial.plans[IN_TURN] else "", trial) for trial in reviewed]
    with_mergers = fmean(person in trial.reviewers for person, trial in firsts)
    without = fmean(person in trial.gave_a_review for person, trial in firsts)
    if with_mergers - without < _WORTH_A_WARNING and len(reviewed) > (1 - _WORTH_A_WARNING) * len(trials):
        return ""
    changes = count_of(len(reviewed), "change")
    return f"{counted} Without that, the first person asked did review {without:.0%} of the {changes} with a review."


def _scored(trials: Sequence[Trial]) -> str:
    first, last = (f"{pick(trial.at for trial in trials):%Y-%m}" for pick in (min, max))
    return f"{count_of(len(trials), 'reviewed change')} ({first if first == last else f'{first} to {last}'})"
