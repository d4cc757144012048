import pytest

from bot.config.policy import Policy, Reviewers
from bot.ranking.experience import Experience
from bot.ranking.model import Candidate
from bot.reviewers import shortlist
from bot.reviewers.load import Load, recent_reviews
from bot.reviewers.pick import pick
from tests.ranking.made_up import change, day, project, proposal, shortlisted


def chosen(*probabilities, limit=3, asked=(), load=None, reviews=None):
    candidates = [Candidate(*pair) for pair in zip("ABCDEF", probabilities, strict=False)]
    found = shortlist.Shortlist(Experience(), proposal("a"), Policy(Reviewers(max=limit)), candidates=candidates)
    found.recent_reviews = reviews or {}
    return "".join(each.person for each in pick(found, {}, asked, load).reviewers)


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
def test_as_few_are_named_as_the_evidence_needs(probabilities, options, expected):
    assert chosen(*probabilities, **options) == expected


@pytest.mark.parametrize(
    ("load", "reviews"),
    [
        (Load({}, {"a": 12}), {}),
        (Load({"a": 40, "b": 5}, {}), {"a": 10, "b": 10}),
        (Load({"a": 40, "b": 5}, {}), {}),
    ],
)
def test_someone_overloaded_yields_only_to_someone_nearly_as_good(load, reviews):
    assert chosen(0.45, 0.4, limit=1, load=load, reviews=reviews) == "B"
    assert chosen(0.7, 0.2, limit=1, load=load, reviews=reviews) == "A"
    assert chosen(0.45, 0.4, load=load, reviews=reviews) == "AB"


def test_many_pings_are_fair_for_someone_who_reviews_as_many():
    assert chosen(0.45, 0.4, limit=1, load=Load({"a": 40, "b": 5}, {}), reviews={"A": 24, "B": 3}) == "A"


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
