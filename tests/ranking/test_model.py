import random
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from bot.history.change import Change
from bot.ranking.experience import Experience
from bot.ranking.model import rank
from bot.ranking.proposal import as_opened
from bot.reviewers.pick import pick
from bot.reviewers.reasons import explain
from tests.ranking.made_up import AREAS, chances, change, first, project, proposal, shortlisted

pytestmark = pytest.mark.trained

PROJECT = project()
TAKING_TURNS = [change(n, f"lib{n}/f{n}", [("ann", "bob")[n % 2]], author=f"a{n}") for n in range(60, 100)]


@pytest.mark.parametrize("area", AREAS)
def test_an_areas_own_reviewer_comes_first_even_for_a_new_file(area):
    assert first(PROJECT, f"{area}/brand_new.c") == AREAS[area]


def test_the_author_is_never_offered_in_any_letter_case():
    assert "dara" not in map(str.lower, chances(PROJECT, "docs/part1.py", author="DARA", owners={"Dara": 1}))


def test_bots_teach_nothing_and_are_never_offered():
    noisy = [replace(each, reviewers=[*each.reviewers, "lint[bot]"], merged_by="bors") for each in PROJECT]

    assert chances(noisy, "docs/part1.py", owners={"renovate": 1}) == chances(PROJECT, "docs/part1.py")


def test_merging_counts_as_reviewing_unless_it_is_ones_own_change():
    merged = [replace(each, reviewers=[], merged_by=each.reviewers[0]) for each in PROJECT]
    self_merged = [replace(each, merged_by=each.author.upper()) for each in PROJECT]

    assert chances(merged, "tools/x") == chances(self_merged, "tools/x") == chances(PROJECT, "tools/x")


@pytest.mark.parametrize("field", ["commenters", "cced"])
def test_being_drawn_in_counts_for_less_than_reviewing(field):
    others = [change(n, "lib/b.c", ["eve", "fay"]) for n in range(50, 60)]
    history = [change(n, "src/a.c", ["lin"], **{field: ["eve"]}) for n in range(80, 100)]

    found = chances(others + history, "src/a.c")

    assert found["lin"] > found["eve"] > found["fay"]


def test_a_label_leads_to_those_who_review_under_it():
    history = [replace(each, labels=["GPU"] if each.number % 8 == 0 else []) for each in TAKING_TURNS]

    assert chances(history, "new/x", labels=["gpu"])["ann"] > chances(history, "new/x")["ann"] + 0.05


@pytest.mark.parametrize(("number", "reviewer"), [(90, "ann"), (91, "bob")])
def test_a_follow_up_goes_to_the_reviewer_of_what_it_follows(number, reviewer):
    assert first(TAKING_TURNS, "new/x", refers_to=[number]) == reviewer
    assert first(TAKING_TURNS, "new/x", title=f"Follow-up to #{number}") == reviewer


def test_a_renamed_file_keeps_its_history():
    moves = {f"src/net/part{part}.py": f"wire/piece{part}.rs" for part in range(12)}
    move = change(500, " ".join(moves.values()), on=100.2)

    assert first([*PROJECT, replace(move, renames=moves)], "wire/piece3.rs") == "nia"
    assert chances([*PROJECT, move], "wire/piece3.rs")["nia"] < 0.4


def test_a_sweeping_change_counts_for_little():
    everything = " ".join(f"src/net/part{part}.py" for part in range(400))

    def sweeper(files):
        return chances([*PROJECT, change(500, files, ["sam"], on=100.2)], "src/net/part3.py").get("sam", 0)

    assert sweeper(everything) < sweeper("src/net/part3.py") / 2


def test_lock_files_and_vendored_code_do_not_decide():
    bumps = [change(500 + n, "Cargo.lock vendor/z/z.c", ["dep"], on=90 + n) for n in range(10)]

    assert first(PROJECT + bumps, "Cargo.lock vendor/z/z.c docs/part1.py") == "dara"
    assert first(PROJECT + bumps, "Cargo.lock") == "dep"


