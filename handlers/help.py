"""`help`: the commands that work here."""

from bot.dispatch.feature import CommandCall, Feature
from bot.dispatch.thread import Thread
from bot.features.reference import command_table

feature = Feature("help")


@feature.command("help", "List the commands that work here.", also_accepts=("?", "me"), on_issues=True)
async def list_commands(call: CommandCall, thread: Thread) -> str:
    return command_table(call.available, thread.config)
