"""The pages of `usher setup`: choose, confirm on GitHub, and come back with the credentials."""

import asyncio
import json
import re
import secrets
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.admin import credentials
from bot.admin.credentials import NewApp
from bot.admin.manifest import Plan, checked_plan, write_access
from bot.admin.platforms import PLATFORMS, Platform
from bot.dispatch.feature import Need
from bot.environment import Environment
from bot.errors import BadInput
from bot.github.hosts import site_of
from bot.github.transport import Transport, Unavailable
from bot.pages.responses import is_same, message, page

SECONDS_A_PAGE_WAITS = 3
_LOOPBACK_HOST = re.compile(r"(?:127\.0\.0\.1|localhost):[0-9]{1,5}")  # any port: a tunnel may change it


class Outcome(NamedTuple):
    slug: str
    install_url: str
    file: Path
    platform: Platform
    github_has_secret: bool


class Choice(NamedTuple):
    """The plan and the platform that were confirmed in one browser tab."""

    plan: Plan
    platform: Platform


class Setup:
    """The set-up web app. Every request must carry the `state` token, which is printed in the terminal."""

    def __init__(
        self, transport: Transport, api_url: str, needs: list[Need], output: Path, on_saved: Callable[[Outcome], None]
    ) -> None:
        self.state = secrets.token_urlsafe(24)
        self.outcomes: dict[str, Outcome] = {}  # by GitHub's code
        self.visited_at = time.monotonic()
        self._transport, self._on_saved = transport, on_saved
        self._api_url, self._site = api_url, site_of(api_url)
        self._given = [needs[0], *(need for need in needs if need.is_standard)]
        self._needs = [need for need in needs if need not in self._given]
        self._output = output
        self._choices: list[Choice] = []
        self._unfinished: dict[str, Choice] = {}  # by the code of an App that exists
        self._unsaved: dict[str, tuple[NewApp, Environment]] = {}
        self._saving: dict[str, asyncio.Task[None]] = {}  # by code, until a page has shown how the task ended

    @property
    def is_waiting_for_a_key(self) -> bool:
        return any(not task.done() for task in self._saving.values())

    @property
    def has_succeeded(self) -> bool:
        return bool(self.outcomes)

    @property
    def what_is_left(self) -> str:
        """The message for someone who stops set-up now, or "" if there is nothing to add."""
        if self._unfinished:
            apps = next(iter(self._unfinished.values())).plan.list_of_apps(self._site)
            if self.outcomes:
                return f"An earlier attempt may have left another App, which you can delete at {apps}."
            return f"The App exists, but its key was not saved. Delete it at {apps}, and run this again."
        if self.outcomes:
            return ""
        if self._choices:
            apps = self._choices[-1].plan.list_of_apps(self._site)
            return f"Nothing was saved. If you confirmed on GitHub, the App exists. Delete it at {apps}."
        return "Stopped. No App was created, and nothing was saved."

    def web_app(self) -> web.Application:
        app = web.Application(middlewares=[self._check_host_and_state])
        for path, handler in (
            ("/", self._choose),
            ("/confirm", self._confirm),
            (r"/created/{choice:\d{1,9}}", self._created),
        ):
            app.router.add_get(path, handler, allow_head=False)
        return app

    @web.middleware
    async def _check_host_and_state(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Checking the Host header prevents DNS rebinding.
        if not _LOOPBACK_HOST.fullmatch(request.headers.get("Host", "")):
            return message(403, "Set-up answers only on this machine", "Open the address that `usher setup` printed.")
        if not is_same(request.query.get("state", ""), self.state):
            return message(403, "This link is not from this set-up", "Open the address that `usher setup` printed.")
        self.visited_at = time.monotonic()
        if self.outcomes and not request.path.startswith("/created/"):
            # Set-up is already done. The visitor may have pressed Back, or be in another tab.
            return self._page("setup_done.html", outcome=next(reversed(self.outcomes.values())))
        return await handler(request)

    def _page(self, template: str, /, **values: Any) -> web.Response:
        return page(template, state=self.state, site=self._site, write_access=write_access, **values)

    async def _choose(self, request: web.Request, refusal: str = "") -> web.Response:
        needs = {"given": self._given, "choices": self._needs}
        status = 400 if refusal else 200
        return self._page(
            "setup_choose.html", status=status, typed=request.query, refusal=refusal, platforms=PLATFORMS, **needs
        )

    async def _confirm(self, request: web.Request) -> web.Response:
        typed = request.query
        needs = [*self._given, *(need for need in self._needs if need.name in typed.getall("with", []))]
        try:
            plan = checked_plan(
                self._site, typed.get("address", ""), typed.get("org", ""), typed.get("name", ""), needs
            )
        except BadInput as error:
            return await self._choose(request, f"{error}.")
        self._choices.append(Choice(plan, PLATFORMS.get(typed.get("platform", ""), PLATFORMS["here"])))
        manifest = plan.manifest(f"http://{request.host}/created/{len(self._choices) - 1}")
        return self._page(
            "setup_confirm.html",
            forms_go_to=f"'self' {self._site} https:",  # GitHub may pass the form on to a sign-in elsewhere
            plan=plan,
            manifest=manifest,
            manifest_text=json.dumps(manifest),
            back=request.rel_url.with_path("/", keep_query=True),
        )

    async def _created(self, request: web.Request) -> web.Response:
        code, place = request.query.get("code", ""), int(request.match_info["choice"])
        if place >= len(self._choices):
            raise web.HTTPNotFound
        choice = self._choices[place]

        def failure(status: int, cause: str, *, can_reload: bool = True) -> web.Response:
            values = {"has_app": bool(code), "reload": can_reload and request.rel_url, "cause": cause}
            return self._page("setup_failed.html", status=status, apps=choice.plan.list_of_apps(self._site), **values)

        if not code:
            return failure(400, "GitHub sent no code", can_reload=False)
        if code not in self.outcomes:
            # GitHub sends the key only once. So a task waits for it, however long that takes and even if the browser
            # leaves.
            task = self._saving[code] = self._saving.get(code) or asyncio.create_task(self._finish(code, choice))
            await asyncio.wait([task], timeout=SECONDS_A_PAGE_WAITS)
            if not task.done():
                return self._page("setup_waiting.html", apps=choice.plan.list_of_apps(self._site))
            self._saving.pop(code, None)
            try:
                task.result()
            except BadInput as error:
                return failure(400, str(error), can_reload=False)
            except Unavailable as error:
                return failure(502, str(error))
            except OSError as error:
                return failure(500, f"`{self._output}`: {error.strerror}. Set-up holds the credentials while it runs")
        return self._page("setup_done.html", outcome=self.outcomes[code])

    async def _finish(self, code: str, choice: Choice) -> None:
        self._unfinished[code] = choice
        self.outcomes[code] = await self._save(code, choice.platform)
        del self._unfinished[code]
        self._on_saved(self.outcomes[code])

    async def _save(self, code: str, platform: Platform) -> Outcome:
        if code not in self._unsaved:
            app = await credentials.exchange_code(self._transport, self._api_url, code)
            self._unsaved[code] = app, credentials.environment_for(app, self._api_url)
        app, environment = self._unsaved[code]
        file = credentials.save(environment, self._output)
        has_secret = app.webhook_secret == environment.gh_secret
        has_secret = has_secret or await credentials.set_webhook_secret(self._transport, environment)
        return Outcome(app.slug, f"{app.html_url}/installations/new", file, platform, has_secret)
