"""`usher backtest`: how well Usher would have done on a project's own history."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from bot.atomic import write_atomically
from bot.cli.options import CheckoutOption, GitHubOption, GitOption, HistoryOption, RepoOption, schema_loader
from bot.errors import BadInput
from bot.evaluation.backtest import RANKED_FOR_SAMPLES, Backtest, Prediction, backtest
from bot.evaluation.findings import Origin, has_enough_to_score
from bot.evaluation.scores import Pings
from bot.evaluation.waiting import WaitingTimes, waiting_times, waiting_times_of_merges
from bot.history.change import Change, shown_number
from bot.local.config import read_policy
from bot.local.destination import check_output
from bot.local.sources import HistorySource
from bot.ranking.network import Weights, decode_weights, packaged_weights
from bot.terminal import note, printable, progress

DEFAULT_LAST_FOR_CLONE = 4000


def run(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(metavar="[HISTORY]", help="A history file.")] = None,
    history: HistoryOption = None,
    git: GitOption = None,
    repo: RepoOption = None,
    github: GitHubOption = None,
    checkout: CheckoutOption = None,
    last: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help=f"Rank only the latest N changes; 0 is all. The default is {DEFAULT_LAST_FOR_CLONE} for a clone "
            "without --predictions, and otherwise all.",
        ),
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each change's ranking and plan.")
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a report with charts.")] = None,
    weights: Annotated[Path | None, typer.Option(metavar="FILE", help="Use weights from `usher train`.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Each change is ranked knowing only what was merged before it was opened, under today's config."""
    if file and history:
        raise BadInput("give only one history file")
    history = file or history
    for output in filter(None, (predictions, html)):
        check_output(output, history)
    own_weights = _read_weights(weights) if weights else None
    source = HistorySource(history, git, repo, github)
    changes = source.changes()
    stored = source.stored_facts()
    policy = read_policy(checkout or source.work_tree, stored.config if stored else [], schema_loader(context))
    installed_at = stored.installed_at if stored else None
    origin = Origin(bool(source.github or installed_at), bool(installed_at), source.warnings)
    if last is None and not predictions:
        last = DEFAULT_LAST_FOR_CLONE if source.log else None
        if not (as_json or has_enough_to_score(changes)):
            # No score will be shown, so save time by ranking only enough changes for the samples.
            last = RANKED_FOR_SAMPLES
            origin.to_rank_all = ""
    result = backtest(
        changes,
        policy=policy,
        origin=origin,
        last=last,
        weights=own_weights,
        watch=lambda steps, total: progress(steps, "Changes ranked", total),
    )
    if predictions:
        lines = map(_as_line, result.predictions)
        write_atomically(predictions, msgspec.json.Encoder().encode_lines(lines))
    waiting = _waiting_times(source, changes, installed_at) if html or as_json else None
    if html:
        _write_report(html, result, waiting, source.name)
    if as_json:
        _print_json(result, waiting, source.warnings)
    else:
        print(*map(printable, _summary(result)), sep="\n")


def _write_report(path: Path, result: Backtest, waiting: WaitingTimes | None, name: str) -> None:
    from bot.pages.rendering import render

    page = render("report.html", result=result, waiting=waiting, name=name)
    write_atomically(path, page.encode(errors="replace"))
    note(f"Wrote {path}")


def _print_json(result: Backtest, waiting: WaitingTimes | None, warnings: list[str]) -> None:
    figures = msgspec.structs.asdict(result)
    del figures["predictions"]
    print(msgspec.json.encode(figures | {"waiting": waiting}).decode())
    for warning in warnings:
        note(warning)


def _waiting_times(source: HistorySource, changes: list[Change], installed_at: datetime | None) -> WaitingTimes:
    if not source.github:
        return waiting_times_of_merges(changes, installed_at)
    from bot.local.github_history import waits_on

    return waiting_times(waits_on(source.github), installed_at)


def _as_line(prediction: Prediction) -> dict[str, object]:
    asks = [{"person": ask.person, "after_hours": ask.after_hours} for ask in prediction.asks]
    return prediction._asdict() | {"asks": asks}


def _read_weights(path: Path) -> Weights:
    try:
        weights = decode_weights(path.read_bytes().removeprefix(BOM_UTF8))
    except (ValueError, msgspec.DecodeError) as error:
        raise BadInput(f"{path}: not weights from `usher train`: {error}") from None
    for name, table in packaged_weights().items():
        if name not in weights or weights[name].shape != table.shape:
            raise BadInput(f"{path}: `{name}` does not fit this version of Usher; run `usher train` again")
    return weights


def _summary(result: Backtest) -> Iterator[str]:
    findings = result.findings
    yield from (findings.summary, *findings.warnings)
    if findings.has_headline and result.posted and result.at_once:
        yield from ("", f"{'':18}{'Top-1':>7}{'Top-3':>7}{'Top-5':>7}{'MRR':>7}")
        for method, score in result.scores.items():
            yield f"{method:18}{score.top1:7.1%}{score.top3:7.1%}{score.top5:7.1%}{score.mrr:7.3f}"
        yield from ("", f"{'Asking':18}{'Hit':>7}{'Pings':>7}{'Uncovered':>11}{'People':>8}{'Planned':>9}  Most pinged")
        yield from (_pings("In turn", result.posted), _pings("Three at once", result.at_once), "")
        yield from (f"{term}: {meaning}" for term, meaning in result.terms.items())
        yield f"Not known of the past, so not counted: {result.lacked}."
    elif samples := [sample for sample in result.samples if sample.suggested][:3]:
        yield from ("", "The latest suggestions:")
        for sample in samples:
            name = sample.suggested[0]
            yield f"  {shown_number(sample.number)} {sample.title[:50]}: {name.person} {name.reason}"
    if findings.next_step:
        yield from ("", f"Next: {findings.next_step}")


def _pings(label: str, pings: Pings) -> str:
    shares = f"{pings.most_pinged}: {pings.ping_share:.0%} of pings, {pings.review_share:.0%} of reviews"
    uncovered = "-" if pings.uncovered is None else f"{pings.uncovered:.1%}"
    figures = f"{pings.hit_rate:7.1%}{pings.names:7.2f}{uncovered:>11}{pings.people:8}{pings.planned:9.2f}"
    return f"{label:18}{figures}  {shares if pings.people else 'nobody'}"
