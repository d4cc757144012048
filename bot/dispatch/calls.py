"""Finding the commands in a delivered comment. Nothing here asks GitHub, so intake can use this module too."""

from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches

from bot.config.loading import Config
from bot.dispatch.feature import Command, CommandCall, Feature, Refusal
from bot.github.payloads import Payload
from bot.records.asks import Ask
from bot.records.preferences import Preference
from bot.text.background import without_blocking
from bot.text.invocations import BARE, TVM_BOT, Invocation, invocations_in


async def calls_in(payload: Payload, app_name: str, was_named: bool) -> list[tuple[Invocation, CommandCall]]:
    """The commands in a delivered comment. A bare "stop" counts only from someone whom Usher has named."""
    comment, thread, repository = payload.said, payload.thread, payload.repository
    if not (comment and (text := comment.body) and (by := comment.user) and by.is_person and thread and repository):
        return []
    where = by, comment, thread, repository.id, bool(payload.review), bool(payload.comment and payload.pull_request)
    return [
        (each, CommandCall(*where, each.words, each.prefix == BARE, each.is_first))
        for each in await without_blocking([text], lambda: invocations_in(text, app_name))
        if each.prefix != BARE or was_named
    ]


def names_speaker(asks: Iterable[Ask], payload: Payload) -> bool:
    """Whether Usher has named the writer of a delivered comment on its thread."""
    speaker = payload.said and payload.said.user
    return any(speaker and ask.person_id == speaker.id and ask.kind in ("suggested", "told") for ask in asks)


def find_command(invocation: Invocation, features: Iterable[Feature], config: Config, app_name: str) -> Command | None:
    """Returns the command that was meant, or None if the words were not meant for Usher.

    Raises Refusal if the command is unknown, switched off or wrongly written.
    """
    declared = _commands_by_word(features)
    for_another_bot = invocation.prefix == TVM_BOT != f"@{app_name}"
    verb = invocation.verb or ("help" if invocation.prefix == "/usher" else "")
    if verb not in declared:
        nearest = get_close_matches(verb[:30], declared, 1, 0.7)
        if for_another_bot or (invocation.prefix != "/usher" and not nearest):  # such as "@usher thanks!"
            return None
        hint = f"Did you mean `/usher {declared[nearest[0]][1].verb}`?" if nearest else "`/usher help` lists them."
        raise Refusal(f"I don't know that command. {hint} Please write a new comment, since I ignore edits.")
    owner, command = declared[verb]
    is_off = owner.name in config.switched_off
    if for_another_bot and (is_off or not command.as_tvm_bot):
        return None
    if is_off and not config.may_ping:
        raise Refusal(f"`{command.verb}` is off until the error in the config is fixed.")
    if is_off:
        raise Refusal(f"`{command.verb}` is off here. `{owner.name}: on` in `.github/usher.yml` switches it on.")
    _check_wording(invocation, command)
    return command


def _commands_by_word(features: Iterable[Feature]) -> dict[str, tuple[Feature, Command]]:
    """Each command with its feature, under its verb and under each alias."""
    return {
        word: (owner, command)
        for owner in features
        for command in owner.commands
        for word in (command.verb, *command.aliases)
    }


def _check_wording(invocation: Invocation, command: Command) -> None:
    """Raises Refusal if the command is not written in the way that it must be."""
    if command.acts_on_repository and not invocation.is_plain:
        raise Refusal(f"Nothing was done. Write `/usher {command.verb}` as a plain line of its own.")
    if command.usage == command.verb and invocation.words.lower() not in ("", *command.also_accepts):
        raise Refusal(f"Nothing was done. Say just `/usher {command.verb}`: it takes no further words.")


def preferences_set_by(command: Command, call: CommandCall) -> list[Preference]:
    """The preferences that a command sets for its speaker. Raises Refusal if its words are not understood."""
    return [
        Preference(person_id=call.by.id, login=call.by.login, name=name, value=float(value), said_at=call.at)
        for name, value in (command.sets(call) if command.sets else {}).items()
    ]


async def preferences_in(
    payload: Payload, features: Iterable[Feature], config: Config, app_name: str, was_named: bool
) -> list[list[Preference]]:
    """The preferences that each command in a comment sets.

    A refused command sets nothing. The refusal is posted later, by the run on the comment's thread.
    """
    found = []
    for invocation, call in await calls_in(payload, app_name, was_named):
        with suppress(Refusal):
            command = find_command(invocation, features, config, app_name)
            if command and (said := preferences_set_by(command, call)):
                found.append(said)
    return found
