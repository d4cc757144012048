"""The feature and the test that docs/handlers.md shows."""

import re
from pathlib import Path

import pytest

from handlers import FEATURES

pytestmark = pytest.mark.both_forms


async def test_the_example_works_as_printed(world):
    page = (Path(__file__).parents[2] / "docs/handlers.md").read_text()
    example = {"__name__": __name__}
    for block in re.findall(r"(?s)```python\n(.*?)```", page):
        exec(block, example)
    world.features = (*FEATURES, example["feature"])
    await world.restart()

    await example["test_a_large_pull_request_is_pointed_out"](world)

    assert "Smaller" not in world.said(await world.open(files=["a.py"]))[0]
