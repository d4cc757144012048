"""`help`: the commands that work here."""

from bot.dispatch.feature import Feature, Order
from bot.dispatch.reference import command_table
from bot.dispatch.thread import Thread

feature = Feature("help")


@feature.command("help", "List the commands that work here.", on_issues=True)
async def list_commands(order: Order, thread: Thread) -> str:
    return command_table(each for each in thread.services.features if each.name not in thread.config.switched_off)
