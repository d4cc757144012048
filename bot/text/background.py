"""Parsing long texts without blocking the event loop."""

import asyncio
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")

_SHORT = 1000  # characters; parsing these takes about as long as starting work in a thread


async def without_blocking(texts: Iterable[str], read: Callable[[], T]) -> T:
    """Runs `read`, which parses these texts, in a thread unless they are short."""
    return read() if sum(map(len, texts)) <= _SHORT else await asyncio.to_thread(read)
