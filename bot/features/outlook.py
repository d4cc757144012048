"""Whom Usher would ask on a pull request from now on, for `usher preview` and the dashboard's Try it."""

from typing import NamedTuple

from bot.dispatch.thread import Thread
from bot.features.advice import Advice, advise
from bot.features.subscribers import subscribers_of


class Outlook(NamedTuple):
    advice: Advice | None  # None if Usher would ask nobody, whoever might fit
    why_not_now: str  # with advice, a wait that must end before anyone is asked


async def outlook_of(pull: Thread) -> Outlook:
    """Finds whom Usher would ask, with the same checks and the same choice as the handlers, but counts no ping."""
    if not await pull.may_ping():
        return Outlook(None, await pull.why_quiet())
    # `why_quiet` reports a wait only after the turn has been worked out.
    await pull.turn()
    advice = await advise(pull, await subscribers_of(pull), is_first=not pull.review.last_asked_at)
    return Outlook(advice, await pull.why_quiet())
