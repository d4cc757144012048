"""What is wrong in owner files, as one notice a file. A notice covers its whole file, and stays until that is fixed."""

import asyncio

from bot.dispatch.needs import TEAMS
from bot.dispatch.repository import RepositoryFacts
from bot.owners.ownership import owner_files, whole_file

SUBJECT = "owners:"  # followed by the file's path
MOST_FILES, MOST_NAMES = 20, 20


async def owner_notices(facts: RepositoryFacts, texts: dict[str, str]) -> dict[str, str]:
    """The text of the notice for each of these owner files, by subject. An empty text withdraws the notice."""
    place, collaborators = facts.config.policy.reviewers.codeowners, await facts.collaborators()
    logins, notices = collaborators.by_login.keys(), {}
    files = await asyncio.to_thread(lambda: {name: whole_file(name, texts, place) for name in texts}) if texts else {}
    for name, file in files.items():
        lines = list(file.problems)
        if file.teams and (lack := await facts.lacks(TEAMS)):
            lines.append(f"Teams in {name} are passed over. {lack}")
        if collaborators.is_complete and (stale := sorted(file.shares.keys() - logins)[:MOST_NAMES]):
            lines.append(f"Owners in {name} who are not collaborators, perhaps renamed or gone: {', '.join(stale)}.")
        if addresses := sorted(file.emails)[:MOST_NAMES]:
            lines.append(f"Owners in {name} who are given by address are passed over: {', '.join(addresses)}.")
        notices[SUBJECT + name] = "\n".join(lines)
    new = [subject for subject, text in notices.items() if text and subject not in facts.known.notices]
    past_the_limit = new[max(0, MOST_FILES - len(_noted_files(facts))) :]
    return {subject: text for subject, text in notices.items() if subject not in past_the_limit}


async def renewed_owner_notices(facts: RepositoryFacts) -> dict[str, str]:
    """Reads again the owner files that have a notice, and returns the up-to-date notices by subject."""
    if not (noted := _noted_files(facts)):
        return {}
    wanted = [*owner_files([], facts.config.policy.reviewers.codeowners), *noted]
    return {SUBJECT + name: "" for name in noted} | await owner_notices(facts, await facts.default_texts(wanted))


def _noted_files(facts: RepositoryFacts) -> list[str]:
    return [subject.removeprefix(SUBJECT) for subject in facts.known.notices if subject.startswith(SUBJECT)]
