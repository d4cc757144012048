import re

import pytest

from bot.ranking.experience import Experience
from bot.reviewers.reasons import explain
from tests.ranking.made_up import AREAS, change, project, proposal


def reason(changes, files, person="lin", **more):
    return explain(Experience(changes), proposal(files, **more), person).render(lambda text: f"<{text}>")


def test_a_reason_counts_the_latest_changes_in_the_folder():
    history = [change(n, f"src/relay/f{n}.cc", ["lin" if n > 91 else "ada"]) for n in range(70, 99)]

    expected = "reviewed 7 of the last 10 changes in <src/relay/>, most recently 3 days ago"
    assert reason(history, "src/relay/new.cc") == expected


@pytest.mark.parametrize("person", AREAS.values())
@pytest.mark.parametrize("files", ["docs/part1.py", "src/net/new.py tools/part2.py", "src/new.py"])
def test_every_count_can_be_checked_against_the_history(person, files):
    history = sorted(project(), key=lambda each: each.merged_at)

    said = reason(history, files, person)

    if not any(person in each.reviewers and each.files[0][:3] in files for each in history):
        assert "in this repository" in said
        return
    count, among, place = re.match(r"reviewed (\d+) of the last (\d+) changes (?:in|to) <(.*)>", said).groups()
    there = [each for each in history if any(path.startswith(place) for path in each.files)][-int(among) :]
    assert any(path.startswith(place) for path in files.split())
    assert (len(there), sum(person in each.reviewers for each in there)) == (int(among), int(count))


def test_a_sweeping_change_is_counted_wherever_it_touched():
    sweep = change(99, " ".join(f"lib{n}/f.c" for n in range(500)), ["ada"])

    assert reason([change(98, "lib77/f.c", ["lin"]), sweep], "lib77/f.c").startswith("reviewed 1 of the last 2 changes")


@pytest.mark.parametrize(
    ("past", "more", "expected"),
    [
        (change(99, "Makefile", ["lin"]), {}, "reviewed the last change to <Makefile>, 2 days ago"),
        (change(1, "Makefile", author="Lin"), {}, "wrote the last change to <Makefile>, 3 months ago"),
        (change(99, "x", ["lin"]), {"owners": {"LIN": 0.5}}, "is listed as an owner of some of these files"),
        (change(99, "x", ["lin"]), {"refers_to": [99]}, "reviewed <#99>, which this refers to"),
        (change(99, "x", ["lin"], author="ada"), {"author": "ada"}, "reviewed the last change by <ada>, 2 days ago"),
        (change(99, "x", ["lin"], labels=["ui"]), {"labels": ["ui"]}, "reviewed the last change labelled <ui>, 2 days"),
        (change(100, "Makefile", cced=["lin"]), {}, "commented or was cc'd on the last change to <Makefile>, a day"),
        (change(99, "x", ["lin"], refers_to=[5]), {"refers_to": [5]}, "reviewed the last change in this repository"),
        (change(99, "Makefile", ["ada"]), {}, "has no recorded reviews in this repository"),
    ],
)
def test_the_reason_is_the_closest_true_one(past, more, expected):
    assert reason([past], "Makefile", **more).startswith(expected)
