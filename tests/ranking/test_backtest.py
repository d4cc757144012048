from datetime import timedelta

import pytest
from msgspec.structs import replace

from bot.evaluation.backtest import backtest
from bot.evaluation.sole_reviewers import SoleReviewer, sole_reviewers
from tests.ranking.made_up import change, day, project

pytestmark = pytest.mark.trained

PROJECT = [
    replace(each, reviewed_at=dict.fromkeys(each.reviewers, each.created_at + timedelta(hours=each.number % 4 * 20)))
    for each in project(120)
]


@pytest.fixture(scope="module")
def result():
    return backtest(PROJECT)


@pytest.mark.parametrize("moment", [day(10), day(41.3)])
def test_changing_anything_merged_after_a_moment_changes_no_ranking_or_plan_before_it(result, moment):
    def altered(each):
        outcome = {"reviewers": ["zed"], "merged_by": "yan", "commenters": ["xi"], "cced": ["dara"], "labels": ["x"]}
        outcome["reviewed_at"] = {"zed": max(moment, day(45))}
        each = replace(each, **outcome, renames={"tools/part1.py": "docs/part1.py"}, merged_at=max(moment, day(45)))
        # What was opened before the moment must stay as it was opened, or its own ranking would be another question.
        return each if each.created_at <= moment else replace(each, files=["docs/part1.py"], title="x", author="rui")

    other = backtest([altered(each) if each.merged_at >= moment else each for each in PROJECT])

    before = sum(each.created_at <= moment for each in PROJECT)
    assert any(ask.after_hours for each in result.predictions[:before] for ask in each.asks)
    assert other.predictions[:before] == result.predictions[:before]
    assert other.predictions[before:] != result.predictions[before:]


def test_a_change_merged_before_it_was_opened_does_not_learn_its_own_answer():
    wrong_clock = change(2, "a", ["secret"], created_at=day(50))

    assert "secret" not in backtest([change(1, "a", ["lin"]), wrong_clock]).predictions[1].ranking


def test_the_scores_are_those_of_the_predictions_after_the_first_tenth(result):
    rankings = {each.number: each.ranking for each in result.predictions}
    places = [rankings[each.number].index(each.reviewers[0]) + 1 for each in PROJECT[12:]]

    assert result.scored == 108
    assert result.scores["Usher"].top1 == places.count(1) / 108
    assert result.scores["Usher"].mrr == pytest.approx(sum(1 / place for place in places) / 108)


def test_it_beats_the_simple_methods_where_areas_have_their_own_reviewers(result):
    assert result.scores["Usher"].top1 > 0.7 > result.scores["Busiest reviewer"].top1 > 0.1
    assert result.posted.hit_rate > 0.7
    assert 1 <= result.posted.names < 2.3


def test_pings_and_uncovered_waiting_are_those_of_the_plans(result):
    plans, pings, uncovered, waited = {each.number: each.asks for each in result.predictions}, 0, 0, 0
    for each in PROJECT[12:]:
        waited += (wait := each.number % 4 * 20)
        pings += sum(ask.after_hours <= wait for ask in plans[each.number])
        uncovered += min([wait, *(ask.after_hours for ask in plans[each.number] if ask.person in each.reviewers)])

    assert (result.posted.names, result.posted.uncovered) == pytest.approx((pings / 108, uncovered / waited))
    assert backtest(project(60)).posted.uncovered is None


def test_recent_authors_score_where_authors_review_each_other():
    history = [change(n, "a.py", ["AB"[n % 2]], author="ba"[n % 2]) for n in range(30)]

    assert backtest(history).scores["Recent authors"].top1 == 1


def test_ranking_only_the_latest_gives_the_same_rankings(result):
    assert [each[:2] for each in backtest(PROJECT, last=15).predictions] == [
        each[:2] for each in result.predictions[-15:]
    ]


def test_the_samples_are_the_latest_changes_with_reasons(result):
    assert [sample.number for sample in result.samples] == [each.number for each in PROJECT[:-13:-1]]
    assert all(sample.suggested[0].reason.startswith("reviewed") for sample in result.samples)


def test_a_directory_with_one_reviewer_is_reported_once_and_a_shared_one_not():
    lonely = [change(n, "gpu/cuda/a.cu", ["lin"]) for n in range(10)]
    shared = [change(n, "docs/a.md", ["lin", "ada"]) for n in range(10, 20)]
    long_ago = [change(n, "old/a.c", ["ada"], on=-400) for n in range(20, 30)]

    assert sole_reviewers(lonely + shared + long_ago) == [SoleReviewer("gpu/", "lin", 10, 10)]
