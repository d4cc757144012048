"""The dashboard's Try it: whom a pull request with some paths, a title and an author would bring in."""

import asyncio
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from bot.dispatch.effects import Effects
from bot.dispatch.thread import Thread
from bot.errors import BadInput
from bot.features.outlook import outlook_of
from bot.github.nodes import Account, ChangedFile, Page, ThreadNode
from bot.github.remote import MOST_FILES, ThreadSnapshot
from bot.history.accounts import is_login
from bot.jobs.services import Services
from bot.jobs.settings import GITHUB_FAILURES
from bot.jobs.threads import open_context
from bot.ranking.proposal import Proposal
from bot.records.memory import Memory
from bot.review.gate import why_left_alone
from bot.reviewers.pick import ONLY_ON_GITHUB, Choice
from bot.reviewers.shortlist import Owners, shortlist
from bot.reviewers.stored_facts import pick_offline
from bot.store.choosing import stored_facts
from bot.store.repositories import StoredRepository
from bot.text.references import numbers_in

LONGEST_LINE = 4096
SECONDS_FOR_GITHUB = 10
_NEW_ACCOUNT = 2**62  # the id of an author who is not known here
_NEWEST_NUMBER = 2**31 - 1


class Trial(NamedTuple):
    choice: Choice | None  # None if Usher would ask nobody, whoever might fit
    why_not_now: str
    logins: dict[str, str]  # by the names in the choice
    lacked: list[str]


def typed_paths(text: str) -> list[str]:
    """The paths in a text that has one a line, as `git diff --name-only` or a file manager gives them."""
    lines = (line.strip("\ufeff \t\"'").replace("\\", "/").removeprefix("./").lstrip("/") for line in text.splitlines())
    return list(dict.fromkeys(filter(None, lines)))


async def try_out(services: Services, repository: StoredRepository, paths: list[str], title: str, author: str) -> Trial:
    """Works out whom Usher would ask on such a pull request, and writes nothing to GitHub.

    It makes the requests that a real pull request would. If GitHub cannot be asked, it uses the database alone.
    """
    if not paths and not title:
        raise BadInput("Give some paths, a title, or both.")
    if len(paths) > MOST_FILES or max(map(len, (*paths, title, author))) > LONGEST_LINE:
        raise BadInput(f"Give at most {MOST_FILES:,} paths, one a line, of at most {LONGEST_LINE:,} characters.")
    author = author.removeprefix("@")
    if repository.installation_id:
        with suppress(TimeoutError, *GITHUB_FAILURES):
            async with asyncio.timeout(SECONDS_FOR_GITHUB):
                return await _with_github(services, repository, paths, title, author)
    return await _without_github(services, repository, paths, title, author)


async def _with_github(
    services: Services, repository: StoredRepository, paths: list[str], title: str, author: str
) -> Trial:
    context, storage = await open_context(services, repository, [])
    overview = await context.remote.overview()
    history, now = await storage.history(), services.clock.now()
    # The history may know the author under an earlier login, so they are matched by account id.
    [profile] = await context.remote.profiles([author]) if is_login(author) else [None]
    account_id = profile.id if profile else history.ids.get(author.lower(), _NEW_ACCOUNT)
    node = _made_up_pull(paths, title, Account(id=account_id, login=author), now)
    memory = Memory(saw_opening=True)
    pull = Thread(context, ThreadSnapshot(node, overview), now, memory, Effects(memory, [], {}))
    await pull.expand_teams()
    advice, why_not_now = await outlook_of(pull)
    if not advice:
        return Trial(None, why_not_now, {}, [])
    return Trial(advice.choice, why_not_now, {name: account.login for name, account in advice.accounts.items()}, [])


def _made_up_pull(paths: list[str], title: str, author: Account, now: datetime) -> ThreadNode:
    return ThreadNode(
        number=_NEWEST_NUMBER,
        title=title,
        author=author,
        # If no author was typed, the pull request is not treated as a newcomer's.
        author_association="NONE" if author.login else "CONTRIBUTOR",
        created_at=now,
        files=Page([ChangedFile(path) for path in paths]),
    )


async def _without_github(
    services: Services, repository: StoredRepository, paths: list[str], title: str, author: str
) -> Trial:
    history, now = await services.histories.of(repository), services.clock.now()
    stored = await services.database.read_much(stored_facts, repository, now)
    policy = services.stored_config(repository).policy
    if why_not := why_left_alone(_made_up_pull(paths, title, Account(id=_NEW_ACCOUNT, login=author), now), policy):
        return Trial(None, why_not, {}, ["the current config"])
    proposal = Proposal(at=now, files=[], title=title, author=author or None, refers_to=numbers_in(title))
    found = shortlist(history.experience, proposal, policy, Owners(await asyncio.to_thread(policy.paths, paths)))
    choice = pick_offline(found, history, stored)
    return Trial(choice, "", {}, ["owner files", "the current config", *ONLY_ON_GITHUB])
