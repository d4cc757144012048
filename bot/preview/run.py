"""One preview: the pull request's blockers, whom Usher would ask, and what it would write now."""

from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec

from bot.dispatch import pipeline
from bot.dispatch.caches import Caches
from bot.dispatch.feature import Event, Feature, schema_of
from bot.dispatch.markup import code
from bot.dispatch.missed_events import SWEEP, sweep_payload
from bot.dispatch.repository import Context
from bot.dispatch.thread import Thread
from bot.errors import BadInput
from bot.features.outlook import outlook_of
from bot.github.nodes import Overview
from bot.github.token import TokenClient
from bot.github.transport import Unavailable
from bot.local.github_history import NEWEST_MERGES, cached_merges, report_progress
from bot.preview.remote import PreviewRemote
from bot.preview.storage import PreviewStorage
from bot.records.blockers import Whose
from bot.records.queue import ListedBlocker
from bot.review.entries import listed_blocker
from bot.reviewers.history import History
from bot.writing.outlet import Write

TIME_FOR_HISTORY = timedelta(seconds=5)
_CLOCK_SKEW = timedelta(minutes=1)
_OF_THE_APP = "what only the App's database holds: opt-outs, absences, limits, subscriptions and snoozes"


class Person(msgspec.Struct):
    login: str
    reason: str  # plain text, except for code spans
    probability: float
    # When this person would be asked if nobody answers. It is None if the pull request must wait for something first.
    at: datetime | None


class Preview(msgspec.Struct, kw_only=True):
    repository: str
    number: int
    title: str
    at: datetime
    is_closed: bool
    turn: str = "nobody"
    blockers: list[ListedBlocker] = []
    asked_now: list[Person] = []
    asked_later: list[Person] = []
    told: list[Person] = []
    passed_over: list[Person] = []
    why_nobody: str = ""
    writes: list[Write] = []
    problems: list[str] = []  # of the config
    lacked: list[str] = []


class _Learned(NamedTuple):
    history: History
    lacked: list[str]


async def preview(remote: PreviewRemote, client: TokenClient, number: int, features: tuple[Feature, ...]) -> Preview:
    """Runs the pipeline without writing, as if Usher had just heard of this pull request. It answers no commands."""
    snapshot = await remote.read_pull(number)
    node, overview, clock = snapshot.thread, snapshot.overview, client.clock
    if node.type != "PullRequest":
        raise BadInput(f"{remote.full_name}#{number}: that is an issue, and not a pull request")
    learned = await _learn(remote, overview)
    storage, caches = PreviewStorage(remote, snapshot, learned.history), Caches(clock)
    await storage.read_preferences()
    profiles = overview.assignable.page if overview.assignable else ()
    caches.profiles.update({(client.id, each.id): each for each in profiles})
    found = Preview(repository=remote.full_name, number=number, title=node.title, at=clock.now(), is_closed=node.closed)

    async def describe(pull: Thread) -> None:
        await _describe(pull, found)
        if (await pull.collaborators()).writers is None:
            found.lacked.append("who has write access, since the token may not list collaborators")

    context = Context(remote, client, storage, caches, schema_of(features))
    # Only comments after this future time count as missed, so no command is answered. An unseen push still counts.
    never = found.at + timedelta(days=1)
    event = Event(SWEEP, SWEEP, sweep_payload(overview.project.id, remote.full_name, number, never))
    failures = await pipeline.run(
        context, features, clock, number, [event], instead_of_writing=found.writes.append, before_writing=describe
    )
    for error in failures.values():
        raise error
    found.lacked += ["today's other pings, which count towards the daily limit"]
    found.lacked += [_OF_THE_APP] if storage.is_served_by_the_app else []
    found.lacked += [] if overview.homes else ["the Action's opt-outs, since the token may not read issues"]
    found.lacked += learned.lacked
    return found


async def _learn(remote: PreviewRemote, overview: Overview) -> _Learned:
    """Learns from the whole history if `--github` has cached it, and otherwise from the newest merges."""
    with cached_merges(remote.full_name) as whole:
        most = None if whole.has_all else NEWEST_MERGES
    lacked = []
    with cached_merges(remote.full_name, most) as merges:
        read_at = merges.kept.progress.caught_up_to
        recent = overview.active_pulls.page if overview.active_pulls else None
        if not read_at or recent is None or any(p.closed and p.updated_at > read_at - _CLOCK_SKEW for p in recent):
            try:
                await merges.read_on(remote, TIME_FOR_HISTORY, on_page=report_progress(remote.full_name, merges))
            except Unavailable:
                lacked.append("some merges, which GitHub failed to give")
        history = merges.history()
        if most and len(history.experience) and (merges.kept.progress.is_cut or not merges.has_all):
            lacked.append(f"merges before the newest {len(history.experience):,}")
        return _Learned(history, lacked)


async def _describe(pull: Thread, found: Preview) -> None:
    found.problems = pull.config.problem_lines
    if pull.node.closed or pull.project.is_archived or pull.is_ruled_out:
        found.why_nobody = "it is closed" if pull.node.closed else await pull.why_quiet()
        return
    turn = await pull.turn()
    found.turn, found.blockers = turn.whose.value, list(map(listed_blocker, turn.blockers))
    for ask in (each for each in pull.review.log if each.asked_at == pull.now):
        groups = {"suggested": found.asked_now, "requested": found.asked_now, "told": found.told}
        if (group := (groups | {"passed_over": found.passed_over}).get(ask.kind)) is not None:
            group.append(Person(ask.login, ask.reason or "is named in a cc line", ask.probability, pull.now))
    why_nobody = await _add_later_asks(pull, found)
    found.why_nobody = "" if found.asked_now else why_nobody


async def _add_later_asks(pull: Thread, found: Preview) -> str:
    """Adds the people who would be asked next to `found`. Returns why they are not asked now."""
    turn = await pull.turn()
    advice, why_not_now = await outlook_of(pull)
    if not advice or not turn.people_needed or (turn.engaged and not turn.is_under_way):
        return why_not_now or "it has the reviewers that it needs"
    is_waiting = bool(why_not_now) or turn.whose is not Whose.REVIEWERS
    for each in advice.choice.plan:
        account, reason = advice.accounts.get(each.person), advice.choice.reason(each.person).render(code)
        login = account.login if account else each.person
        found.asked_later.append(Person(login, reason, each.probability, None if is_waiting else each.due))
    return why_not_now or advice.choice.why_no_reviewers
