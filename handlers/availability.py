"""Let people say when Usher may ping them. A choice holds in every repository of the account, for the speaker only.

Commands: `optout`, `optin`, `away`, `back`, `limit`.
"""

from bot.dispatch.feature import CommandCall, Feature, Refusal
from bot.dispatch.thread import Thread
from bot.features.periods import end_of
from bot.records.preferences import AWAY_UNTIL, LIMIT, NO_LIMIT, OPTED_OUT

MOST_OPEN_REQUESTS = 1000

feature = Feature("availability")


@feature.command(
    "optout",
    "Never ping me.",
    sets=lambda call: {OPTED_OUT: True},
    aliases=("opt-out", "opt out", "stop"),
    also_accepts=("me", "pinging me", "mentioning me"),
    on_issues=True,
)
async def opt_out(call: CommandCall, thread: Thread) -> str | None:
    return "I won't ping you again. `/usher optin` undoes that." if call.is_bare else None


@feature.preference("optin", "Undo `optout`.", aliases=("opt-in", "opt in"), also_accepts=("me", "again"))
def opt_in(call: CommandCall) -> dict[str, float]:
    return {OPTED_OUT: False}


@feature.preference("away 2w | until DATE", "Don't ping me for a while.")
def away(call: CommandCall) -> dict[str, float]:
    return {AWAY_UNTIL: end_of(call.words, call.at).timestamp()}


@feature.preference("back", "End my absence early.", also_accepts=("now",))
def back(call: CommandCall) -> dict[str, float]:
    return {AWAY_UNTIL: 0}


@feature.preference("limit N | off", "Don't ask me while N requests wait for me.")
def limit(call: CommandCall) -> dict[str, float]:
    if call.words.lower() in ("off", "none"):
        return {LIMIT: NO_LIMIT}
    if not (call.words.isdecimal() and len(call.words) < 5 and int(call.words) <= MOST_OPEN_REQUESTS):
        raise Refusal(f"Say `/usher limit 3`, with a number up to {MOST_OPEN_REQUESTS}, or `/usher limit off`.")
    return {LIMIT: int(call.words)}
