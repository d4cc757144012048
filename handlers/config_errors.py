"""Show what is wrong with the config in force, and with the version that a pull request proposes."""

from bot.config.loading import CONFIG_PATHS, BrokenConfig, Source, check
from bot.dispatch.feature import PULL_CHANGED, Event, Feature
from bot.dispatch.thread import Thread

SECTION = "config"

feature = Feature("config_errors", ignores_talk=True, at_once={})


@feature.register_for_moves
async def report(event: Event, pull: Thread) -> None:
    # An error that is shown is checked again after any event, so that it goes once the config is fixed.
    if not (pull.is_ready and (event.payload.action in PULL_CHANGED or pull.section(SECTION))):
        return
    meanwhile = "the last good version applies" if pull.config.may_ping else "nobody is pinged"
    lines = [f"Config error, so {meanwhile}: {problem.public}" for problem in pull.config.problems]
    edited = [file.filename for file in await pull.changed_files() if file.filename in CONFIG_PATHS]
    for path, text in (await pull.texts(pull.node.head_ref_oid, edited)).items():
        try:
            check(Source(path, text), pull.config.schema)
        except BrokenConfig as error:
            lines.append(f"This pull request's config has an error: {error.problem.public}")
    pull.set_section(SECTION, "\n".join(lines))
