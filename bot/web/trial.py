"""The dashboard's Try it: whom a pull request with some paths, a title and an author would bring in."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from bot.dispatch.effects import Effects
from bot.dispatch.thread import Thread
from bot.errors import BadInput
from bot.features.advice import advise
from bot.features.subscribers import subscribers_of
from bot.github.nodes import Account, ChangedFile, Page, ThreadNode
from bot.github.remote import MOST_FILES, ThreadSnapshot
from bot.jobs.services import Services
from bot.jobs.settings import GITHUB_FAILURES
from bot.jobs.threads import open_context
from bot.ranking.proposal import Proposal
from bot.records.memory import Memory
from bot.reviewers.load import load_of
from bot.reviewers.pick import ONLY_ON_GITHUB, Choice, pick
from bot.reviewers.shortlist import Owners, shortlist
from bot.store.choosing import stored_facts
from bot.store.repositories import StoredRepository
from bot.text.references import numbers_in

LONGEST_LINE = 4096
SECONDS_FOR_GITHUB = 10
_NEW_ACCOUNT = 2**62  # the id of an author who is not known here


class Trial(NamedTuple):
    choice: Choice
    logins: dict[str, str]  # by the names in the choice
    lacked: list[str]


def typed_paths(text: str) -> list[str]:
    """The paths in a text that has one a line, as `git diff --name-only` or a file manager gives them."""
    lines = (line.strip("\ufeff \t\"'").replace("\\", "/").removeprefix("./").lstrip("/") for line in text.splitlines())
    return list(dict.fromkeys(filter(None, lines)))


async def try_out(services: Services, repository: StoredRepository, paths: list[str], title: str, author: str) -> Trial:
    """Asks GitHub what a real pull request would, and writes nothing. Without GitHub it goes by the database."""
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
    node = ThreadNode(
        number=0,
        title=title,
        body="",
        author=Account(id=history.ids.get(author.lower(), _NEW_ACCOUNT), login=author),
        created_at=now,
        files=Page([ChangedFile(path) for path in paths]),
    )
    pull = Thread(context, ThreadSnapshot(node, overview), now, Memory(), Effects(Memory(), [], {}))
    await pull.expand_teams()
    choice, accounts, *_ = await advise(pull, await subscribers_of(pull))
    return Trial(choice, {name: account.login for name, account in accounts.items()}, [])


async def _without_github(
    services: Services, repository: StoredRepository, paths: list[str], title: str, author: str
) -> Trial:
    history, now = await services.histories.of(repository), services.clock.now()
    stored = await services.database.read_much(stored_facts, repository, now)
    policy = services.stored_config(repository).policy
    proposal = Proposal(at=now, files=[], title=title, author=author or None, refers_to=numbers_in(title))
    found = shortlist(history.experience, proposal, policy, Owners(await asyncio.to_thread(policy.paths, paths)))
    choice = pick(
        found, stored.unavailable_among(found.names, history.names), load=load_of(stored.workload, history.names)
    )
    return Trial(choice, {}, ["owner files", "the current config", *ONLY_ON_GITHUB])
