"""Visiting Usher's pages: over plain HTTP, and with the Chromium on PATH."""

import base64
import html
import os
import re
import shutil
from typing import NamedTuple
from urllib.parse import urlencode

import pytest

from bot.offline.github.webhooks import about_pull
from bot.store import inbox
from tests.world import World

PASSWORD = "a made-up pässword"
MARKUP = "<img src=x onerror=alert(1)>"
_OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync"
)


class Page(NamedTuple):
    status: int
    headers: dict
    html: str

    @property
    def text(self):
        return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", self.html)).split())

    def field(self, name):
        return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', self.html)[1])


def basic(password):
    return {"authorization": f"Basic {base64.b64encode(f'anyone:{password}'.encode()).decode()}"}


class Watched(World):
    """A world whose dashboard is on."""

    async def visit(self, path, form=None, headers=None):
        sent = (basic(PASSWORD) if headers is None else headers) | {"content-type": "application/x-www-form-urlencoded"}
        method, body = ("GET", b"") if form is None else ("POST", urlencode(form).encode())
        status, received, content = await self.request(method, self.address + path, sent, body)
        return Page(status, received, content.decode())

    @property
    def place(self):
        return f"/repositories/{self.repository.id}"

    async def submit(self, path, **form):
        return await self.visit(path, form | {"token": (await self.visit(f"{self.place}/try")).field("token")})

    async def park(self, error="RuntimeError: made up", **details):
        """A new pull request whose job has failed for good."""
        self.fail_next("502", when=lambda request: request.path == "Thread", times=2)  # in full, and smaller
        pull = self.new_pull(**details)
        await self.send(about_pull(pull, "opened"))
        await self.advance(seconds=0)
        [job] = await self.services.database.read(inbox.failing)
        job.error = error
        await self.services.database.write(inbox.put_back, job, parked=True)
        return pull


@pytest.fixture
async def watched(tmp_path, migrated_file):
    world = Watched(f"sqlite:///{shutil.copy(migrated_file, tmp_path / 'usher.db')}")
    await world.restart(usher_password=PASSWORD)
    await world.install()
    yield world
    await world.stop()


@pytest.fixture
async def tab():
    """It knows the password. Anything that a page is refused, or a dialog that it opens, is in `tab.alarms`."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        why = "Chromium is not installed (apt-get install chromium)"
        (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)(why)
    from playwright.async_api import async_playwright

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=_OFFLINE.split())
        page = await browser.new_page(http_credentials={"username": "anyone", "password": PASSWORD})
        page.alarms = []
        page.on("console", lambda entry: "Content Security Policy" in entry.text and page.alarms.append(entry.text))
        page.on("dialog", lambda dialog: page.alarms.append(dialog.message) or dialog.dismiss())
        yield page
        await browser.close()
