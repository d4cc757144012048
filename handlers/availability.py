"""Let people say when Usher may ping them. It holds in every repository of the account, and only for the speaker.

Commands: `optout`, `optin`, `away`, `back`, `limit`.
"""

from bot.dispatch.feature import Event, Feature, Order, Refusal
from bot.dispatch.periods import end_of
from bot.dispatch.thread import Thread
from bot.mentions import handles_in, spoken_lines
from bot.store.preferences import AWAY_UNTIL, LIMIT, NO_LIMIT, OPTED_OUT

MOST_OPEN_REQUESTS = 1000

feature = Feature("availability")


@feature.command("optout", "Never ping me.", aliases=("opt-out", "opt out", "stop"), on_issues=True)
async def opt_out(order: Order, thread: Thread) -> None:
    _set(order, thread, OPTED_OUT, True)


@feature.command("optin", "Undo `optout`.", aliases=("opt-in", "opt in"), on_issues=True)
async def opt_in(order: Order, thread: Thread) -> None:
    _set(order, thread, OPTED_OUT, False)


@feature.command("away 2w | until DATE", "Don't ping me for a while.", on_issues=True)
async def away(order: Order, thread: Thread) -> None:
    _set(order, thread, AWAY_UNTIL, end_of(order.words, order.at).timestamp())


@feature.command("back", "End my absence early.", on_issues=True)
async def back(order: Order, thread: Thread) -> None:
    _set(order, thread, AWAY_UNTIL, 0)


@feature.command("limit N | off", "Don't ask me while N requests wait for me.", on_issues=True)
async def limit(order: Order, thread: Thread) -> None:
    if order.words.lower() in ("off", "none"):
        return _set(order, thread, LIMIT, NO_LIMIT)
    if not (order.words.isdecimal() and len(order.words) < 5 and int(order.words) <= MOST_OPEN_REQUESTS):
        raise Refusal(f"Say `/usher limit 3`, with a number up to {MOST_OPEN_REQUESTS}, or `/usher limit off`.")
    return _set(order, thread, LIMIT, int(order.words))


@feature.register("issue_comment", action="created")
async def take_stop_for_an_answer(event: Event, thread: Thread) -> None:
    """Someone whom Usher named should not have to learn a command to make it stop."""
    comment = event.payload.comment
    if not comment or not comment.user or not any(a.person_id == comment.user.id and a.reason for a in thread.asks):
        return
    said = " ".join(spoken_lines(comment.body or "")).lower().strip(".! ")
    if said in ("stop", "please stop", "unsubscribe") and thread.once(f"command:{comment.id}"):
        thread.set_preference(comment.user, OPTED_OUT, True, comment.created_at)
        thread.react(comment.id, "+1")
        thread.say_once(f"stop:{comment.user.id}", "I won't ping you again. `/usher optin` undoes that.")


def _set(order: Order, thread: Thread, name: str, value: float) -> None:
    if any(login.lower() != order.by.login.lower() for login in handles_in(order.words)):
        raise Refusal("Everyone speaks only for themselves here. Maintainers have `reviewers.never` in the config.")
    thread.set_preference(order.by, name, float(value), order.at)
