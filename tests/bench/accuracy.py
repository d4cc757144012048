"""Accuracy on the public histories, each ranked with weights trained on the others and scored independently.

With `--packaged` after the folder it skips training and uses the shipped weights, which have seen all twelve.
"""

import json
import sys
from importlib import import_module
from pathlib import Path
from statistics import fmean

from bot.cli.train import STEPS
from bot.evaluation.backtest import backtest
from bot.evaluation.datasets import datasets
from bot.evaluation.training import fit
from bot.history.jsonl import read_history
from bot.ranking.network import decode_weights, encode_weights
from tests.bench.timelines import show_timelines


def main(shared, packaged):
    sys.path.insert(0, str(shared / "yardstick"))
    rankings, plans = import_module("score"), import_module("asks")
    baselines = json.loads((shared / "yardstick" / "baselines.json").read_text())
    paths = {path.name.split(".")[0]: path for path in sorted((shared / "histories").glob("*.jsonl.gz"))}
    material = [] if packaged else list(datasets({name: read_history(path) for name, path in paths.items()}))
    accuracy, asking, bands = {}, {}, []
    for name, path in (paths | {"secp256k1": shared / "timelines/secp256k1.history.jsonl.gz"}).items():
        others = [dataset for dataset in material if name not in dataset.sources]
        weights = None if packaged or name not in paths else decode_weights(encode_weights(fit(others, STEPS)))
        result, rows = backtest(read_history(path), weights=weights), rankings.read_history(path)
        if name in paths:
            figures = rankings.figures(rows, {each.number: each.ranking for each in result.predictions})
            rival = max(baseline["mrr"] for baseline in baselines[name].values())
            accuracy[name] = [*(figures[key] for key in ("top1", "top3", "top5", "mrr")), rival]
            bands += result.calibration
        if result.posted.uncovered is not None:
            shipped = backtest(read_history(path)) if weights else result
            usher, three = shipped.posted, shipped.at_once
            asking[name] = [*plan_figures(plans, rows, shipped), usher.ping_share / usher.review_share]
            asking[name] += [three.names, three.uncovered, three.ping_share / three.review_share]
            asking[name] += plan_figures(plans, rows, result)
        print(name, "is done", file=sys.stderr)
    show("rival: the best baseline's MRR.", ("top1", "top3", "top5", "mrr", "rival"), accuracy)
    legend = (
        "With the shipped weights in turn, and three at once; then in turn with held-out weights.\n"
        "load: the most pinged person's share of pings over their share of reviews."
    )
    show(legend, (("pings", "uncovered", "load") * 3)[:-1], asking)
    print("\nPlanned names by probability: how many, the mean probability, the share who reviewed")
    for fifth in range(5):
        own = [band for band in bands if int(band.promised * 5) == fifth]
        sizes = [band.names for band in own]
        promised, reviewed = fmean([b.promised for b in own], sizes), fmean([b.reviewed for b in own], sizes)
        print(f"{fifth / 5:.1f} to {(fifth + 1) / 5:.1f} {sum(sizes):9,} {promised:9.3f} {reviewed:9.3f}")
    show_timelines(shared)


def plan_figures(scorer, rows, result):
    figures = scorer.figures(rows, {each.number: [ask._asdict() for ask in each.asks] for each in result.predictions})
    return [figures["pings"], figures["uncovered"]]


def show(legend, columns, rows):
    print(f"\n{legend}\n{'':10}", *(f"{column:>9}" for column in columns))
    for name, row in (rows | {"mean": list(map(fmean, zip(*rows.values(), strict=True)))}).items():
        print(f"{name:10}", *(f"{figure:9.3f}" for figure in row))


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--packaged" in sys.argv[2:])
