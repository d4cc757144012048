"""Show on GitHub who has a pull request: assign under `reviewers.assign`, and take off whoever has passed."""

from bot.dispatch.effects import State
from bot.dispatch.feature import Event, Feature
from bot.dispatch.thread import Thread
from bot.records.asks import ENDING_KINDS


class Done(State):
    key = "assignees"
    entries: dict[str, bool] = {}  # of the log of asks, so that what a person then undoes stays undone


feature = Feature("assignees", ignores_talk=True)


@feature.register_for_moves
async def follow_the_log(event: Event, pull: Thread) -> None:
    review, done = pull.review, pull.state(Done).entries
    assignees, requested = (
        {who.id: who.login for who in each} for each in (pull.node.assignees or (), review.requested)
    )
    assigned = {ask.person_id for ask in review.log if ask.kind == "assigned"}
    suggested = {ask.person_id for ask in review.log if ask.kind == "suggested"}
    for ask in review.log:
        entry, person = f"{ask.kind} {ask.person_id} {ask.asked_at.timestamp()}", ask.person_id
        if entry in done or ask.kind not in ("assigned", *ENDING_KINDS) or pull.node.closed:
            continue
        done[entry] = True
        if ask.kind == "assigned" and person not in assignees and person not in review.released:
            pull.edit("assign", ask.login)
        if ask.kind in ENDING_KINDS and person in review.released:
            # What people set up is taken back only on the reviewer's own word.
            if person in assignees and (ask.kind == "passed" or person in assigned):
                pull.edit("unassign", assignees[person])
            if person in requested and (ask.kind == "passed" or person in suggested):
                pull.edit("withdraw request", requested[person])
