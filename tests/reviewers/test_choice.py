from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from bot.config.policy import Policy, Reviewers
from bot.ranking.experience import Experience
from bot.ranking.model import Candidate
from bot.reviewers import shortlist
from bot.reviewers.load import Load, recent_reviews
from bot.reviewers.pick import Asked, pick
from bot.reviewers.timing import Times, working_time
from tests.ranking.made_up import change, day, project, proposal, shortlisted

MONDAY = datetime(2030, 3, 4, 12, tzinfo=UTC)


def choice(*probabilities, asked=(), load=None, reviews=None, at=MONDAY, experience=None, **settings):
    candidates = [Candidate(*pair) for pair in zip("ABCDEF", probabilities, strict=False)]
    policy = Policy(Reviewers(**settings), most_at_once=settings.get("max", 3))
    wanted = replace(proposal("a"), at=at)
    found = shortlist.Shortlist(experience or Experience(), wanted, policy, candidates, candidates=candidates)
    found.recent_reviews = reviews or {}
    return pick(found, {}, Asked(asked, Times(at, at, at) if asked else None), load)


def chosen(*probabilities, limit=3, **options):
    """When all are asked at once."""
    return "".join(each.person for each in choice(*probabilities, max=limit, patience_hours=0, **options).reviewers)


def plan(*probabilities, **options):
    made = choice(*probabilities, **options)
    return {each.person: made.hours_until(each) for each in made.plan}


@pytest.fixture
def eligible(monkeypatch):
    def among(changes, wanted, candidates):
        monkeypatch.setattr(shortlist, "rank", lambda *given: candidates)
        return [each.person for each in shortlisted(changes, wanted).candidates]

    return among


@pytest.mark.parametrize(
    ("probabilities", "options", "expected"),
    [
        ((), {}, ""),
        ((0.9, 0.03, 0.02), {}, "A"),
        ((0.04, 0.03), {}, "A"),
        ((0.5, 0.3, 0.03), {}, "AB"),
        ((0.3, 0.3, 0.3, 0.3), {}, "ABC"),
        ((0.3, 0.3, 0.3, 0.3), {"limit": 1}, "A"),
        ((0.3, 0.3), {"limit": 0}, ""),
        ((0.6, 0.2), {"asked": ["a"]}, ""),
        ((0.6, 0.2), {"asked": ["someone"]}, "A"),
        ((0.6, 0.6, 0.6), {"asked": ["x", "y"]}, "A"),
        ((0.9,), {"asked": ["w", "x", "y", "z"]}, ""),
    ],
)
def test_at_once_as_few_are_named_as_the_evidence_needs(probabilities, options, expected):
    assert chosen(*probabilities, **options) == expected


@pytest.mark.parametrize(
    ("load", "reviews"),
    [
        (Load({}, {"a": 12}), {}),
        (Load({"a": 40, "b": 5}, {}), {"a": 5, "b": 15}),
        (Load({"a": 40, "b": 2, "c": 2, "d": 2}, {}), {}),
    ],
)
def test_someone_overloaded_yields_only_to_someone_nearly_as_good(load, reviews):
    assert chosen(0.45, 0.4, limit=1, load=load, reviews=reviews) == "B"
    assert chosen(0.7, 0.2, limit=1, load=load, reviews=reviews) == "A"
    assert chosen(0.45, 0.4, load=load, reviews=reviews) == "AB"


def test_many_pings_are_fair_for_someone_who_reviews_as_many():
    assert chosen(0.45, 0.4, limit=1, load=Load({"a": 40, "b": 5}, {}), reviews={"A": 24, "B": 3}) == "A"


@pytest.mark.parametrize(
    ("probabilities", "options", "expected"),
    [
        ((0.6, 0.3), {}, {"A": 0, "B": 24}),
        ((0.9, 0.11), {}, {"A": 0, "B": 48}),  # with little to add, B is asked later
        ((0.9, 0.06, 0.01), {}, {"A": 0, "B": 48}),  # the likely one if A does not review
        ((0.9, 0.06, 0.05, 0.05), {}, {"A": 0}),
        ((0.03, 0.02), {}, {"A": 0}),
        ((0.6, 0.3), {"patience_hours": 72}, {"A": 0, "B": 72}),
        ((0.6, 0.3), {"max": 1}, {"A": 0}),
        ((0.9, 0.01, 0.01), {"min": 2}, {"A": 0, "B": 0}),
        ((0.9, 0.5), {"min": 2, "max": 1}, {"A": 0}),
        ((0.6, 0.3), {"asked": ["someone"], "max": 2}, {"A": 24}),
        ((0.7, 0.25), {"at": MONDAY + timedelta(days=4)}, {"A": 0, "B": 72}),  # from Friday to Monday
        ((0.4, 0.39), {"at": MONDAY + timedelta(days=4)}, {"A": 0, "B": 0}),  # as good, and the wait would be long
    ],
)
def test_in_turn_the_best_is_asked_at_once_and_the_next_after_a_silence(probabilities, options, expected):
    assert plan(*probabilities, **options) == expected


@pytest.mark.parametrize(("usual_hours", "wait"), [(3, 24), (50, 50), (1000, 96)])
def test_a_slow_project_is_given_its_usual_time(usual_hours, wait):
    timed = [replace(c, reviewed_at={"lin": c.created_at + timedelta(hours=usual_hours)}) for c in project(30)]
    assert plan(0.7, 0.2, experience=Experience(timed))["B"] == pytest.approx(wait, abs=14 * (wait == 24))


@given(
    st.lists(st.floats(0, 1), min_size=1, max_size=6),
    st.integers(0, 24 * 7),
    st.integers(1, 100),
    st.integers(1, 5),
)
def test_a_plan_keeps_the_patience_the_weekend_and_the_cap(probabilities, hour, patience, most):
    start = MONDAY + timedelta(hours=hour)
    made = choice(*sorted(probabilities, reverse=True), at=start, patience_hours=patience, max=most)
    rounds = sorted({each.due for each in made.plan})

    assert rounds[0] == start and len(made.plan) <= most
    assert [each.due for each in made.plan] == sorted(each.due for each in made.plan)
    assert all(due.weekday() < 5 for due in rounds[1:])
    assert all(working_time(*pair) >= timedelta(hours=patience) for pair in pairwise(rounds))


def test_recent_reviews_are_those_of_the_last_month():
    experience = Experience([change(1, "a", ["old"]), change(80, "a", ["lin"]), change(90, "a", merged_by="Lin")])

    assert recent_reviews(experience, day(100)) == {"lin": 2}


def test_an_unseen_owner_is_eligible_only_while_history_is_thin(eligible):
    wanted = proposal("a", owners={"olu": 1, "gone": 1})
    candidates = [Candidate("Olu", 0.5), Candidate("gone", 0.4), Candidate("dara", 0.3)]
    thin = [change(0, "a", ["gone"], on=-200), change(999, "a", ["dara"], on=100)]

    assert eligible(thin, wanted, candidates) == ["Olu", "dara"]
    assert eligible(thin + project(), wanted, candidates) == ["dara"]


def test_a_long_shot_who_has_never_reviewed_is_not_eligible(eligible):
    candidates = [Candidate("author1", 0.3), Candidate("author2", 0.01), Candidate("dara", 0.01)]

    assert eligible(project(), proposal("a"), candidates) == ["author1", "dara"]
