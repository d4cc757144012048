"""`help`: the commands that work here."""

from bot.dispatch.feature import CommandCall, Feature
from bot.dispatch.reference import command_table
from bot.dispatch.thread import Thread

feature = Feature("help")


@feature.command("help", "List the commands that work here.", also_accepts=("?", "me"), on_issues=True)
async def list_commands(call: CommandCall, thread: Thread) -> str:
    features = (each for each in thread.services.features if each.name not in thread.config.switched_off)
    commands = (command for each in features for command in each.commands if thread.is_pull or command.on_issues)
    return command_table(commands, thread.config)
