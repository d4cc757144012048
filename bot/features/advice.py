"""Gathering a live thread's facts for `shortlist` and `pick`, the two steps of choosing reviewers."""

from collections import ChainMap
from collections.abc import Mapping, MutableMapping
from datetime import timedelta
from typing import NamedTuple

from msgspec.structs import replace

from bot.dispatch.needs import TEAMS
from bot.dispatch.owner_notices import owner_notices
from bot.dispatch.people import NEWCOMERS_SHARE, SHARE_FOR_A_MAINTAINER
from bot.dispatch.thread import Thread
from bot.features.subscribers import Subscribers
from bot.github.nodes import Account
from bot.owners.ownership import Ownership
from bot.ranking.proposal import Proposal
from bot.records.preferences import WhyNot
from bot.review.approvals import Lack
from bot.review.state import account_of
from bot.reviewers.pick import LONG_SHOT, Asked, Choice, pick
from bot.reviewers.shortlist import Owners, Shortlist, shortlist
from bot.reviewers.timing import Times
from bot.text.background import without_blocking
from bot.text.mentions import mentioned_in
from bot.text.references import references

# Someone who was asked and has commented has seen the pull request, and gets this long from their comment.
AFTER_A_WORD = timedelta(days=2)
_FOR_A_WHILE = (WhyNot.AWAY, WhyNot.BUSY, WhyNot.AT_LIMIT)
_MOST_TEAMS = 5
# Later asks get a smaller share, so that a flood leaves room for pull requests that have had no ask yet.
_SHARE_FOR_LATER_ASKS = NEWCOMERS_SHARE / 2
_NO_SUBSCRIBERS = Subscribers({}, {})


class Advice(NamedTuple):
    choice: Choice
    accounts: dict[str, Account]  # by the names in the choice; someone who is due later may be missing
    is_anyone_absent: bool  # if so, a later search may find someone whom this one did not
    waits_for_the_limit: bool  # nobody is asked now, but someone would be if it were not for their daily limit


async def advise(
    thread: Thread,
    subscribers: Subscribers = _NO_SUBSCRIBERS,
    *,
    is_first: bool = True,
    for_asker: Account | None = None,
    to_ask: bool = False,
) -> Advice:
    """Chooses reviewers and subscribers.

    With `is_first`, people whom the description mentions can be chosen too. Otherwise they count as notified already.
    `for_asker` is the person who said `/usher suggest`, and with it the people who are asked already do not count
    towards the cap. With `to_ask`, a ping is counted for each reviewer who is due, and someone at their daily limit
    gives way to the next.
    """
    history = await thread.history()
    people = thread.people
    collaborators = await people.collaborators()
    ids = ChainMap(dict(subscribers.volunteers), history.ids)
    found = await _shortlist_for(thread, subscribers, collaborators, ids)
    notified = await people.involved(thread.review)
    if not is_first:
        notified |= await thread.mentioned_in_description()
    asked = Asked() if for_asker else await _asked_so_far(thread, history.names)
    load = await people.load(history.names)
    lack = await _lack_to_fill(thread)
    accounts: dict[str, Account] = {}
    unavailable: dict[str, WhyNot] = {}
    # Without a full list of collaborators, each unlisted name costs a request, and a run may make only a few. So such
    # names are checked only once they are chosen, and reviewers before the people who are only told.
    is_complete = (await thread.collaborators()).is_complete
    names = [name for name in found.names if is_complete or name.lower() in collaborators]
    while True:
        checked = await people.check(names, ids=ids, willing=subscribers.volunteers.values())
        accounts |= checked.accounts
        unavailable = unavailable | checked.unavailable
        await _rule_out(thread, checked.accounts, unavailable, for_asker, notified, lack)
        choice = pick(found, unavailable, asked, load)
        if names := _still_to_check(found, choice, accounts, unavailable):
            continue
        if not (to_ask and (at_the_limit := await _count_pings(thread, choice, accounts, for_asker))):
            break
        unavailable |= dict.fromkeys(at_the_limit, WhyNot.AT_DAILY_LIMIT)
        # Waiting for a good reviewer is better than asking a long shot.
        asked = asked._replace(has_guessed=True)
    causes = set(unavailable.values())
    waits_for_the_limit = WhyNot.AT_DAILY_LIMIT in causes and not choice.reviewers
    return Advice(choice, accounts, not causes.isdisjoint(_FOR_A_WHILE), waits_for_the_limit)


async def _shortlist_for(
    thread: Thread, subscribers: Subscribers, collaborators: dict[str, Account], ids: MutableMapping[str, int]
) -> Shortlist:
    """Ranks the candidates. A name that has to be made up for a collaborator is added to `ids`."""
    node = thread.node
    history = await thread.history()

    def known_as(login: str) -> str:
        """The history's name for the person who has this login now.

        The history may know a collaborator under an earlier login, and another person under this login.
        """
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
        thread.config.policy,
        Owners(await thread.matched_paths(), ownership, known_as, subscribers.topics, subscribers.volunteers),
    )
    found.put_first({known_as(who.login.lower()) for who in await _reviewers_of_the_stack(thread)})
    return found


async def _rule_out(
    thread: Thread,
    accounts: dict[str, Account],
    unavailable: dict[str, WhyNot],
    asker: Account | None,
    notified: set[str],
    lack: Lack | None,
) -> None:
    """Adds to `unavailable` the people who may be pinged, but should not be asked for this review."""
    logged = {ask.person_id for ask in thread.review.asks if ask.kind != "passed_over"}
    for name, account in accounts.items():
        if account == asker:
            unavailable[name] = WhyNot.ASKER
        elif account.login.lower() in notified or account.id in logged:
            unavailable.setdefault(name, WhyNot.NOTIFIED)
        elif thread.config.policy.reviewers.notify == "request" and not await thread.people.is_collaborator(account):
            unavailable[name] = WhyNot.NO_REQUEST
        elif lack and not await _can_give(thread, lack, account):
            unavailable.setdefault(name, WhyNot.CANNOT_APPROVE)


