"""The real clock, and a manual one for replay and tests."""

import asyncio
from datetime import UTC, datetime, timedelta

MOST_SKEW = timedelta(minutes=2)  # a time that is further ahead than this came from a clock that was wrong


class Clock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    async def sleep_until(self, moment: datetime) -> None:
        await asyncio.sleep((moment - self.now()).total_seconds())


class ManualClock(Clock):
    def __init__(self, moment: datetime) -> None:
        self.moment = moment

    def now(self) -> datetime:
        return self.moment

    async def sleep_until(self, moment: datetime) -> None:
        self.moment = max(self.moment, moment)
