"""The offline GitHub with what only tests need: faults, delays, GitHub's limits, and creating an App."""

import asyncio
from collections import defaultdict, deque
from datetime import timedelta

from bot.github.transport import Unavailable
from bot.offline.github.api import OfflineGitHub, json_reply
from bot.offline.github.routes import Rejected
from tests.manifest_flow import ManifestFlow

CONTENT_LIMITS = {timedelta(minutes=1): 80, timedelta(hours=1): 500}
# https://docs.github.com/en/graphql/overview/rate-limits-and-query-limits-for-the-graphql-api#timeouts
SECONDS_FOR_A_QUERY = 10
SECONDARY_LIMIT = "You have exceeded a secondary rate limit."


class FaultyGitHub(OfflineGitHub):
    """`fault_for` gives None, "502", "403", "timeout", "lost reply", "held", "secondary limit" or "primary limit".

    A request that is "held" gets no reply, and is applied only when `land_held` is called.
    """

    def __init__(self, clock):
        super().__init__(clock)
        self.check_jwt = lambda token: None  # raises for a bad one
        self.fault_for = lambda request: None
        self.seconds_a_request = 0.0
        self.seconds_a_page_of_merges = 0.0
        self.seconds_a_merge = 0.0  # as spiceai/spiceai#13762 reports, a large page of them times out
        self.has_content_limits = False
        self.new_tokens_fail_for = timedelta()
        self.seconds_for_a_key = 0.0
        self.makes_webhook_secrets = True  # for an App from a manifest
        self._query_times = defaultdict(list)
        self._held = []
        self._writes = defaultdict(lambda: deque(maxlen=500))

    def land_held(self):
        while self._held:
            self._held.pop(0)()

    def _pages(self):
        return [*ManifestFlow(self).routes(), *super()._pages()]

    async def _serve(self, request, url, headers):
        await asyncio.sleep(self.seconds_a_request / 2)
        seconds = self.seconds_a_merge * request.body["variables"]["size"] if request.path == "Merged" else 0
        fault = "timeout" if seconds > SECONDS_FOR_A_QUERY else self.fault_for(request)
        if seconds := SECONDS_FOR_A_QUERY if fault == "timeout" else seconds:
            await self.clock.sleep_until(request.at + timedelta(seconds=seconds))
        if fault == "held":
            self._held.append(lambda: self._reply(request, url, headers))
        is_applied = fault in (None, "lost reply")
        reply = self._reply(request, url, headers) if is_applied else self._fault_reply(request, fault)
        await asyncio.sleep(self.seconds_a_request / 2)
        if request.path == "Merged" and self.seconds_a_page_of_merges:
            await asyncio.sleep(0.001)  # so that requests that were sent together all start at one time
            await self.clock.sleep_until(request.at + timedelta(seconds=self.seconds_a_page_of_merges))
        if fault in ("lost reply", "held"):
            raise Unavailable("GitHub did not answer")
        return reply

    def _fault_reply(self, request, fault):
        if fault == "403":
            return json_reply(403, {"message": "Resource not accessible by integration"}, {})
        if fault == "secondary limit":
            return json_reply(403, {"message": SECONDARY_LIMIT}, {"retry-after": "2"})
        if fault == "primary limit" and request.path.startswith("/"):
            return json_reply(403, {"message": "API rate limit exceeded."}, self._limit_headers(0))
        if fault == "primary limit":
            errors = [{"type": "RATE_LIMITED", "message": "Exceeded."}]
            return json_reply(200, {"errors": errors}, self._limit_headers(0))
        return 502, {"content-type": "text/html"}, b"<h1>Bad gateway</h1>"

    def _check_app(self, scheme, credential):
        try:
            self.check_jwt(credential)
        except Exception:
            raise Rejected(401, "A JSON web token could not be decoded") from None
        super()._check_app(scheme, credential)

    def _installation(self, token, request):
        installation = super()._installation(token, request)
        # @octokit/auth-app repeats a request for this long, because a token is slow to reach every server.
        if installation and self.new_tokens_fail_for:
            made_at = self.tokens[token][1] - timedelta(hours=1)
            if self.clock.now() < made_at + self.new_tokens_fail_for:
                raise Rejected(403, "Resource not accessible by integration")
        if request.is_write:
            self._count_write(installation)
        elif not request.path.startswith("/"):
            self._count_query_time(installation, request)
        return installation

    def _count_query_time(self, installation, request):
        """https://docs.github.com/en/graphql/overview/rate-limits-and-query-limits-for-the-graphql-api"""
        if self.seconds_a_page_of_merges:
            spent = self._query_times[installation]
            if sum(seconds for at, seconds in spent if request.at - at < timedelta(minutes=1)) >= 60:
                raise Rejected(403, SECONDARY_LIMIT)
            spent.append((request.at, self.seconds_a_page_of_merges * (request.path == "Merged")))

    def _count_write(self, installation):
        if self.has_content_limits:
            now, past = self.clock.now(), self._writes[installation]
            if any(len(past) >= most and now - past[-most] < period for period, most in CONTENT_LIMITS.items()):
                raise Rejected(403, SECONDARY_LIMIT)
            past.append(now)
