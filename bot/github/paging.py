"""Reading a GraphQL list page by page. GitHub gives up on a query that is too slow or too large, so pages shrink."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import TypeVar

from bot.github.nodes import Page
from bot.github.transport import Unavailable

T = TypeVar("T")

SMALLEST_PAGE, MOST_FAILURES_IN_A_ROW = 5, 4


def smaller(size: int) -> int:
    return max(SMALLEST_PAGE, size // 2)


async def each_page(
    read: Callable[[int, str | None], Awaitable[Page[T]]],
    usual_size: int,
    first_size: int = 0,
    after: str | None = None,
) -> AsyncGenerator[Page[T]]:
    """Yields the pages of a list, reading each only when it is needed. `read` takes a page size and a cursor."""
    size, failures = first_size or usual_size, 0
    while True:
        try:
            page = await read(size, after)
        except Unavailable:
            if (failures := failures + 1) == MOST_FAILURES_IN_A_ROW:
                raise
            size = usual_size = smaller(size)
            continue
        yield page
        if not page.page_info.more:
            return
        after, size, failures = page.page_info.cursor, usual_size, 0
