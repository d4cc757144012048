"""The server's routes."""

from functools import partial

from aiohttp import web

from bot.jobs.services import Services
from bot.store import inbox
from bot.store.database import DatabaseDown
from bot.web.dashboard import Dashboard
from bot.web.guard import LARGEST_FORM
from bot.web.uploads import Uploads
from bot.web.webhook import receive


def make_app(services: Services) -> web.Application:
    app = web.Application(client_max_size=LARGEST_FORM + 1)
    app.router.add_post("/webhook", partial(receive, services, Uploads()))
    app.router.add_get("/healthz", _alive)
    app.router.add_get("/readyz", partial(_ready, services))
    Dashboard(services).add_to(app)
    return app


async def _alive(request: web.Request) -> web.Response:
    return web.Response(text="alive")


async def _ready(services: Services, request: web.Request) -> web.Response:
    try:
        await services.database.read(inbox.known, [""])
    except DatabaseDown:
        return web.Response(status=503, text="the database is down")
    if not services.runner.is_working():
        return web.Response(status=503, text="the worker is not running")
    return web.Response(text="ready")
