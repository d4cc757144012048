"""`usher doctor`'s checks of the App on GitHub: identity, clock, webhook, permissions, events and installations."""

from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

import msgspec
from gidgethub import BadRequest, GitHubException

from bot.admin.findings import Finding, fault, note, ok
from bot.clock import Clock
from bot.dispatch.feature import Need
from bot.environment import Environment
from bot.errors import Later
from bot.github.app import GitHubApp, Uninstalled, jwt_signer, missing_permissions
from bot.github.deliveries import Delivery
from bot.github.hosts import site_of
from bot.github.transport import Reply, Transport, Unavailable

MAX_CLOCK_DRIFT = timedelta(seconds=60)  # a JWT is backdated by this much
MAX_DELIVERIES = 100
MAX_INSTALLATIONS = 500
_REQUEST_ERRORS = (GitHubException, Unavailable, Later, Uninstalled, ValueError)


class _Owner(msgspec.Struct):
    login: str = ""  # an enterprise has none
    type: str = ""


class _App(msgspec.Struct):
    id: int
    slug: str
    owner: _Owner | None = None
    permissions: dict[str, str] = {}
    events: list[str] = []


class _Installation(msgspec.Struct):
    id: int
    account: _Owner | None = None
    permissions: dict[str, str] = {}
    repository_selection: str = "all"
    suspended_at: datetime | None = None


class _Attempt(msgspec.Struct):
    guid: str
    status: str
    status_code: int = 0


