"""What `--github` reads of the past, kept in the cache so that a later run reads only what is new."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bot.environment import read_environment
from bot.github.remote import Remote
from bot.local.cache import recall, remember
from bot.local.github import on_github
from bot.merges import KeptMerges, Merges
from bot.records.progress import ENOUGH_HISTORY
from bot.records.waits import WaitLog
from bot.terminal import note
from bot.waits_reader import read_waits

NEWEST_MERGES = ENOUGH_HISTORY


@contextmanager
def cached_merges(name: str, most: int | None = None) -> Iterator[Merges]:
    """Yields a repository's cached merges, and saves them afterwards if they have changed.

    They are saved even after a failure, so that a run that is cut off has not read in vain.
    """
    most = most or read_environment().usher_history_limit
    merges = Merges(recall(key := _key(f"{most} merges", name)) or KeptMerges(), most)
    before = merges.kept.progress, merges.kept.learned
    try:
        yield merges
    finally:
        if (merges.kept.progress, merges.kept.learned) != before:
            remember(key, merges.kept)


def report_progress(name: str, merges: Merges) -> Callable[[int], None]:
    """A callback for `Merges.read_on` that prints progress. It is silent during a quick check for new merges."""
    is_first_pass = not merges.has_all

    def report(count: int) -> None:
        if is_first_pass or merges.is_behind:
            note(f"{name}: {count:,} merged pull requests read")

    return report


@contextmanager
def all_merges(name: str) -> Iterator[Merges]:
    """The cached merges, with those that are new on GitHub."""
    with cached_merges(name) as merges:

        async def read(remote: Remote) -> None:
            # A pass that was cut off is finished first. The next one reads what has been merged since it began.
            for _ in range(2 if merges.is_behind else 1):
                await merges.read_on(remote, on_page=report_progress(name, merges))

        on_github(name, read)
        yield merges


def waits_on(name: str) -> WaitLog:
    def report(count: int) -> None:
        note(f"{name}: the waits of {count:,} pull requests read")

    before = recall(key := _key("waits", name))
    remember(key, log := on_github(name, lambda remote: read_waits(remote, before, report)))
    return log


def token_owner(name: str) -> str:
    viewer = on_github(name, lambda remote: remote.overview(asToken=True)).viewer
    return viewer.login if viewer else ""


def _key(kind: str, name: str) -> str:
    return f"{kind} {read_environment().gh_api_url} {name.lower()}"
