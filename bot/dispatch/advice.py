"""The ranker's advice for a live pull request, limited to people who may be asked."""

import asyncio
from collections.abc import Mapping
from typing import NamedTuple

from bot.config.policy import FALLBACK_REASON, Reviewers, matching
from bot.dispatch.feature import TEAMS
from bot.dispatch.markup import code
from bot.dispatch.thread import Thread
from bot.github.nodes import Account
from bot.jobs.histories import History
from bot.ranking.model import Candidate, rank
from bot.ranking.proposal import Proposal
from bot.reviewers.choice import LOAD_WINDOW, Load, choose, eligible, recent_reviews
from bot.reviewers.reasons import explain
from bot.text.background import without_blocking
from bot.text.references import references

MOST_ALWAYS_TOLD = 30  # with reviewers and subscribers, within the 50 mentions that GitHub notifies
_MOST_TEAMS = 5
_CANDIDATES = 20


class Suggestion(NamedTuple):
    person: Account
    probability: float
    reason: str  # Markdown


async def best_first(thread: Thread, people: list[Account]) -> list[Account]:
    history, proposal = await thread.history(), await _proposal(thread)
    ranked = await thread.think(lambda: rank(history.experience, proposal))
    places = {candidate.person.lower(): place for place, candidate in enumerate(ranked)}
    return sorted(
        people, key=lambda person: places.get(history.names.get(person.id, person.login).lower(), len(places))
    )


async def suggest(pull: Thread, *, afresh: bool = False) -> list[Suggestion]:
    """Those who are already reviewing or asked count towards the cap, unless the question is asked `afresh`."""
    settings = pull.settings(Reviewers)
    history, ownership, asked = await pull.history(), await pull.ownership(), await pull.reviewers_so_far()
    heard = await pull.involved() | await pull.mentioned_in_description()
    proposal = await _proposal(pull)
    if not proposal.files and await pull.changed_files():  # every path is ignored
        return []
    experience = history.experience
    ranked = await pull.think(
        lambda: eligible(experience, proposal, rank(experience, proposal), settings.inactive_days)
    )
    ranked = [candidate for candidate in ranked if candidate.person.lower() not in ownership.emeritus][:_CANDIDATES]
    for_request = settings.notify == "request"
    found = await pull.people.available([each.person for each in ranked], ids=history.ids, for_request=for_request)
    is_fallback = not found and not asked
    if is_fallback:
        found = await pull.people.available(settings.fallback, for_request=for_request)
        ranked = [Candidate(name, 0.0) for name in found]
    free = {name: who for name, who in found.items() if who.login.lower() not in heard and not pull.has_asked(who)}
    candidates = [candidate for candidate in ranked if candidate.person in free]
    load = await _load(pull, history, free)
    if is_fallback:
        idlest = sorted(free, key=lambda name: load.open_requests.get(name, 0))
        return [Suggestion(free[name], 0.0, FALLBACK_REASON) for name in idlest[: settings.max]]

    def decide() -> list[Suggestion]:
        load.reviews = recent_reviews(experience, pull.now)
        return [
            Suggestion(free[name], probability, explain(experience, proposal, name).render(code))
            for name, probability in choose(candidates, limit=settings.max, asked=() if afresh else asked, load=load)
        ]

    return await pull.think(decide)


async def always_told(pull: Thread) -> list[Account]:
    """Those whom the config or an OWNERS file wants told of these paths, and who have not heard yet."""
    rules, paths = pull.settings(Reviewers).always, await pull.paths()
    names = []
    if rules:
        names = await asyncio.to_thread(
            lambda: [login for pattern, logins in rules.items() if matching([pattern], paths) for login in logins]
        )
    names += sorted((await pull.ownership()).required)
    return pull.not_yet_told((await pull.people.available(names, new_work=False)).values())[:MOST_ALWAYS_TOLD]


async def _load(pull: Thread, history: History, people: Mapping[str, Account]) -> Load:
    pings, waiting = await pull.people.workload(pull.now - LOAD_WINDOW)
    names = {person.id: name for name, person in people.items()}
    return Load(
        pings={names.get(person) or history.names.get(person, f"#{person}"): count for person, count in pings.items()},
        open_requests={names[person]: count for person, count in waiting.items() if person in names},
    )


async def _proposal(thread: Thread) -> Proposal:
    node, history = thread.node, await thread.history()
    name = thread.project.name_with_owner
    return Proposal(
        at=thread.now,
        files=await thread.paths(),
        title=node.title,
        author=history.names.get(thread.author.id, thread.author.login),
        labels=node.label_names,
        refers_to=await without_blocking([node.body], lambda: references(node.title, node.body, name)),
        owners=await _owners(thread) if thread.is_pull else {},
    )


async def _owners(pull: Thread) -> dict[str, float]:
    """A team stands for its members. What cannot be tied to an account is reported, never guessed at."""
    ownership = await pull.ownership()
    if not await pull.owner_texts():
        pull.set_notice("owners", "")
        return {}
    history, collaborators = await pull.history(), await pull.people.collaborators()
    owners, problems = dict(ownership.shares), list(ownership.problems)
    if ownership.teams and (lack := await pull.lacks(TEAMS)):
        problems.append(f"Teams in the owner files are passed over. {lack}")
    else:
        for team, share in list(ownership.teams.items())[:_MOST_TEAMS]:
            members = await pull.people.members_of(team)
            for login in (member.login.lower() for member in members):
                owners[login] = max(owners.get(login, 0), share / len(members) ** 0.5)
    if stale := sorted(ownership.shares.keys() - collaborators.keys()):
        problems.append(f"Owners who are not collaborators, perhaps renamed or gone: {', '.join(stale[:20])}.")
    if ownership.emails:
        problems.append(f"Owners given by address are passed over: {', '.join(sorted(ownership.emails)[:20])}.")
    pull.set_notice("owners", "\n".join(problems))
    # The history may know an owner under an earlier login.
    return {
        history.names.get(collaborators[login].id, login) if login in collaborators else login: share
        for login, share in owners.items()
    }
