"""Listing the repositories of a user or an organisation."""

from bot.github import queries
from bot.github.client import Client
from bot.github.nodes import Apart, Node, Page
from bot.github.paging import each_page


class _Repository(Node):
    name_with_owner: str
    is_archived: bool
    open_pulls: Page[Node]


class _Answer(Node):
    owner: Apart[_Repository] | None


class _NoSuchOwner(Exception):
    pass


async def repositories_with_open_pulls(client: Client, owner: str) -> list[str] | None:
    """The names of the owner's unarchived repositories that have open pull requests, or None for an unknown owner."""

    async def read(size: int, after: str | None) -> Page[_Repository]:
        answer = await client.query(_Answer, queries.REPOSITORIES, owner=owner, size=size, after=after)
        if not answer.owner:
            raise _NoSuchOwner
        return answer.owner.page

    try:
        every = [each async for page in each_page(read, 100) for each in page]
    except _NoSuchOwner:
        return None
    return [each.name_with_owner for each in every if each.open_pulls.total_count and not each.is_archived]