class GitHubChecks:
    def __init__(self, environment: Environment, needs: list[Need], transport: Transport, clock: Clock) -> None:
        self._environment = environment
        self._needs = needs
        self._transport = transport
        self._clock = clock
        self._github = GitHubApp(self._request_measuring_drift, environment.gh_api_url, clock, jwt_signer(environment))
        self._site = site_of(environment.gh_api_url)
        self._drift: timedelta | None = None
        self._app_page = ""  # the URL of the App's settings

    async def findings(self) -> AsyncIterator[Finding]:
        app, identity = await self._identity()
        for finding in (*self._clock_drift(), identity):
            yield finding
        if not app:
            return
        self._app_page = f"{self._settings_url_of(app.owner)}/apps/{app.slug}"
        for finding in self._permissions_and_events(app):
            yield finding
        checks = {"webhook": self._webhook(), "deliveries": self._deliveries(), "installation": self._installed(app)}
        for subject, check in checks.items():
            try:
                async for finding in check:
                    yield finding
            except _REQUEST_ERRORS as error:
                yield fault(subject, f"could not be checked: {error}", "Try again in a few minutes.")

    async def _request_measuring_drift(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
        reply = await self._transport(method, url, headers, body)
        if date := reply[1].get("date"):
            self._drift = self._clock.now() - parsedate_to_datetime(date)
        return reply

    def _settings_url_of(self, owner: _Owner | None) -> str:
        organisation = f"/organizations/{owner.login}" if owner and owner.type == "Organization" else ""
        return f"{self._site}{organisation}/settings"

    async def _identity(self) -> tuple[_App | None, Finding]:
        app_id, api_url = self._environment.gh_app_id, self._environment.gh_api_url
        address_fix = "Check the network and GH_API_URL. For Enterprise Server it is https://HOST/api/v3."
        try:
            app = msgspec.convert(await self._github.getitem("/app"), _App)
        except _REQUEST_ERRORS as error:
            status = error.status_code if isinstance(error, BadRequest) else None
            if status == 404:
                return None, fault("App id", f"{api_url} has no App {app_id}", "Check GH_APP_ID and GH_API_URL.")
            if status != 401:
                return None, fault("GitHub", f"{api_url}: {error}", address_fix)
            fix = "Check that GH_APP_ID and GH_PRIVATE_KEY belong to one App, and that the key was not deleted."
            return None, fault("App id", f"GitHub refuses this key for App {app_id}: {error}", fix)
        return app, ok("App id", f"the key belongs to {app.slug} ({app.id})")

    def _clock_drift(self) -> Iterator[Finding]:
        if self._drift is not None and abs(self._drift) > MAX_CLOCK_DRIFT:
            way = "ahead of" if self._drift > timedelta() else "behind"
            text = f"{abs(self._drift).total_seconds():,.0f} seconds {way} GitHub's, which may refuse the App's key"
            yield fault("clock", text, "Synchronise this machine's clock (NTP).")
        elif self._drift is not None:
            yield ok("clock", "agrees with GitHub's")

    def _permissions_and_events(self, app: _App) -> Iterator[Finding]:
        basics, page = self._needs[0], f"{self._app_page}/permissions"
        for need in self._needs:
            permissions = ", ".join(missing_permissions(need.permissions, app.permissions))
            events = ", ".join(event for event in need.events if event not in app.events)
            if need is basics:
                grant, subscribe = f"Grant that at {page}", f"Subscribe at {page}"
                yield (
                    fault("permissions", f"missing {permissions}", grant)
                    if permissions
                    else ok("permissions", "granted")
                )
                yield fault("events", f"missing {events}", subscribe) if events else ok("events", "subscribed to")
            elif permissions or events:
                # The permissions may have been granted for another feature, so missing events are not a fault.
                wants = " and ".join(
                    filter(None, (permissions and f"grant {permissions}", events and f"subscribe to {events}"))
                )
                if need.is_standard:
                    yield note(need.name, f"Usher goes without this: {need.purpose}", f"At {page}, {wants}")
                else:
                    yield ok(need.name, f"off. To switch it on, {wants}")
            else:
                yield ok(need.name, f"on: {need.purpose}")

    async def _webhook(self) -> AsyncIterator[Finding]:
        config = await _none_if_404(self._github.getitem("/app/hook/config")) or {}
        if not (url := config.get("url")):
            yield fault("webhook", "has no address", f"Make it active, as https://SERVER/webhook, at {self._app_page}")
            return
        if not config.get("secret"):
            fix = f"Paste GH_SECRET as the webhook secret at {self._app_page}"
            yield fault("webhook", "has no secret, so every delivery is refused", fix)
        if not url.startswith("https://") or str(config.get("insecure_ssl")) == "1":
            yield note("webhook", "is not protected by verified TLS", f"Use https, verified, at {self._app_page}")
        if config.get("content_type") != "json":
            yield note("webhook", "sends forms, which work but are larger than JSON")
        if self._environment.gh_secret:
            yield await self._ping(url)

    async def _ping(self, url: str) -> Finding:
        """Sends a signed ping to the webhook URL. The server does not store pings."""
        move = f"The address should be https://SERVER/webhook. Change it at {self._app_page}"
        try:
            status, _, answer = await self._transport(
                "POST", url, *Delivery("ping", {}).signed(self._environment.gh_secret)
            )
        except Unavailable:
            return fault("webhook", f"{url} does not answer", f"Start the server. {move}")
        if status == 401:
            return fault("webhook", f"{url} refuses this GH_SECRET", "Give the server and the App the same secret.")
        if status >= 300:
            return fault("webhook", f"{url} answers {status}", "See the server's log." if status >= 500 else move)
        if (status, answer) != (202, b"ignored"):
            return fault("webhook", f"{url} answers {status}, but not as Usher does", f"Unless it is a relay: {move}")
        return ok("webhook", f"{url} accepts a delivery signed with GH_SECRET")

    async def _deliveries(self) -> AsyncIterator[Finding]:
        attempts = await _none_if_404(self._github.pages(_Attempt, "/app/hook/deliveries", MAX_DELIVERIES)) or []
        arrived = {each.guid for each in attempts if each.status == "OK"}
        failed = {each.guid: each.status for each in attempts if each.guid not in arrived}
        if not failed:
            yield ok("deliveries", f"the latest {len(arrived)} arrived" if arrived else "none yet")
            return
        cause = Counter(failed.values()).most_common(1)[0][0]
        text = f"{len(failed)} of the latest {len(failed) + len(arrived)} have not arrived ({cause})"
        newest, again = attempts[0], "The server asks for them again by itself."
        if newest.status == "OK":
            yield note("deliveries", f"{text}, but the newest did", again)
        elif newest.status_code == 401:
            yield fault("deliveries", text, f"Paste the server's GH_SECRET as the secret at {self._app_page}. {again}")
        else:
            yield fault("deliveries", text, f"Start the server. {again} Each is shown at {self._app_page}/advanced")

    async def _installed(self, app: _App) -> AsyncIterator[Finding]:
        installations = await self._github.pages(_Installation, "/app/installations", MAX_INSTALLATIONS)
        if not installations:
            yield fault("installation", "the App is installed nowhere", f"Install it at {self._app_page}/installations")
        offered = [need for need in self._needs if not missing_permissions(need.permissions, app.permissions)]
        for each in installations:
            login = each.account.login if each.account else ""
            page = f"{self._settings_url_of(each.account)}/installations/{each.id}"
            waiting = dict.fromkeys(
                name for need in offered for name in missing_permissions(need.permissions, each.permissions)
            )
            if each.suspended_at:
                yield fault("installation", f"{login}: suspended", f"Unsuspend it at {page}")
                continue
            if waiting:
                yield fault(
                    "installation", f"{login} has not accepted {', '.join(waiting)}", f"An owner can accept at {page}"
                )
            else:
                yield ok("installation", f"{login}: {each.repository_selection} repositories")
            if each.repository_selection != "all" and not await self._can_access(each.id, f"{login}/.github"):
                text = f"{login}/.github is out of the App's reach or does not exist, so no shared config applies"
                yield note("shared config", text, f"If it holds one, add it to the App's repositories at {page}")

    async def _can_access(self, installation_id: int, full_name: str) -> bool:
        installation = self._github.installation(installation_id)
        return bool(await _none_if_404(installation.getitem("/repos/{+name}", {"name": full_name})))


async def _none_if_404(request: Any) -> Any:
    try:
        return await request
    except BadRequest as error:
        if error.status_code == 404:
            return None
        raise
