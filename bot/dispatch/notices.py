"""What is stored, and shown to maintainers, each time that a repository's settings have been read."""

from bot.config.teams import MOST_TEAMS
from bot.dispatch.feature import Feature, switched_on
from bot.dispatch.owner_notices import renewed_owner_notices
from bot.dispatch.repository import RepositoryFacts
from bot.writing.steps import Notice, Record, RepositorySeen
from bot.writing.writer import MISSING_LABEL

_TEAMS_UNREAD = (
    "These teams in the config cannot be read: {}. Check their names, and that the App has the permission "
    f"`members: read`. At most {MOST_TEAMS} are read. Nobody is pinged while one of them is in `reviewers.never`."
)
_ORGANISATION_LOST = (
    "The App can no longer read the organisation's `.github` repository, so the last good version of its config still "
    "applies. Give the App access to it again. To drop that config, delete the file while the App can see it."
)


async def note_settings(facts: RepositoryFacts, features: tuple[Feature, ...], app_name: str) -> list[Record]:
    """Returns the records to store for the settings just read: the changed notices, and the last good config.

    It also replaces each team in `facts.config` with the team's members.
    """
    unread_teams = await facts.expand_teams()
    config, project, source = facts.config, facts.project, facts.organisation_config
    notices = {
        subject: "" for feature in features if feature.name in config.switched_off for subject in feature.notices
    }
    notices |= {
        "teams": _TEAMS_UNREAD.format(", ".join(unread_teams)) if unread_teams else "",
        "config": "\n".join(problem.in_full for problem in config.problems),
        "organisation": _ORGANISATION_LOST if facts.has_lost_organisation else "",
    }
    # The config has changed, so a label that was reported as missing may no longer be wanted.
    if config.good_texts != facts.known.good_config:
        notices[MISSING_LABEL] = ""
    shared = source and config.good_texts.get(source.name, source.text)
    # In the `.github` repository the organisation's config is read as the repository's own, so keep what is stored.
    if project.name_with_owner.endswith("/.github"):
        shared = facts.known.organisation_config
    seen = RepositorySeen(project.name_with_owner, project.is_private, config.good_texts, shared, app_name)
    return [*_changed(facts, notices), seen]


async def check_repository(facts: RepositoryFacts, features: tuple[Feature, ...], app_name: str) -> list[Record]:
    """Returns the records from a check of the whole repository, which no event led to.

    Besides what `note_settings` does, it renews the notices about owner files and runs the repository handlers.
    """
    records = await note_settings(facts, features, app_name)
    records += _changed(facts, await renewed_owner_notices(facts))
    for feature in switched_on(features, facts.config):
        for handler in feature.repository_handlers:
            records += await handler(facts)
    return records


def _changed(facts: RepositoryFacts, notices: dict[str, str]) -> list[Notice]:
    return [Notice(subject, text) for subject, text in notices.items() if facts.known.notices.get(subject, "") != text]
