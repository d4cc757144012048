"""Accuracy on the public histories, each ranked with weights trained on the other eleven and scored independently.

With `--packaged` after the folder it skips training and uses the shipped weights, which have seen all twelve.
"""

import json
import runpy
import sys
from pathlib import Path
from statistics import fmean

from bot.cli.train import STEPS
from bot.evaluation.backtest import backtest
from bot.evaluation.datasets import datasets
from bot.evaluation.training import fit
from bot.history.jsonl import read_history
from bot.ranking.network import decode_weights, encode_weights

COLUMNS = ("top1", "top3", "top5", "mrr", "rival", "mrr/rival", "hit", "names", "load", "raw hit", "raw load")


def main(shared, packaged):
    scorer = runpy.run_path(str(shared / "yardstick" / "score.py"))
    baselines = json.loads((shared / "yardstick" / "baselines.json").read_text())
    paths = {path.name.split(".")[0]: path for path in sorted((shared / "histories").glob("*.jsonl.gz"))}
    histories = {name: read_history(path) for name, path in paths.items()}
    material = [] if packaged else list(datasets(histories))
    print("rival: the best baseline's MRR. load: the most pinged person's share of pings over their share of reviews.")
    print("raw: without spreading the load.")
    print(f"{'':10}", *(f"{column:>9}" for column in COLUMNS))
    rows, bands = [], []
    for name, changes in histories.items():
        others = [dataset for dataset in material if name not in dataset.sources]
        result = backtest(changes, weights=None if packaged else decode_weights(encode_weights(fit(others, STEPS))))
        figures = scorer["figures"](scorer["read_history"](paths[name]), dict(result.predictions))
        rival = max(baseline["mrr"] for baseline in baselines[name].values())
        posted, raw = result.posted, result.unspread
        row = [*(figures[column] for column in COLUMNS[:4]), rival, figures["mrr"] / rival, posted.hit_rate]
        row += [posted.names, posted.ping_share / posted.review_share, raw.hit_rate, raw.ping_share / raw.review_share]
        show(name, row)
        rows.append(row)
        bands += result.calibration
    show("mean", map(fmean, zip(*rows, strict=True)))
    print("\nPosted names by probability: how many, the mean probability, the share who reviewed")
    for fifth in range(5):
        own = [band for band in bands if int(band.promised * 5) == fifth]
        sizes = [band.names for band in own]
        promised, reviewed = fmean([b.promised for b in own], sizes), fmean([b.reviewed for b in own], sizes)
        print(f"{fifth / 5:.1f} to {(fifth + 1) / 5:.1f} {sum(sizes):9,} {promised:9.3f} {reviewed:9.3f}")


def show(name, row):
    print(f"{name:10}", *(f"{figure:9.3f}" for figure in row), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--packaged" in sys.argv[2:])
