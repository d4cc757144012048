"""The state of a review, as a pure function of the snapshot and the log of asks."""

from datetime import datetime, timedelta
from functools import cached_property

from msgspec.structs import replace

from bot.github.nodes import Account, Review, ThreadNode
from bot.records.asks import ENDING_KINDS, REVIEW_KINDS, Ask
from bot.records.preferences import WhyNot

# Someone who swaps reviewers may add the new one before removing the old. Within this time, that counts as one change.
_ONE_CHANGE = timedelta(seconds=30)


class ReviewState:
    def __init__(self, node: ThreadNode, log: list[Ask], now: datetime) -> None:
        self._node = node
        self.log = log
        self._now = now

    @cached_property
    def requested(self) -> list[Account]:
        """The people, teams and Apps whose review is requested now."""
        return [each.requested_reviewer for each in self._node.review_requests or () if each.requested_reviewer]

    @cached_property
    def has_team(self) -> bool:
        """Whether a team is requested. Without the permission to read teams, GitHub shows one as nobody."""
        requests = (each.requested_reviewer for each in self._node.review_requests or ())
        return any(who is None or who.type == "Team" for who in requests)

    @cached_property
    def has_unnamed_team(self) -> bool:
        """Whether a team is requested whose name Usher may not read."""
        requests = (each.requested_reviewer for each in self._node.review_requests or ())
        return any(who is None or (who.type == "Team" and not who.login) for who in requests)

    @cached_property
    def reviewers(self) -> list[Account]:
        """The people who have given a review."""
        return list(dict.fromkeys(who for who, _ in self._node.submitted_reviews))

    @cached_property
    def ever_requested(self) -> set[str]:
        """The logins and teams that were ever requested or have reviewed, in lower case.

        These are names rather than ids, because a team has no id.
        """
        past = [who for _, who in self._node.events("ReviewRequestedEvent", "ReviewRequestRemovedEvent") if who]
        return {who.login.lower() for who in (*self.requested, *past, *self.reviewers)}

    @cached_property
    def removed(self) -> set[int]:
        """The accounts whose request was removed, by a person or by Usher, and not made again."""
        removed = {who.id for _, who in self._node.events("ReviewRequestRemovedEvent") if who}
        return removed - {who.id for who in self.requested}

    @cached_property
    def released(self) -> dict[int, datetime]:
        """The accounts that are no longer waited for, and since when. A later ask, claim or review undoes a release."""
        ends = [
            (at, who.id) for at, who in self._node.events("ReviewRequestRemovedEvent") if who and who.id in self.removed
        ]
        ends += [(ask.asked_at, ask.person_id) for ask in self.log if ask.kind in ENDING_KINDS]
        starts = [(ask.asked_at, ask.person_id) for ask in self.log if ask.kind in REVIEW_KINDS]
        starts += [(at, who.id) for at, who in self._node.events("ReviewRequestedEvent") if who]
        starts += [(review.submitted_at or self._now, who.id) for who, review in self._node.submitted_reviews]
        started = {person_id: at for at, person_id in sorted(starts)}
        return {person_id: at for at, person_id in sorted(ends) if person_id and at >= started.get(person_id, at)}

    @cached_property
    def declined(self) -> dict[int, WhyNot]:
        """The accounts that are not asked again here."""
        passed = (ask.person_id for ask in self.log if ask.kind == "passed" and ask.person_id in self.released)
        # Usher withdraws its own request when it releases someone, and that says nothing against them.
        removals = (each for each in self._node.timeline_items if each.type == "ReviewRequestRemovedEvent")
        by_people = {
            each.requested_reviewer.id
            for each in removals
            if each.requested_reviewer and not (each.actor and each.actor.is_machine)
        }
        removed = self.removed - ({ask.person_id for ask in self.log if ask.kind == "released"} - by_people)
        return dict.fromkeys(removed, WhyNot.REMOVED) | dict.fromkeys(passed, WhyNot.PASSED)

    @cached_property
    def needs_replacement(self) -> bool:
        """Whether someone has dropped out, and nobody has been asked in their place."""
        asks = (ask for ask in self.asks if ask.kind in REVIEW_KINDS and ask.person_id not in self.released)
        covered = [ask.asked_at + (timedelta() if ask.kind == "suggested" else _ONE_CHANGE) for ask in asks]
        return any(all(at > until for until in covered) for at in self.released.values())

    @cached_property
    def asked(self) -> set[int]:
        """The accounts that were ever asked for a review here."""
        return {ask.person_id for ask in self.asks if ask.kind in REVIEW_KINDS}

    @cached_property
    def waiting(self) -> list[Ask]:
        """The latest ask of each person whose answer is awaited."""
        return list({a.person_id: a for a in self.asks if a.kind in REVIEW_KINDS and a.state == "waiting"}.values())

    @cached_property
    def takers(self) -> list[Account]:
        """The people who have claimed the pull request or are assigned to it, and have not been released.

        The author does not count. Nor does an assignment by Usher, or by the machine that is the author.
        """
        others = {ask.person_id for ask in self.log if ask.kind == "assigned"} | {who.id for who in self.delegators}
        assigned = [who for who in self._node.assignees or () if who.is_person and who.id not in others]
        claimed = [account_of(ask) for ask in self.log if ask.kind == "claimed"]
        people = {who.id: who for who in (*claimed, *assigned) if who.id not in self.released}
        return [who for who in people.values() if who != self._node.author]

    @cached_property
    def delegators(self) -> list[Account]:
        """On a machine's pull request, the people whom that machine has assigned, and on whose behalf it works."""
        author = self._node.author
        if not (author and author.is_machine):
            return []
        by_it = {each.assignee for each in self._node.timeline_items if each.actor == author}
        return [who for who in self._node.assignees or () if who in by_it and who.is_person]

    @cached_property
    def is_plainly_taken_up(self) -> bool:
        """Whether someone has taken the pull request, or someone with write access has reviewed it.

        Other reviewers are not counted here, since finding them takes listing the blockers.
        """
        writers = (who for who, review in self._node.submitted_reviews if review.author_can_push_to_repository)
        return bool(self.takers) or any(who.id not in self.released for who in writers)

    @cached_property
    def still_requested_by_people(self) -> list[Account]:
        """The people and teams whose review is requested, and not merely on Usher's suggestion."""
        suggested = {ask.person_id for ask in self.waiting if ask.kind == "suggested"}
        awaited = (who for who in self.requested if who.login and not (who.is_machine or who.id in self.released))
        return [who for who in awaited if who.id not in suggested or self.was_requested_by_a_person(who)]

    @cached_property
    def blocking_requests(self) -> list[Account]:
        """The requested reviewers who must answer before a merge.

        A request that a machine made does not count, such as a `cc` that Usher turned into a request.
        """
        return [who for who in self.still_requested_by_people if not self._requesters.get(who, Account()).is_machine]

    def was_requested_by_a_person(self, who: Account) -> bool:
        return self._requesters.get(who, Account()).is_person

    @cached_property
    def _requesters(self) -> dict[Account | None, Account]:
        """For each requested reviewer, the account that last requested them."""
        events = (each for each in self._node.timeline_items if each.type == "ReviewRequestedEvent")
        return {each.requested_reviewer: each.actor or Account() for each in events}

    @cached_property
    def last_asked_at(self) -> datetime | None:
        """When a person or a team was last asked for a review."""
        times = [ask.asked_at for ask in self.asks if ask.kind in REVIEW_KINDS]
        times += [at for at, who in self._node.events("ReviewRequestedEvent") if not (who and who.is_machine)]
        return max(times, default=None)

    def holders(self, engaged: list[Account]) -> list[list[Account]]:
        """Three groups who hold the review, firmest first: takers, engaged or requested people, and all awaited."""
        requested = [who for who in self.still_requested_by_people if who.is_person]
        return [self.takers, list(dict.fromkeys([*engaged, *requested])), [account_of(ask) for ask in self.waiting]]

    def last_involved(self, person: Account) -> datetime:
        """When someone was last asked, was assigned, or said something."""
        times = [ask.asked_at for ask in self.asks if ask.person_id == person.id and ask.kind in REVIEW_KINDS]
        events = (each for each in self._node.timeline_items if person in (each.assignee, each.requested_reviewer))
        times += [each.created_at for each in events if each.created_at]
        return max([self._node.created_at, *times, *(each.at for each in self._node.remarks if each.who == person)])

    @cached_property
    def approvals(self) -> dict[Account, datetime]:
        """The people with write access whose latest verdict approves the head commit, and when."""
        return {
            who: review.submitted_at or self._now
            for who, review in self._verdicts.items()
            if review.state == "APPROVED" and self._node.is_current(review) and who.is_person
        }

    @cached_property
    def objections(self) -> dict[Account, Review]:
        """Those with write access whose latest verdict asks for changes, to whichever commit."""
        return {who: review for who, review in self._verdicts.items() if review.state == "CHANGES_REQUESTED"}

    @cached_property
    def asks(self) -> list[Ask]:
        """The log with the requests that GitHub shows added, and each ask's answer filled in."""
        asks = [self._answered(ask) for ask in self.log]
        for at, who in self._shown_requests():
            own = [ask for ask in asks if ask.person_id == who.id and ask.kind in REVIEW_KINDS]
            if who.is_person and all(ask.answered_at and ask.answered_at < at for ask in own):
                asks.append(self._answered(Ask(person_id=who.id, login=who.login, kind="requested", asked_at=at)))
        if not self._node.closed:
            self._reopen_standing_requests(asks)
        return asks

    def _shown_requests(self) -> list[tuple[datetime, Account]]:
        """When each request on GitHub was made, and of whom. A request that the timeline lacks is dated now."""
        requests = [(at, who) for at, who in self._node.events("ReviewRequestedEvent") if who]
        unlisted = [who for who in self.requested if all(who != other for _, other in requests)]
        return requests + [(self._now, who) for who in unlisted if who.id not in self.released]

    def _reopen_standing_requests(self, asks: list[Ask]) -> None:
        """Sets the latest ask of each person who is still requested back to waiting.

        GitHub's times are whole seconds, so a request in the same second as a review would otherwise look answered.
        """
        latest = {ask.person_id: place for place, ask in enumerate(asks) if ask.kind in REVIEW_KINDS}
        for who in self.requested:
            if who.id in latest and who.id not in self.released:
                asks[latest[who.id]] = replace(asks[latest[who.id]], state="waiting", answered_at=None)

    @cached_property
    def _verdicts(self) -> dict[Account, Review]:
        reviews = self._node.latest_opinionated_reviews or ()
        return {review.author: review for review in reviews if review.author and review.author_can_push_to_repository}

    def _answered(self, ask: Ask) -> Ask:
        """The ask with its state and the time of its answer filled in.

        An answer stays once it is logged, since a snapshot shows only the last hundred reviews and events.
        """
        if (ask.answered_at and ask.state == "reviewed") or ask.kind not in (*REVIEW_KINDS, "told"):
            return ask
        since = ask.asked_at.replace(microsecond=0)
        if at := self._first_review_by(ask.person_id, since):
            # An earlier time of answer is kept, since the person may have passed before they reviewed.
            return replace(ask, state="reviewed", answered_at=ask.answered_at or at)
        if ask.answered_at:
            return ask
        if at := self._first_release_of(ask.person_id, since):
            return replace(ask, state="over", answered_at=at)
        if ask.state == "reviewed":
            return ask
        return replace(ask, state="over" if self._node.closed else "waiting")

    def _first_review_by(self, person_id: int, since: datetime) -> datetime | None:
        """When the person first reviewed, from `since` on. Merging someone else's pull request counts as a review."""
        node = self._node
        times = [review.submitted_at for who, review in node.submitted_reviews if who.id == person_id]
        if node.merged_by and node.merged_by.id == person_id and node.merged_by != node.author:
            times.append(node.merged_at)
        return min((at for at in times if at and at >= since), default=None)

    def _first_release_of(self, person_id: int, since: datetime) -> datetime | None:
        """When the person first passed, was released or had their request removed, from `since` on."""
        times = [at for at, who in self._node.events("ReviewRequestRemovedEvent") if who and who.id == person_id]
        times += [ask.asked_at for ask in self.log if ask.kind in ENDING_KINDS and ask.person_id == person_id]
        return min((at for at in times if at >= since), default=None)


def account_of(ask: Ask) -> Account:
    return Account(id=ask.person_id, login=ask.login)
