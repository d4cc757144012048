"""Gathering a live thread's facts for the two steps of choosing."""

from collections import ChainMap
from typing import NamedTuple

from msgspec.structs import replace

from bot.dispatch.needs import TEAMS
from bot.dispatch.people import People
from bot.dispatch.subscribers import Subscribers
from bot.dispatch.thread import Thread
from bot.github.nodes import Account
from bot.owners.ownership import Ownership
from bot.ranking.proposal import Proposal
from bot.records.preferences import WhyNot
from bot.reviewers.pick import Choice, pick
from bot.reviewers.shortlist import Owners, shortlist
from bot.text.background import without_blocking
from bot.text.mentions import mentioned_in
from bot.text.references import references

_MOST_TEAMS = 5
_NO_SUBSCRIBERS = Subscribers({}, {})


class Advice(NamedTuple):
    choice: Choice
    accounts: dict[str, Account]  # by the names in the choice


async def advise(thread: Thread, subscribers: Subscribers = _NO_SUBSCRIBERS, *, afresh: bool = False) -> Advice:
    """Chooses reviewers and subscribers. Those who are asked already count towards the cap, unless it is `afresh`."""
    node, history, people, policy = thread.node, await thread.history(), thread.people, thread.config.policy
    collaborators, ids = await people.collaborators(), ChainMap(dict(subscribers.volunteers), history.ids)

    def known_as(login: str) -> str:
        """The history may know a collaborator under an earlier login, and another person under this one."""
        if (account := collaborators.get(login)) and history.ids.get(login, account.id) != account.id:
            ids[name := f"{login}#{account.id}"] = account.id
            return history.names.get(account.id, name)
        return history.names.get(account.id, login) if account else login

    repository = thread.project.name_with_owner
    proposal = Proposal(
        at=thread.now,
        files=[],
        title=node.title,
        author=history.names.get(thread.author.id, thread.author.login),
        labels=node.label_names,
        refers_to=await without_blocking([node.body], lambda: references(node.title, node.body, repository)),
    )
    ownership = await _ownership(thread) if thread.is_pull else Ownership()
    found = shortlist(
        history.experience,
        proposal,
        policy,
        Owners(await thread.matched_paths(), ownership, known_as, subscribers.topics),
    )
    accounts, unavailable = await people.check(found.names, ids=ids, willing=subscribers.volunteers.values())
    notified = await involved(thread) | await thread.mentioned_in_description()
    logged = {ask.person_id for ask in thread.review.asks if ask.kind != "passed_over"}
    for name, account in accounts.items():
        if account.login.lower() in notified or account.id in logged:
            unavailable[name] = WhyNot.NOTIFIED
        elif policy.reviewers.notify == "request" and not await people.is_collaborator(account):
            unavailable[name] = WhyNot.NO_REQUEST
    asked = () if afresh else await _reviewers_so_far(thread, people)
    load = await people.load(history.names)
    return Advice(pick(found, unavailable, asked, load), accounts)


async def involved(thread: Thread) -> set[str]:
    """Those who have been asked for a review by anyone, or have given one: logins and teams, in lower case."""
    reviewers = {who.login.lower() for who in thread.review.reviewers}
    return _awaited(thread) | reviewers | set(await thread.named_in_cc_lines())


def not_yet_told(thread: Thread, people: list[Account]) -> list[Account]:
    """Those whom neither Usher nor a request has notified here. What the author wrote plays no part."""
    kinds = {"told", "requested"} | (set() if thread.config.policy.reviewers.notify == "none" else {"suggested"})
    told = {ask.person_id for ask in thread.review.asks if ask.kind in kinds}
    named = mentioned_in(f"{thread.section('paths')}\n\n{thread.section('topics')}")  # the log omits forgotten people
    return [
        who for who in people if not (who.id in told or who.login.lower() in named or thread.was_requested(who.login))
    ]


def _awaited(thread: Thread) -> set[str]:
    review = thread.review
    logins = [account.login for account in review.requested if not account.is_machine]
    return {login.lower() for login in (*logins, *(ask.login for ask in review.asks if ask.kind == "suggested"))}


async def _reviewers_so_far(thread: Thread, people: People) -> set[str]:
    """The involved without passers-by and strangers' handles, which must not take a real reviewer's place."""
    return (awaited := _awaited(thread)) | set(await people.with_a_tie(await involved(thread) - awaited))


async def _ownership(pull: Thread) -> Ownership:
    """The owners, with each team standing for its members. What cannot be tied to an account is reported."""
    ownership = await pull.ownership()
    owners, problems = dict(ownership.shares), list(ownership.problems)
    if ownership.teams and (lack := await pull.lacks(TEAMS)):
        problems.append(f"Teams in the owner files are passed over. {lack}")
    else:
        for team, share in list(ownership.teams.items())[:_MOST_TEAMS]:
            members = await pull.people.members_of(team)
            for login in (member.login.lower() for member in members):
                owners[login] = max(owners.get(login, 0), share / len(members) ** 0.5)
    if stale := sorted(ownership.shares.keys() - await pull.people.collaborators()):
        problems.append(f"Owners who are not collaborators, perhaps renamed or gone: {', '.join(stale[:20])}.")
    if ownership.emails:
        problems.append(f"Owners given by address are passed over: {', '.join(sorted(ownership.emails)[:20])}.")
    pull.set_notice("owners", "\n".join(problems))
    return replace(ownership, shares=owners)