def test_with_no_reviews_it_goes_by_authorship_and_says_so():
    experience = Experience([replace(each, reviewers=[], author=each.reviewers[0]) for each in PROJECT])
    wanted = proposal("src/relay/part2.py")

    assert not experience.has_reviews
    assert rank(experience, wanted)[0].person == "rui"
    assert explain(experience, wanted, "rui").render().startswith("wrote ")


def test_owners_are_offered_with_no_history_in_order_of_their_share():
    assert list(chances([], "a.py b.py", owners={"half": 0.5, "all": 1})) == ["all", "half"]
    assert chances([], "a.py") == {}


def test_an_owner_leads_where_history_is_thin_and_not_where_it_is_rich():
    assert first(PROJECT, "brand/new.c", owners={"olu": 1}) == "olu"
    assert first(PROJECT, "docs/part1.py", owners={"olu": 1}) == "dara"


def test_an_owner_is_the_same_person_as_in_the_history_whatever_the_case():
    found = chances(PROJECT, "docs/part1.py", owners={"TOM": 1})

    assert "TOM" not in found
    assert found["tom"] > chances(PROJECT, "docs/part1.py")["tom"]


@pytest.mark.parametrize("size", [30, 100, 600])
def test_in_a_small_project_with_strict_areas_only_the_areas_reviewer_is_asked(size):
    draw = random.Random(size)
    areas = draw.choices(list(AREAS), k=size)
    history = [change(n, f"{area}/f{draw.randrange(5)}.py", [AREAS[area]], on=n / 2) for n, area in enumerate(areas)]

    for area, reviewer in AREAS.items():
        found = shortlisted(history, proposal(f"{area}/f1.py", on=size / 2, author="author1"))
        assert [each.person for each in pick(found, {}).reviewers] == [reviewer]


def test_evidence_is_weak_when_nobody_stands_out():
    scattered = [change(n, f"lib{n}/f", [f"person{n}"], author=f"a{n}") for n in range(60, 100)]

    assert pick(shortlisted(scattered, proposal("new/x")), {}).is_weak
    assert not pick(shortlisted(PROJECT, proposal("docs/part1.py")), {}).is_weak


PEOPLE = st.sampled_from(["ann", "Ann", "bob", "İz", "x[bot]", ""])
MOMENTS = st.datetimes(datetime(1960, 1, 1), datetime(2999, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001
PATHS = st.text("ab/.É\n\ud800", max_size=8)
CHANGES = st.builds(
    Change,
    number=st.integers(0, 5),
    title=st.text(max_size=20) | st.just("[A] KEY-1: see #2"),
    author=st.none() | PEOPLE,
    created_at=MOMENTS,
    merged_at=MOMENTS,
    files=st.lists(PATHS, max_size=3),
    reviewers=st.lists(PEOPLE, max_size=3),
    merged_by=st.none() | PEOPLE,
    commenters=st.lists(PEOPLE, max_size=2),
    renames=st.dictionaries(PATHS, PATHS, max_size=2),
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(st.lists(CHANGES, max_size=5), CHANGES, st.dictionaries(PEOPLE, st.floats(0, 1)))
def test_any_history_gives_distinct_people_with_ordered_probabilities_and_reasons(history, new, owners):
    experience, wanted = Experience(history), replace(as_opened(new), owners=owners)

    ranked = rank(experience, wanted)

    people, probabilities = [each.person.lower() for each in ranked], [each.probability for each in ranked]
    assert len(set(people)) == len(people)
    assert not {(new.author or "").lower(), "x[bot]", ""} & set(people)
    assert probabilities == sorted(probabilities, reverse=True)
    assert all(0 <= probability <= 1 for probability in probabilities)
    assert all(explain(experience, wanted, each.person).render() for each in shortlisted(history, wanted).candidates)
