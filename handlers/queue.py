"""`queue`: the open pull requests that wait for the speaker."""

from datetime import timedelta

from bot.dispatch.feature import CommandCall, Feature, Refusal
from bot.dispatch.markup import plain
from bot.dispatch.thread import Thread
from bot.features.own_queue import waiting_for
from bot.features.queue_text import queue_text
from bot.github.remote import MOST_PULLS
from bot.records.limits import Quota
from bot.records.queue import grouped

READS = Quota("queue", 10, timedelta(hours=1))
# Only this many pull requests are read for an outsider, so that strangers cannot use up GitHub's rate limit.
MOST_READ_FOR_AN_OUTSIDER = 100
MOST_IN_A_GROUP = 50

feature = Feature("queue")


@feature.command("queue", "List what waits for you.", on_issues=True)
async def list_own(call: CommandCall, thread: Thread) -> str:
    if not await thread.people.within_quota([call.by], READS, f"{call.comment.id}"):
        raise Refusal(f"I show you the queue at most {READS.most} times an hour.")
    queue = await thread.queue(MOST_PULLS if await thread.people.insiders([call.by]) else MOST_READ_FOR_AN_OUTSIDER)
    own, name = await waiting_for(call.by.login, queue.entries.values(), thread.members_of), plain(call.by.login)
    parts = [f"This is waiting for {name}:" if own.entries else own.why_empty(name)]
    parts += [
        queue_text(grouped(own.entries), thread.site, thread.project.name_with_owner, MOST_IN_A_GROUP),
        own.caveat,
    ]
    parts += ["I looked only at the pull requests that were updated last."] * queue.is_cut
    return "\n\n".join(filter(None, parts))
