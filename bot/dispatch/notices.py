"""What is stored, and shown to maintainers, each time that a repository's settings have been read."""

from bot.config.teams import MOST_TEAMS
from bot.dispatch.effects import Notice, OtherTimer, Record, RepositorySeen
from bot.dispatch.owner_notices import renewed_owner_notices
from bot.dispatch.repository import RepositoryFacts

_TEAMS_UNREAD = (
    "These teams in the config cannot be read: {}. Check their names, and that the App has the permission "
    f"`members: read`. At most {MOST_TEAMS} are read. Nobody is pinged while one of them is in `reviewers.never`."
)
_ORGANISATION_LOST = (
    "The App can no longer read the organisation's `.github` repository, so the last good version of its config still "
    "applies. Give the App access to it again. To drop that config, delete the file while the App can see it."
)
_OF_FEATURES = {"board": "board", "links": "links", "topics": "topics", "issues": "topics"}  # by a notice's subject


async def note_settings(facts: RepositoryFacts) -> list[Record]:
    """Also puts each team's members in its place in the config."""
    unread_teams = await facts.expand_teams()
    config, project, source = facts.config, facts.project, facts.organisation_config
    notices = {subject: "" for subject, feature in _OF_FEATURES.items() if feature in config.switched_off} | {
        "teams": _TEAMS_UNREAD.format(", ".join(unread_teams)) if unread_teams else "",
        "config": "\n".join(problem.in_full for problem in config.problems),
        "organisation": _ORGANISATION_LOST if facts.has_lost_organisation else "",
    }
    shared = source and config.good_texts.get(source.name, source.text)
    if project.name_with_owner.endswith("/.github"):  # whose own file that is
        shared = facts.known.organisation_config
    app_name = await facts.context.credentials.app_name()
    seen = RepositorySeen(project.name_with_owner, project.is_private, config.good_texts, shared, app_name)
    return [*_changed(facts, notices), seen]


async def look_at_repository(facts: RepositoryFacts) -> list[Record]:
    """The same for a look that no event led to. It also renews the notices of owner files, and wakes the board."""
    records, notices = await note_settings(facts), await renewed_owner_notices(facts)
    if facts.board_issue and await facts.other_thread(facts.board_issue):
        records.append(OtherTimer(facts.board_issue, facts.now))
    elif facts.board_issue:
        notices["board"] = f"`board.issue` is {facts.board_issue}, and there is no such issue."
    return [*records, *_changed(facts, notices)]


def _changed(facts: RepositoryFacts, notices: dict[str, str]) -> list[Notice]:
    return [Notice(subject, text) for subject, text in notices.items() if facts.known.notices.get(subject, "") != text]
