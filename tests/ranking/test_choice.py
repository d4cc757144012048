import pytest

from bot.ranking.experience import Experience
from bot.ranking.model import Candidate
from bot.reviewers.choice import Load, choose, eligible, recent_reviews
from tests.ranking.made_up import change, day, project, proposal


def chosen(*probabilities, **options):
    candidates = [Candidate(*pair) for pair in zip("ABCDEF", probabilities, strict=False)]
    return "".join(each.person for each in choose(candidates, **options))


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
def test_as_few_are_named_as_the_evidence_needs(probabilities, options, expected):
    assert chosen(*probabilities, **options) == expected


@pytest.mark.parametrize(
    "load",
    [
        Load(open_requests={"a": 12}),
        Load(pings={"a": 40, "b": 5}, reviews={"a": 10, "b": 10}),
        Load(pings={"a": 40, "b": 5}),
    ],
)
def test_someone_overloaded_yields_only_to_someone_nearly_as_good(load):
    assert chosen(0.45, 0.4, limit=1, load=load) == "B"
    assert chosen(0.7, 0.2, limit=1, load=load) == "A"
    assert chosen(0.45, 0.4, load=load) == "AB"


def test_many_pings_are_fair_for_someone_who_reviews_as_many():
    assert chosen(0.45, 0.4, limit=1, load=Load(pings={"A": 40, "B": 5}, reviews={"A": 24, "B": 3})) == "A"


def test_recent_reviews_are_those_of_the_last_month():
    experience = Experience([change(1, "a", ["old"]), change(80, "a", ["lin"]), change(90, "a", merged_by="Lin")])

    assert recent_reviews(experience, day(100)) == {"lin": 2}


def test_an_unseen_owner_is_eligible_only_while_history_is_thin():
    wanted = proposal("a", owners={"olu": 1, "gone": 1})
    candidates = [Candidate("Olu", 0.5), Candidate("gone", 0.4), Candidate("dara", 0.3)]
    thin = [change(0, "a", ["gone"], on=-200), change(999, "a", ["dara"], on=100)]

    assert [each.person for each in eligible(Experience(thin), wanted, candidates)] == ["Olu", "dara"]
    assert [each.person for each in eligible(Experience(thin + project()), wanted, candidates)] == ["dara"]


def test_a_long_shot_who_has_never_reviewed_is_not_eligible():
    candidates = [Candidate("author1", 0.3), Candidate("author2", 0.01), Candidate("dara", 0.01)]

    assert [each.person for each in eligible(Experience(project()), proposal("a"), candidates)] == ["author1", "dara"]