def _still_to_check(
    found: Shortlist, choice: Choice, accounts: dict[str, Account], unavailable: dict[str, WhyNot]
) -> list[str]:
    """The chosen reviewers who have not been checked, or if there are none, the unchecked people who are only told."""
    if reviewers := [each.person for each in choice.reviewers if each.person not in accounts]:
        return reviewers
    return [name for name in (*found.always, *found.subscribers) if name not in accounts and name not in unavailable]


async def _count_pings(
    thread: Thread, choice: Choice, accounts: dict[str, Account], asker: Account | None
) -> list[str]:
    """Counts a ping for each reviewer who is due. Returns the names of the reviewers who are at their daily limit."""
    settings = thread.config.policy.reviewers
    if settings.notify == "none" and not settings.assign:
        return []
    notified = await thread.mentioned_in_description() if settings.notify == "mention" else set()
    due = {
        each.person: who for each in choice.reviewers if (who := accounts[each.person]).login.lower() not in notified
    }
    if asker not in (None, thread.author):
        share = SHARE_FOR_A_MAINTAINER
    else:
        share = _SHARE_FOR_LATER_ASKS if thread.review.last_asked_at else NEWCOMERS_SHARE
    counted = await thread.people.count_pings(due.values(), "ask", newcomers_share=share)
    return [name for name, who in due.items() if who not in counted]


def not_yet_told(thread: Thread, people: list[Account]) -> list[Account]:
    """The people whom neither Usher nor a review request has notified here. The author's mentions do not count."""
    kinds = {"told", "requested"} | (set() if thread.config.policy.reviewers.notify == "none" else {"suggested"})
    told = {ask.person_id for ask in thread.review.asks if ask.kind in kinds}
    # Usher's comment is read too, since the log leaves out people whom Usher was asked to forget.
    named = mentioned_in(f"{thread.section('paths')}\n\n{thread.section('topics')}")
    return [
        who for who in people if not (who.id in told or who.login.lower() in named or thread.was_requested(who.login))
    ]


async def _reviewers_of_the_stack(thread: Thread) -> set[Account]:
    """The people who have reviewed the author's other pull requests on which this one depends.

    A stack is one piece of work, so these people are asked first.
    """
    below = (await thread.surroundings()).dependencies.values() if thread.is_pull else ()
    return {each.author for pull in below if pull.author == thread.author for each in pull.reviews or () if each.author}


async def _lack_to_fill(thread: Thread) -> Lack | None:
    """The missing approvals that a new reviewer must be able to give, or None if any reviewer will do.

    Any review helps at first, so people who cannot approve are left out only once `Turn.is_under_way` holds.
    """
    turn = await thread.turn() if thread.is_pull and thread.node.remarks else None
    return turn.lack if turn and turn.is_under_way else None


async def _can_give(thread: Thread, lack: Lack, person: Account) -> bool:
    """Whether this person can give a missing approval.

    A collaborator whom GitHub's list leaves out is not among the known writers, but may well be a writer, and counts.
    """
    listed = await thread.collaborators()
    is_unlisted = not (listed.is_complete or lack.owners or person.id in listed.by_id)
    return lack.can_be_given_by(person) or (is_unlisted and await thread.is_collaborator(person))


async def _asked_so_far(thread: Thread, names: Mapping[int, str]) -> Asked:
    review, turn = thread.review, await thread.turn()
    if not (review.last_asked_at or turn.is_under_way):
        return Asked()
    lack = turn.lack if turn.is_under_way else None
    waiting = [ask for ask in review.waiting if not lack or account_of(ask) in turn.people]
    remarks, ids = thread.node.remarks_on_the_change, {ask.person_id for ask in waiting}
    words = [each.at + AFTER_A_WORD for each in remarks if each.who.id in ids and not each.text.startswith("/")]
    silent_since = max(filter(None, [turn.since, review.last_asked_at, lack and turn.moved_at, *words]))
    own = [ask for ask in review.asks if ask.kind == "suggested"]
    dropped_out = review.released.keys() - {ask.person_id for ask in review.log if ask.reason == WhyNot.SILENT}
    return Asked(
        [names.get(ask.person_id, ask.login) for ask in waiting],
        Times(thread.now, turn.since, silent_since),
        review.needs_replacement,
        has_team=review.has_team,
        # An approval that is only customary, and not required, is not worth asking a long shot.
        has_guessed=lack.is_only_usual if lack else any(0 < ask.probability < LONG_SHOT for ask in own),
        spent=len({ask.person_id for ask in own} - ids - dropped_out),
        is_for_approvals=bool(lack),
    )


async def _ownership(pull: Thread) -> Ownership:
    """The owners, with each team standing for its members. Problems in the owner files become notices."""
    ownership = await pull.ownership()
    owners = dict(ownership.shares)
    if ownership.teams and not await pull.lacks(TEAMS):
        for team, share in list(ownership.teams.items())[:_MOST_TEAMS]:
            members = await pull.members_of(team) or []
            for login in (member.login.lower() for member in members):
                owners[login] = max(owners.get(login, 0), share / len(members) ** 0.5)
    notices = await owner_notices(pull, await pull.owner_texts())
    others = (each for each in ownership.problems if not any(each in text for text in notices.values()))
    for subject, text in (notices | {"owners": "\n".join(others)}).items():
        pull.set_notice(subject, text)
    return replace(ownership, shares=owners)
