"""A checkout's config, read as the server would read it from the default branch."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bot.config.loading import CONFIG_PATHS, Config, Source, load_config
from bot.config.policy import Ignore, Reviewers
from bot.errors import BadInput
from bot.local.cache import recall, remember
from bot.local.checkout import read_files
from bot.owners.ownership import owner_files

if TYPE_CHECKING:
    from bot.dispatch.feature import Feature

Features = tuple["Feature", ...]
LoadFeatures = Callable[[], Features]


class Policy(NamedTuple):
    reviewers: Reviewers = Reviewers()
    ignore: Ignore = Ignore()


def config_sources(checkout: Path) -> list[Source]:
    return [Source(*file) for file in read_files(checkout, CONFIG_PATHS).items()][:1]


def checked_config(sources: list[Source], features: Features) -> Config:
    config = load_config(sources, {}, features)
    if config.problems:
        raise BadInput(config.problems[0].in_full)
    return config


def read_policy(checkout: Path | None, load_features: LoadFeatures) -> Policy:
    """Cached, because checking a config means importing every feature, which takes longer than ranking does."""
    if not checkout or not (sources := config_sources(checkout)):
        return Policy()
    policy: Policy | None = recall(key := f"policy {sources}")
    if not policy:
        config = checked_config(sources, load_features())
        reviewers = Reviewers(max=0) if "reviewers" in config.switched_off else config.settings(Reviewers)
        remember(key, policy := Policy(reviewers, config.settings(Ignore)))
    return policy


def files_that_matter(checkout: Path, changed: list[str], features: Features) -> dict[str, str]:
    """All that the server could ask GitHub for on a pull request with these paths."""
    from bot.offline.github.graph import GUIDES

    codeowners = load_config(config_sources(checkout), {}, features).settings(Reviewers).codeowners
    return read_files(checkout, [*CONFIG_PATHS, *GUIDES, *owner_files(changed, codeowners, limit=None)])
