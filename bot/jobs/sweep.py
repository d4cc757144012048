"""Finding the threads on which something has happened since a moment, for when deliveries may have been missed."""

from contextlib import aclosing
from datetime import datetime

from bot.dispatch.missed_events import may_need_an_answer
from bot.github.nodes import Listed
from bot.github.payloads import Payload, RepositoryPart, ThreadPart
from bot.github.remote import Remote

MOST_PULLS = 5000


async def spoken_to(remote: Remote, since: datetime, app_name: str, most: int) -> list[int]:
    """The pull requests and issues with a comment that may need an answer, the earliest first."""
    comments = (each for each in await remote.comments_since(since, most) if each.user and each.user.is_person)
    return list(
        dict.fromkeys([each.number for each in comments if may_need_an_answer(each.body or "", app_name)][::-1])
    )


async def updated_since(remote: Remote, since: datetime | None, *states: str) -> list[Listed]:
    """The pull requests in these states, the last updated first. With no time, all of them."""
    found: list[Listed] = []
    async with aclosing(remote.pulls(*states)) as pulls:
        async for pull in pulls:
            if len(found) == MOST_PULLS or (since and pull.updated_at and pull.updated_at < since):
                break
            found.append(pull)
    return found


def sweep_payload(repository_id: int, full_name: str, number: int, since: datetime) -> Payload:
    return Payload(repository=RepositoryPart(repository_id, full_name), issue=ThreadPart(number, since))
