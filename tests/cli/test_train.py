import json

from bot.history.jsonl import write_history
from tests.ranking.made_up import project


def test_training_is_reproducible_and_its_weights_rank_another_project_well(usher, tmp_path):
    for seed, name in enumerate("abc"):
        write_history(tmp_path / f"{name}.jsonl", project(80, seed))

    usher("train", "a.jsonl", "b.jsonl", "--output", "one.json", "--steps", 25)
    usher("train", "b.jsonl", "a.jsonl", "--output", "two.json", "--steps", 25)

    assert (tmp_path / "one.json").read_bytes() == (tmp_path / "two.json").read_bytes()
    figures = json.loads(usher("backtest", "c.jsonl", "--weights", "one.json", "--json").stdout)
    assert figures["scores"]["Usher"]["top1"] > 0.65


def test_too_little_history_is_refused_and_nothing_is_written(usher, tmp_path):
    write_history(tmp_path / "tiny.jsonl", project(10))

    done = usher("train", "tiny.jsonl", "--output", "weights.json")

    assert done.returncode == 2
    assert "tiny.jsonl: only" in done.stderr
    assert not (tmp_path / "weights.json").exists()
