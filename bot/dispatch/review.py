"""The state of a review, as a pure function of the snapshot and the log of asks."""

from datetime import datetime
from functools import cached_property

from msgspec.structs import replace

from bot.github.nodes import Account, Review, ThreadNode
from bot.records.asks import REVIEW_KINDS, Ask


class ReviewState:
    def __init__(self, node: ThreadNode, log: list[Ask], now: datetime) -> None:
        self._node = node
        self._log = log
        self._now = now

    @cached_property
    def requested(self) -> list[Account]:
        """The people, teams and Apps whose review is requested now."""
        return [each.requested_reviewer for each in self._node.review_requests or () if each.requested_reviewer]

    @cached_property
    def reviewers(self) -> list[Account]:
        """The people who have given a review."""
        return list(dict.fromkeys(who for who, _ in self._node.submitted_reviews))

    @cached_property
    def ever_requested(self) -> set[str]:
        """Logins and teams in lower case, counting those who reviewed unasked. A team has no id to go by."""
        past = [who for _, who in self._node.events("ReviewRequestedEvent", "ReviewRequestRemovedEvent") if who]
        return {who.login.lower() for who in (*self.requested, *past, *self.reviewers)}

    @cached_property
    def removed(self) -> set[int]:
        """The accounts whose request was removed by hand, and not made again."""
        removed = {who.id for _, who in self._node.events("ReviewRequestRemovedEvent") if who}
        return removed - {who.id for who in self.requested}

    @cached_property
    def approvals(self) -> dict[Account, datetime]:
        """The people with write access whose latest verdict approves the head commit, and when."""
        return {
            who: review.submitted_at or self._now
            for who, review in self._verdicts.items()
            if review.state == "APPROVED" and review.is_of(self._node.head_ref_oid) and who.is_person
        }

    @cached_property
    def objections(self) -> dict[Account, Review]:
        """Those with write access whose latest verdict asks for changes, to whichever commit."""
        return {who: review for who, review in self._verdicts.items() if review.state == "CHANGES_REQUESTED"}

    @cached_property
    def asks(self) -> list[Ask]:
        """The log with the requests that GitHub shows added, and each ask's answer filled in."""
        asks = [self._answered(ask) for ask in self._log]
        requests = [(at, who) for at, who in self._node.events("ReviewRequestedEvent") if who]
        requests += [(self._now, who) for who in self.requested if all(who != other for _, other in requests)]
        for at, who in requests:
            own = [ask for ask in asks if ask.person_id == who.id and ask.kind in REVIEW_KINDS]
            if who.is_person and all(ask.answered_at and ask.answered_at < at for ask in own):
                asks.append(self._answered(Ask(person_id=who.id, login=who.login, kind="requested", asked_at=at)))
        # GitHub's times are whole seconds, so only this shows a request that came in the same second as a review.
        latest = {ask.person_id: place for place, ask in enumerate(asks) if ask.kind in REVIEW_KINDS}
        for who in () if self._node.closed else self.requested:
            if who.id in latest:
                asks[latest[who.id]] = replace(asks[latest[who.id]], state="waiting", answered_at=None)
        return asks

    @cached_property
    def _verdicts(self) -> dict[Account, Review]:
        reviews = self._node.latest_opinionated_reviews or ()
        return {review.author: review for review in reviews if review.author and review.author_can_push_to_repository}

    def _answered(self, ask: Ask) -> Ask:
        """An answer stays once it is logged, since a snapshot shows only the last hundred reviews and events."""
        if ask.answered_at or ask.kind == "passed_over":
            return ask
        node, since = self._node, ask.asked_at.replace(microsecond=0)
        reviews = [review.submitted_at for who, review in node.submitted_reviews if who.id == ask.person_id]
        if node.merged_by and node.merged_by.id == ask.person_id and node.merged_by != node.author:
            reviews.append(node.merged_at)
        if at := min((at for at in reviews if at and at >= since), default=None):
            return replace(ask, state="reviewed", answered_at=at)
        removals = [at for at, who in node.events("ReviewRequestRemovedEvent") if who and who.id == ask.person_id]
        if at := min((at for at in removals if at >= since), default=None):
            return replace(ask, state="over", answered_at=at)
        return ask if ask.state == "reviewed" else replace(ask, state="over" if node.closed else "waiting")
