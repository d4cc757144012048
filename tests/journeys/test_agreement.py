"""The server, `suggest` and `backtest` rank through one function, and so must agree."""

import asyncio
import json
from datetime import timedelta

import pytest

from bot.history.change import Change
from bot.history.jsonl import write_history
from bot.offline.made_up import made_up_history
from bot.store import threads

pytestmark = pytest.mark.trained


async def test_server_suggest_and_backtest_name_the_same_people(world, usher, tmp_path):
    now = world.clock.now()
    history = made_up_history(200, now + timedelta(hours=12))
    history[-1].created_at = now - timedelta(days=1)
    details = {"title": "[Net] Fix retry", "files": ["src/net/retry.py", "docs/faq.md"]}
    newest = Change(
        number=201,
        author="olu",
        created_at=now + timedelta(seconds=2),
        merged_at=now + timedelta(days=1),
        reviewers=["kenji"],
        **details,
    )
    write_history(tmp_path / "before.jsonl", history)
    write_history(tmp_path / "after.jsonl", [*history, newest])

    repository = world.github.add_repository("made-up/other")
    world.github.add_history(repository, history)
    await world.install(repository)
    pull = await world.open("olu", repository=repository, **details)
    asks = (await world.services.database.read(threads.load, repository.id, pull.number)).asks

    words = *details["files"], "--history", "before.jsonl", "--author", "olu", "--title", details["title"], "--json"
    suggested = json.loads((await asyncio.to_thread(usher, "suggest", *words)).stdout)["reviewers"]
    await asyncio.to_thread(usher, "backtest", "after.jsonl", "--predictions", "predictions.jsonl")
    rankings = {
        row["number"]: row["ranking"]
        for row in map(json.loads, (tmp_path / "predictions.jsonl").read_text().splitlines())
    }

    assert world.pinged(pull) == [each["login"] for each in suggested] == rankings[201][: len(suggested)] != []
    assert [ask.probability for ask in asks] == pytest.approx([each["probability"] for each in suggested], abs=0.02)
