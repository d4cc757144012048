"""Opt-outs, approvals and closings in the middle of the fault run, and the pings that they made wrong."""

import asyncio
import itertools
import math
import time
from collections import Counter
from dataclasses import dataclass

from bot.offline.github.model import Review
from bot.offline.github.webhooks import about_comment, about_pull
from tests.world import mentioned

SECONDS_IN_FLIGHT = 1  # a write that arrives this soon after an acknowledgement was sent before it
SECONDS_IT_LASTS = 45  # longer than the wait before a failed write is repeated


@dataclass
class Ban:
    """No write on this pull request, or in this repository, may mention this login. None bans every comment."""

    place: object
    login: str | None
    start: float
    end: float = math.inf


class ChangesOfMind:
    """Each follows a comment that GitHub has just failed, when a repeat of the old words would be wrong."""

    def __init__(self, github, send):
        self.github, self.send = github, send
        self.counts, self.tasks = Counter(), []
        self._kinds = itertools.cycle([self._opt_out, self._approve, self._close])
        self._bans, self._comments, self._busy = [], [], set()

    def watch(self, request, fault):
        if request.method == "POST" and request.path.endswith("/comments"):
            _, _, owner, name, _, number, _ = request.path.split("/")
            pull = self.github.names[f"{owner}/{name}"].pulls[int(number)]
            self._comments.append((time.monotonic(), pull, mentioned(request.body["body"])))
            if fault == "502" and pull not in self._busy:
                self._busy.add(pull)
                self.tasks.append(asyncio.create_task(next(self._kinds)(pull)))

    def wrong_pings(self):
        return [
            (pull.repository.full_name, pull.number, ban.login)
            for at, pull, pinged in self._comments
            for ban in self._bans
            if ban.place in (pull, pull.repository)
            and ban.start + SECONDS_IN_FLIGHT < at < ban.end
            and ban.login in (None, *pinged)
        ]

    async def _opt_out(self, pull):
        if (repository := pull.repository) not in self._busy:
            self._busy.add(repository)
            ban = await self._ban("opt-outs", repository, "ada", self._comment(repository, "/usher optout"))
            await self._lift(ban, lambda: self._comment(repository, "/usher optin"))
            await asyncio.sleep(1)  # comments are dated in whole seconds
            self._busy.remove(repository)

    async def _approve(self, pull):
        pull.add_review(Review(self.github.user("lin"), "APPROVED", pull.head, self.github.clock.now()))
        await self._ban("approvals", pull, "lin", about_pull(pull, "submitted", "pull_request_review"))

    async def _close(self, pull):
        def reopen():
            pull.closed = False
            return about_pull(pull, "reopened")

        pull.closed = True
        await self._lift(await self._ban("closings", pull, None, about_pull(pull, "closed")), reopen)

    def _comment(self, repository, text):
        old = repository.pulls[1]
        return about_comment(old, self.github.add_comment(old, self.github.user("ada"), text))

    async def _ban(self, kind, place, login, delivery):
        await self._deliver(delivery)
        self.counts[kind] += 1
        self._bans.append(ban := Ban(place, login, time.monotonic()))
        return ban

    async def _lift(self, ban, undo):
        await asyncio.sleep(SECONDS_IT_LASTS)
        ban.end = time.monotonic()
        await self._deliver(undo())

    async def _deliver(self, delivery):
        while await self.send(delivery) != 202:  # noqa: ASYNC110
            await asyncio.sleep(0.5)
