"""`usher train`: fit the ranker's weights to history files."""

from pathlib import Path
from typing import Annotated

import typer

from bot.atomic import write_atomically
from bot.errors import BadInput
from bot.evaluation.datasets import datasets
from bot.history.jsonl import read_history
from bot.local.destination import check_output
from bot.ranking.network import encode_weights
from bot.terminal import note, progress

STEPS = 7000
_LEAST_EXAMPLES = 50


def run(
    histories: Annotated[list[Path], typer.Argument(metavar="HISTORY...", help="History files, one a project.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the weights.")],
    steps: Annotated[int, typer.Option(min=1, help="How many batches to learn from.")] = STEPS,
) -> None:
    """Usher ships with trained weights, so this is optional. Try the result with `usher backtest --weights`."""
    try:
        from bot.evaluation.training import fit
    except ModuleNotFoundError as error:
        raise BadInput(f"training needs {error.name}: run `pip install '.[train]'` in your clone of Usher") from None
    check_output(output, *histories)
    # Sort by file name, so that neither the order of the arguments nor the files' folder alters the result.
    paths = sorted({path.resolve(): path for path in histories}.values(), key=lambda path: (path.name, path))
    projects = {f"{place:04}": read_history(path) for place, path in enumerate(paths)}
    note(f"Replaying {sum(map(len, projects.values())):,} changes")
    material = list(progress(datasets(projects), "Histories and their variants replayed"))
    examples = sum(len(dataset.reviewed) for dataset in material if dataset.is_real)
    if examples < _LEAST_EXAMPLES:
        named = ", ".join(map(str, paths))
        raise BadInput(f"{named}: only {examples} reviewed changes to learn from; training needs {_LEAST_EXAMPLES}")
    note(f"Fitting to {examples:,} reviewed changes")
    write_atomically(output, encode_weights(fit(material, steps)))
    note(f"Wrote {output}")
