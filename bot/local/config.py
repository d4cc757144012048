"""A checkout's config, read as the server would read it from the default branch."""

from collections.abc import Callable
from pathlib import Path

from bot.config.loading import CONFIG_PATHS, ORGANISATIONS, Config, Schema, Source, load_config
from bot.config.policy import Policy
from bot.errors import BadInput
from bot.local.cache import recall, remember
from bot.local.checkout import read_files

LoadSchema = Callable[[], Schema]


def config_sources(checkout: Path) -> list[Source]:
    return [Source(*file) for file in read_files(checkout, CONFIG_PATHS).items()][:1]


def checked_config(sources: list[Source], schema: Schema) -> Config:
    config = load_config(sources, {}, schema)
    if config.problems:
        raise BadInput(config.problems[0].in_full)
    return config


def read_policy(checkout: Path | None, stored: list[Source], load_schema: LoadSchema) -> Policy:
    """The policy from the checkout's config, over any stored organisation's config. With no checkout, from `stored`.

    The policy is cached, because checking a config means importing every feature, which takes longer than ranking.
    """
    shared = [source for source in stored if source.name.startswith(ORGANISATIONS)]
    if not (sources := [*shared, *config_sources(checkout)] if checkout else stored):
        return Policy()
    policy: Policy | None = recall(key := f"policy {sources}")
    if not policy:
        remember(key, policy := checked_config(sources, load_schema()).policy)
    return policy
