"""What a backtest shows and does not show, in the sentences that the terminal, the report and the dashboard share."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from statistics import fmean
from typing import NamedTuple, Self

import msgspec

from bot.evaluation.scores import ONE_BY_ONE, Trial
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
    """A backtest's conclusions, as sentences for the user. The sentences may hold Markdown code spans."""

    has_headline: bool  # whether the scores say enough about the project as it is now to be shown
    summary: str
    warnings: list[str]
    next_step: str


class Origin(msgspec.Struct):
    """What is known of where a history came from."""

    is_from_github: bool = False
    is_served: bool = False  # by the App
    warnings: list[str] = []
    # How the user can have every change ranked. It is empty if that would show nothing more.
    to_rank_all: str = "`--last 0`"


class Coverage(NamedTuple):
    """How many of the changes in a history's last year name a reviewer."""

    recent: list[Change]  # the last year's changes that have a human author or reviewer
    reviewed: int

    @classmethod
    def of(cls, changes: Sequence[Change]) -> Self:
        since = max(change.merged_at for change in changes) - _RECENT
        recent = [each for each in changes if each.merged_at >= since and (each.author or reviewers_of(each))]
        return cls(recent, sum(bool(reviewers_of(change)) for change in recent))

    @property
    def share(self) -> float:
        return self.reviewed / (len(self.recent) or 1)

    def is_enough_with(self, scored: int) -> bool:
        """Whether the scores of so many changes say something about the project as it is now."""
        return scored >= _LEAST_SCORED and self.share >= LEAST_SHARE_REVIEWED

    def __str__(self) -> str:
        changes = count_of(len(self.recent), "change")
        only_merged = self.reviewed - sum(bool(change.reviewers_besides_the_merger) for change in self.recent)
        mergers = f", who for {only_merged:,} is only whoever merged it" if only_merged else ""
        return f"In the history's last year, {self.reviewed:,} of {changes} by people name a reviewer{mergers}."


def findings_of(
    changes: Sequence[Change], ranked: int, trials: Sequence[Trial], origin: Origin, *, is_by_authorship: bool
) -> Findings:
    if not changes:
        return Findings(False, "Nothing to score: this history holds no merged changes.", origin.warnings, "")
    coverage = Coverage.of(changes)
    has_headline = coverage.is_enough_with(len(trials))
    warnings = list(origin.warnings)
    if is_by_authorship:
        warnings.append("The latest changes name few reviewers or none, so suggestions go by authorship.")
    if has_headline:
        summary = f"Scored {_scored(trials)} of {len(changes):,}, each knowing only earlier merges. {coverage}"
        warnings += _warnings_on_scores(trials, coverage)
    else:
        summary = f"Too little to score. {coverage}"
    if ranked < len(changes) and origin.to_rank_all:
        warnings.append(f"Only the latest {ranked:,} changes were ranked. {origin.to_rank_all} ranks them all.")
    if pairs := lookalikes(dict.fromkeys(person for change in coverage.recent for person in sorted(change.people()))):
        warnings.append(mailmap_hint(pairs))
    is_convincing = has_headline and coverage.share >= _GOOD_SHARE and not is_by_authorship
    return Findings(has_headline, summary, warnings, _next_step(origin, is_convincing=is_convincing))


def has_enough_to_score(changes: Sequence[Change]) -> bool:
    """Whether ranking every change could give scores that are worth showing. This check itself ranks nothing."""
    reviewed = sum(bool(reviewers_of(change)) for change in changes)
    return bool(changes) and Coverage.of(changes).is_enough_with(reviewed)


def _next_step(origin: Origin, *, is_convincing: bool) -> str:
    if is_convincing:
        return "" if origin.is_served else PUT_TO_WORK
    return "" if origin.is_from_github else READ_FROM_GITHUB


def _warnings_on_scores(trials: Sequence[Trial], coverage: Coverage) -> Iterator[str]:
    if warning := _on_mergers(trials):
        yield warning
    if coverage.share < _GOOD_SHARE:
        yield "The figures say nothing of the changes that name no reviewer, which are most of them."
    if len(trials) < _FEW_SCORED:
        yield "With so few, the figures are rough."


def _on_mergers(trials: Sequence[Trial]) -> str:
    """A warning that counting mergers as reviewers flatters the scores, or "" if it makes little difference.

    A few people do most of the merging, so they are easier to name than reviewers are.
    """
    counted = "Whoever merged someone else's change counts as one of its reviewers."
    if not (reviewed := [trial for trial in trials if trial.gave_a_review]):
        return f"{counted} This history names no others."
    if len(reviewed) < _LEAST_SCORED:
        return f"{counted} Too few changes name any others to tell how well those are found."
    firsts = [(trial.plans[ONE_BY_ONE][0].person if trial.plans[ONE_BY_ONE] else "", trial) for trial in reviewed]
    with_mergers = fmean(person in trial.reviewers for person, trial in firsts)
    without = fmean(person in trial.gave_a_review for person, trial in firsts)
    if with_mergers - without < _WORTH_A_WARNING and len(reviewed) > (1 - _WORTH_A_WARNING) * len(trials):
        return ""
    changes = count_of(len(reviewed), "change")
    return f"{counted} Without that, the first person asked did review {without:.0%} of the {changes} with a review."


def _scored(trials: Sequence[Trial]) -> str:
    first, last = (f"{pick(trial.at for trial in trials):%Y-%m}" for pick in (min, max))
    return f"{count_of(len(trials), 'reviewed change')} ({first if first == last else f'{first} to {last}'})"
