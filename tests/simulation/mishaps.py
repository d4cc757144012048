"""What can happen to Usher between two of its requests: it is killed, or something else happens meanwhile."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from tests.simulation.witness import CutOff


@dataclass
class Interruption:
    """It applies to one run of the Action, or to the App's work on one delivery."""

    cut_off_after: int | None = None  # requests
    meanwhile: Callable[[], Awaitable[None]] | None = None
    meanwhile_after: int = 0  # requests
    has_cut_off: bool = False
    _requests: int = 0
    _paused: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def before_request(self, may_overlap):
        # Requests that were sent together must all wait while the other thing happens.
        async with self._paused:
            if self.cut_off_after is not None and self._requests >= self.cut_off_after:
                self.has_cut_off = True
                raise CutOff
            if may_overlap and self._requests >= self.meanwhile_after:
                await self.let_the_other_happen()
            self._requests += 1

    async def let_the_other_happen(self):
        meanwhile = self.meanwhile
        self.meanwhile = None
        if meanwhile:
            await meanwhile()
