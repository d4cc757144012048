import pickle

from bot.ranking.experience import Experience
from bot.ranking.model import rank
from tests.ranking.made_up import change, day, project, proposal


def test_learning_one_merge_at_a_time_gives_what_learning_them_at_once_does():
    changes = sorted(project(), key=lambda each: each.merged_at)
    gradual = Experience(changes[:50])
    for each in changes[50:]:
        gradual.add(each)

    assert rank(gradual, proposal("docs/part1.py")) == rank(Experience(changes[::-1]), proposal("docs/part1.py"))


def test_a_merge_heard_of_twice_is_learned_once():
    experience = Experience([change(1, "a.py", ["lin"])])
    experience.add(change(1, "a.py", ["lin"]))

    assert (len(experience), experience.review_count("lin")) == (1, 1)


def test_a_merge_that_arrives_late_does_not_turn_back_time():
    experience = Experience([change(9, "a.py", ["lin"])])
    experience.add(change(8, "a.py", ["LIN"]))

    assert experience.newest == experience.last_active("Lin") == day(9)
    assert experience.review_count("lin") == 2


def test_activity_is_measured_from_the_newest_change():
    experience = Experience(
        [change(1, "a", ["old"]), change(200, "a", ["new"], author="writer", commenters=["talker"])]
    )

    people = ("old", "new", "writer", "talker", "stranger")
    assert [person for person in people if experience.is_active(person)] == ["new", "writer"]
    assert experience.is_active("old", days=199)


def test_it_survives_pickling_and_goes_on_learning():
    experience = Experience(project())
    copy = pickle.loads(pickle.dumps(experience))
    for each in (experience, copy):
        each.add(change(999, "docs/new.md", ["zoe"], on=100.5))

    assert rank(copy, proposal("docs/new.md")) == rank(experience, proposal("docs/new.md"))


def test_its_size_is_small_and_not_understated():
    experience = Experience(project(2000))

    assert len(pickle.dumps(experience)) <= experience.nbytes < 300_000
