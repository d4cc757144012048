"""The offline GitHub's pages for creating an App from a manifest."""

import asyncio
import json
import re
import secrets
from html import escape

from aiohttp import web
from yarl import URL

from bot.offline.github.keys import new_private_key
from bot.offline.github.model import App

# GitHub refuses a manifest with an event that no permission covers.
_PERMISSION_FOR = {
    "pull_request_review_thread": "pull_requests",
    "pull_request": "pull_requests",
    "pull_request_review": "pull_requests",
    "pull_request_review_comment": "pull_requests",
    "issue_comment": "issues",
    "issues": "issues",
    "repository": "metadata",
    "status": "statuses",
    "check_run": "checks",
}


class ManifestFlow:
    def __init__(self, github) -> None:
        self._github = github
        self._by_code: dict[str, App] = {}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/settings/apps/new", self._confirm_manifest),
            web.post("/organizations/{owner}/settings/apps/new", self._confirm_manifest),
            web.post("/app-manifests/{code}/conversions", self._convert),
            web.post("/api/v3/app-manifests/{code}/conversions", self._convert),
        ]

    async def _confirm_manifest(self, request: web.Request) -> web.Response:
        manifest = json.loads(str((await request.post())["manifest"]))
        permissions, events = manifest["default_permissions"], manifest["default_events"]
        if "url" not in manifest or any(_PERMISSION_FOR.get(event) not in permissions for event in events):
            raise web.HTTPUnprocessableEntity(text="Invalid GitHub App configuration")
        code, owner = secrets.token_hex(20), request.match_info.get("owner", "you")
        self._by_code[code] = App(
            name=manifest["name"],
            owner=owner,
            is_public=manifest.get("public", False),
            permissions=permissions,
            events=events,
            hook={"url": manifest["hook_attributes"]["url"], "content_type": "json", "insecure_ssl": "0"},
        )
        back = URL(manifest["redirect_url"]).update_query(code=code, state=request.query.get("state", ""))
        link = f'<a href="{escape(str(back))}">Create GitHub App for {escape(owner)}</a>'
        return web.Response(text=f"<!doctype html><title>The offline GitHub</title>{link}", content_type="text/html")

    async def _convert(self, request: web.Request) -> web.Response:
        github = self._github
        if not (app := self._by_code.pop(request.match_info["code"], None)):
            return web.json_response({"message": "Not Found"}, status=404)
        github.app, github.slug = app, re.sub(r"\W+", "-", app.name.lower())
        app.private_key = new_private_key()
        if github.makes_webhook_secrets:
            app.hook["secret"] = secrets.token_hex(20)
        await asyncio.sleep(self._github.seconds_for_a_key)  # the code is spent by now, as on GitHub
        named = {"id": 1, "slug": github.slug, "html_url": f"{request.url.origin()}/apps/{github.slug}"}
        return web.json_response(named | {"pem": app.private_key, "webhook_secret": app.hook.get("secret")}, status=201)
