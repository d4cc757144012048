"""What `--github` and `usher queue` read, kept in the cache so that a later run reads only what is new."""

from functools import partial
from typing import NamedTuple

from bot.config.loading import Schema
from bot.dispatch.config_files import config_files
from bot.environment import read_environment
from bot.github.merged import read_merges
from bot.github.remote import Remote, assignable_in
from bot.history.change import Change, merge_order
from bot.local.cache import recall, remember
from bot.local.github import Merges, on_github
from bot.queue_reader import read_queue
from bot.records.progress import Progress
from bot.records.queue import Queue
from bot.review.entries import Project
from bot.reviewers.history import History
from bot.sealed.threads import sealed_states
from bot.sealed.trust import Trust
from bot.terminal import note

MERGES_FOR_THE_QUEUE = 100  # they tell who reviews here


class QueueOnGitHub(NamedTuple):
    queue: Queue
    name: str  # as GitHub has it


def merged_pulls(name: str) -> list[Change]:
    merges: Merges = recall(key := _key("merges", name)) or Merges()
    try:
        on_github(name, lambda remote: merges.read_on(remote, read_environment().usher_history_limit))
    finally:  # so that a run that is cut off has not read in vain
        remember(key, merges)
    return merges.changes


def token_owner(name: str) -> str:
    viewer = on_github(name, lambda remote: remote.overview(asToken=True)).viewer
    return viewer.login if viewer else ""


def open_pulls(name: str, schema: Schema, changes: list[Change] | None = None) -> QueueOnGitHub:
    """With a history at hand, only those that have changed since the last time are read."""
    key = _key("queue", name)
    before = None if changes is None else recall(key)
    found = on_github(name, lambda remote: queue_on(remote, schema, changes, before))
    remember(key, found.queue)
    return found


async def queue_on(remote: Remote, schema: Schema, changes: list[Change] | None, before: Queue | None) -> QueueOnGitHub:
    overview = await remote.overview(asToken=True)
    config, project = config_files(overview, schema).config, overview.project
    for problem in config.problems:
        note(f"The config is not used: {problem.in_full}")
    if changes is None:
        pages = read_merges(remote, Progress(), MERGES_FOR_THE_QUEUE, remote.client.clock)
        changes = [change async for page, _ in pages for change in page]
    history = History([(change, True) for change in sorted(changes, key=merge_order)])
    about = Project(config, assignable_in(overview), history, project.is_private, project.default_branch)
    states_of = partial(sealed_states, Trust(remote, overview))
    queue = await read_queue(remote, about, before, states_of, on_page=_show_progress)
    return QueueOnGitHub(queue, project.name_with_owner)


def _show_progress(count: int) -> None:
    if count and count % 200 == 0:
        note(f"{count:,} open pull requests read")


def _key(kind: str, name: str) -> str:
    environment = read_environment()
    return f"{kind} {environment.gh_api_url} {name.lower()} {environment.usher_history_limit}"
