"""The config of a repository as GitHub has just shown it."""

from collections.abc import Mapping
from typing import NamedTuple

from bot.config.loading import CONFIG_PATHS, ORGANISATIONS, Config, Schema, Source, load_config, organisation_source
from bot.github.nodes import Overview, RepositoryNode


class ConfigFiles(NamedTuple):
    config: Config
    own: Source | None
    shared: Source | None  # the organisation's
    has_lost_organisation: bool


def config_files(
    overview: Overview,
    schema: Schema,
    good_texts: Mapping[str, str] = {},
    last_shared: str | None = None,
) -> ConfigFiles:
    """Loads the config from the repository's file and the organisation's file.

    `good_texts` and `last_shared` are what earlier runs have read. They stand in for a file that is broken or out of
    reach.
    """
    project, organisation = overview.project, overview.organisation
    own, shared, is_lost = _config_file(project, ""), None, False
    if not project.name_with_owner.endswith("/.github"):
        shared = _config_file(organisation, ORGANISATIONS)
        if last_shared is not None:
            good_texts = {**good_texts, **{ORGANISATIONS + path: last_shared for path in CONFIG_PATHS}}
            # GitHub gives the same answer for a `.github` repository that is out of reach and one that does not exist.
            if not organisation:
                shared, is_lost = organisation_source(last_shared), True
    return ConfigFiles(load_config(list(filter(None, (shared, own))), good_texts, schema), own, shared, is_lost)


def _config_file(repository: RepositoryNode | None, whose: str) -> Source | None:
    for path, blob in zip(CONFIG_PATHS, (repository.yml, repository.yaml) if repository else (), strict=False):
        if blob:
            # GitHub gives no text for a binary file, such as one saved as UTF-16. That must not pass for an empty file.
            return Source(whose + path, "\0" if blob.text is None else blob.text)
    return None
