"""A few dozen random stories. `python -m tests.simulation FIRST COUNT` tells more of them."""

import pytest

from tests.simulation.story import make_story
from tests.simulation.telling import explain, failures_of

FOUND_A_RARE_FAULT = (
    72,
    79,
    205,
    504,
    520,
    538,
    619,
    699,
    717,
    723,
    783,
    805,
    985,
    1032,
    1036,
    1043,
    1276,
    1410,
    1576,
    1677,
    1787,
    1934,
    2268,
    2428,
    2528,
    2530,
    2642,
    2750,
    3511,
    3537,
    3699,
    3946,
    3986,
    4055,
    4119,
    4164,
    4313,
    4323,
)


@pytest.mark.parametrize("seed", [*range(36), *FOUND_A_RARE_FAULT])
async def test_usher_keeps_its_manners_and_its_promises(seed):
    story = make_story(seed)

    failures, _ = await failures_of(story)

    if failures:
        shortened = await explain(story, next(iter(failures)))
        whole = f"`python -m tests.simulation {seed} 1` shows the whole story, which has: {'; '.join(failures)}"
        pytest.fail(f"{shortened}\n{whole}", pytrace=False)


def test_a_seed_always_gives_the_same_story():
    assert make_story(7) == make_story(7)
