"""Whom Usher would ask on a pull request from now on, for `usher preview` and the dashboard's Try it."""

from typing import NamedTuple

from bot.dispatch.thread import Thread
from bot.features.advice import Advice, advise
from bot.features.subscribers import subscribers_of


class Outlook(NamedTuple):
    advice: Advice | None  # None if Usher would ask nobody, whoever might fit
    why_not_now: str  # with advice, this is a wait after which they would be asked


async def outlook_of(pull: Thread) -> Outlook:
    """It goes through the same gate and the same chooser as the handlers do, but counts no ping."""
    if not await pull.may_ping():
        return Outlook(None, await pull.why_quiet())
    await pull.turn()  # so that `why_quiet` knows of its waits
    advice = await advise(pull, await subscribers_of(pull), is_first=not pull.review.last_asked_at)
    return Outlook(advice, await pull.why_quiet())
