"""The pages of `usher setup`: choose, confirm on GitHub, and come back with the credentials."""

import asyncio
import json
import re
import secrets
from pathlib import Path
from typing import Any, NamedTuple

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.admin import credentials
from bot.admin.credentials import NewApp
from bot.admin.manifest import checked_plan
from bot.admin.platforms import PLATFORMS, Platform
from bot.dispatch.feature import Need
from bot.environment import Environment
from bot.errors import BadInput
from bot.github.hosts import site_of
from bot.github.transport import Transport, Unavailable
from bot.pages.responses import is_same, message, page

_LOOPBACK_HOST = re.compile(r"(?:127\.0\.0\.1|localhost):[0-9]{1,5}")  # any port: a tunnel may change it


class Outcome(NamedTuple):
    slug: str
    install_url: str
    file: Path
    platform: Platform
    github_has_secret: bool


class Setup:
    """The set-up web app. Every request must carry the `state` token, which is printed in the terminal."""

    def __init__(self, transport: Transport, api_url: str, needs: list[Need], output: Path) -> None:
        self.state = secrets.token_urlsafe(24)
        self.finished = asyncio.Event()
        self.outcome: Outcome | None = None
        self.save_lock = asyncio.Lock()
        self.unsaved: tuple[NewApp, Environment] | None = None
        self._transport = transport
        self._api_url, self._site = api_url, site_of(api_url)
        self._basics, *self._choices = needs
        self._output = output
        self._platform = PLATFORMS["here"]

    def web_app(self) -> web.Application:
        app = web.Application(middlewares=[self._check_host_and_state])
        for path, handler in (("/", self._choose), ("/confirm", self._confirm), ("/created", self._created)):
            app.router.add_get(path, handler, allow_head=False)
        return app

    @web.middleware
    async def _check_host_and_state(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Checking the Host header prevents DNS rebinding.
        if not _LOOPBACK_HOST.fullmatch(request.headers.get("Host", "")):
            return message(403, "Set-up answers only on this machine", "Open the address that `usher setup` printed.")
        if not is_same(request.query.get("state", ""), self.state):
            return message(403, "This link is not from this set-up", "Open the address that `usher setup` printed.")
        return await handler(request)

    def _page(self, template: str, /, **values: Any) -> web.Response:
        return page(template, state=self.state, site=self._site, **values)

    async def _choose(self, request: web.Request, refusal: str = "") -> web.Response:
        needs = {"basics": self._basics, "choices": self._choices}
        status = 400 if refusal else 200
        return self._page(
            "setup_choose.html", status=status, typed=request.query, refusal=refusal, platforms=PLATFORMS, **needs
        )

    async def _confirm(self, request: web.Request) -> web.Response:
        typed = request.query
        needs = [self._basics, *(need for need in self._choices if need.name in typed.getall("with", []))]
        try:
            plan = checked_plan(
                self._site, typed.get("address", ""), typed.get("org", ""), typed.get("name", ""), needs
            )
        except BadInput as error:
            return await self._choose(request, f"{error}.")
        self._platform = PLATFORMS.get(typed.get("platform", ""), self._platform)
        manifest = plan.manifest(f"http://{request.host}/created")
        return self._page(
            "setup_confirm.html",
            forms_go_to=f"'self' {self._site} https:",  # GitHub may pass the form on to a sign-in elsewhere
            plan=plan,
            manifest=manifest,
            manifest_text=json.dumps(manifest),
            back=request.rel_url.with_path("/", keep_query=True),
        )

    async def _created(self, request: web.Request) -> web.Response:
        async with self.save_lock:
            try:
                self.outcome = self.outcome or await self._save(request.query.get("code", ""))
            except BadInput as error:
                return message(
                    400, "No credentials received", f"{error}. If the App exists, delete it and start again."
                )
            except Unavailable as error:
                return message(502, "No credentials received yet", f"{error}. Reload this page within the hour.")
            except OSError as error:
                advice = "Set-up holds them while it runs. Fix that, and reload this page."
                return message(
                    500, "The credentials are not saved yet", f"`{self._output}`: {error.strerror}. {advice}"
                )
        self.finished.set()
        return self._page("setup_done.html", outcome=self.outcome)

    async def _save(self, code: str) -> Outcome:
        if not self.unsaved:
            if not code:
                raise BadInput("GitHub sent no code")
            app = await credentials.exchange_code(self._transport, self._api_url, code)
            self.unsaved = app, credentials.environment_for(app, self._api_url)
        app, environment = self.unsaved
        file = credentials.save(environment, self._output)
        self.unsaved = None
        has_secret = app.webhook_secret == environment.gh_secret
        has_secret = has_secret or await credentials.set_webhook_secret(self._transport, environment)
        return Outcome(app.slug, f"{app.html_url}/installations/new", file, self._platform, has_secret)
