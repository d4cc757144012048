import asyncio
import html
import json
import re
import signal
import stat
import subprocess
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

import aiohttp
import honcho.environ
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.admin.manifest import checked_plan, permissions_for, web_address
from bot.admin.setup import Setup
from bot.clock import Clock
from bot.dispatch.feature import Need, needs_of
from bot.dispatch.needs import BASICS
from bot.environment import read_environment
from bot.errors import BadInput
from bot.github.hosts import api_of, site_of
from bot.github.transport import Unavailable, over_http
from bot.listening import listening
from handlers import FEATURES
from tests import manifest_flow
from tests.faulty_github import FaultyGitHub
from tests.processes import deployment, until
from tests.web.visiting import Page
from tests.world import app_environment

NEEDS = [*needs_of(FEATURES), Need("novel", "Something new", {"pages": "read"})]
MISTYPED = "http//a.example", "https:/a.example", "https://https://a.example", "https:a.example", "https;//a.example"


class Visit:
    """A browser's part, over plain HTTP."""

    def __init__(self, session, address, setup, github):
        self.session, self.address, self.setup, self.github = session, address, setup, github

    async def get(self, url, headers=None, **query):
        async with self.session.get(url.replace("~", self.address), params=query, headers=headers) as reply:
            return Page(reply.status, reply.headers, await reply.text())

    async def confirm(self, **typed):
        """Returns the link by which GitHub sends the browser back."""
        page = await self.get("~/confirm", state=self.setup.state, address="usher.example.com", **typed)
        action = html.unescape(re.search('action="([^"]+)"', page.html)[1])
        async with self.session.post(action, data={"manifest": page.field("manifest")}) as reply:
            return html.unescape(re.search('href="([^"]+)"', await reply.text())[1])


@pytest.fixture
def setting_up(tmp_path, monkeypatch):
    monkeypatch.setattr(
        manifest_flow, "new_private_key", lambda: app_environment().gh_private_key
    )  # making one is slow

    @asynccontextmanager
    async def start(api_path="", output=tmp_path / ".env", failures=0):
        github, fails = FaultyGitHub(Clock()), [Unavailable("GitHub did not answer")] * failures
        async with listening(github.web_app(), "127.0.0.1", 0) as api, over_http() as request:

            async def transport(*details):
                if fails:
                    raise fails.pop()
                return await request(*details)

            setup = Setup(transport, api + api_path, NEEDS, output, lambda outcome: None)
            async with listening(setup.web_app(), "127.0.0.1", 0) as address, aiohttp.ClientSession() as session:
                yield Visit(session, address, setup, github)

    return start


def saved(path):
    """As `docker --env-file` reads it: no quotes, no escapes."""
    return dict(line.split("=", 1) for line in path.read_text().splitlines())


async def test_the_app_has_only_what_is_standard_and_every_reader_agrees_on_its_file(setting_up, tmp_path):
    async with setting_up() as visit:
        assert (await visit.get(await visit.confirm())).status == 200

    app, file = visit.github.app, tmp_path / ".env"
    assert (app.owner, app.permissions) == ("you", BASICS.permissions | {"checks": "read", "statuses": "read"})
    assert app.events == [*BASICS.events, "status", "check_run", "pull_request_review_thread"]
    assert app.hook["url"] == "https://usher.example.com/webhook"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    shell = ["sh", "-c", "set -a; . ./.env; env"]
    lines = (await asyncio.to_thread(subprocess.check_output, shell, cwd=tmp_path, text=True)).splitlines()
    assert set(file.read_text().splitlines()) <= set(lines)
    assert honcho.environ.parse(file.read_text()) == saved(file)
    environment = read_environment(saved(file))
    assert environment.gh_secret == app.hook["secret"] and environment.private_key() and environment.usher_password


async def test_every_need_is_a_choice_and_enterprise_gets_its_api_address(setting_up, tmp_path):
    async with setting_up("/api/v3") as visit:
        assert "Something new" in (await visit.get("~/", state=visit.setup.state)).text
        await visit.get(await visit.confirm(org="@made-up", **{"with": [need.name for need in NEEDS]}))

    assert (visit.github.app.owner, visit.github.app.permissions) == ("made-up", permissions_for(NEEDS[::-1]))
    assert {"pages": "read", "contents": "write"}.items() <= visit.github.app.permissions.items()
    assert saved(tmp_path / ".env")["GH_API_URL"].endswith("/api/v3")


async def test_a_wrong_state_or_host_is_refused_and_spends_nothing(setting_up, tmp_path):
    async with setting_up() as visit:
        link, state = await visit.confirm(), visit.setup.state
        refused = [await visit.get(each) for each in ("~/", "~/confirm", link.replace(state, "é"))]
        refused.append(await visit.get(link, {"Host": "made-up.example:80"}))

        assert all(page.status == 403 and state not in page.html for page in refused)
        assert (await visit.get("~/created/0", state=state, code="unknown")).status == 400
        assert not (tmp_path / ".env").exists()
        assert [page.status for page in await asyncio.gather(visit.get(link), visit.get(link))] == [200, 200]


@pytest.mark.parametrize("github_takes_it", [True, False])
async def test_an_app_that_comes_without_a_secret_is_given_one(setting_up, tmp_path, github_takes_it):
    async with setting_up() as visit:
        visit.github.makes_webhook_secrets = False
        visit.github.fault_for = lambda request: None if github_takes_it else "502"
        page = await visit.get(await visit.confirm())

    assert (visit.github.app.hook.get("secret") == saved(tmp_path / ".env")["GH_SECRET"]) == github_takes_it
    assert ("Paste GH_SECRET" in page.text) != github_takes_it


async def test_credentials_outlast_an_outage_a_lost_folder_and_a_file_in_the_way(setting_up, tmp_path):
    file = tmp_path / "folder" / ".env"
    async with setting_up(output=file, failures=1) as visit:
        link = await visit.confirm()
        assert [(await visit.get(link)).status for _ in range(2)] == [502, 500]
        file.parent.mkdir()
        file.write_text("mine")
        assert (await visit.get(link)).status == 200

    assert file.read_text() == "mine"
    assert saved(next(iter(visit.setup.outcomes.values())).file)["GH_SECRET"] == visit.github.app.hook["secret"]


async def test_a_mistake_comes_back_with_what_was_typed(setting_up):
    async with setting_up() as visit:
        page = await visit.get("~/confirm", state=visit.setup.state, address="a.example", org='"><b>')
    assert page.status == 400 and "The organisation: expected" in page.text
    assert (page.field("address"), page.field("org")) == ("a.example", '"><b>')


async def test_each_failure_says_that_the_app_exists_gives_the_reason_and_links_to_the_way_on(setting_up):
    async with setting_up() as visit:
        link = await visit.confirm(org="made-up")

        async def refusal(*request):
            return 422, {}, b'{"message": "Name is already taken."}'

        visit.setup._transport = refusal
        page = await visit.get(link)
    assert "GitHub answered 422: Name is already taken." in page.text and "The App exists on GitHub" in page.text
    assert '/organizations/made-up/settings/apps"' in page.html and "Try again" in page.text
    assert re.match(r"The App exists.* at \S+/organizations/made-up/settings/apps,", visit.setup.what_is_left)


async def test_each_tab_keeps_its_own_platform_and_no_apps_key_is_lost(setting_up, tmp_path):
    async with setting_up() as visit:
        fly, docker = await visit.confirm(platform="fly"), await visit.confirm(platform="docker", name="Other")
        assert "fly launch" in (await visit.get(fly)).text
        assert "docker build" in (await visit.get(docker)).text
        assert "fly launch" in (await visit.get(fly)).text
    assert len(list(tmp_path.glob(".env*"))) == 2


async def test_write_access_is_spelt_out_before_it_is_granted(setting_up):
    async with setting_up() as visit:
        usual = {"state": visit.setup.state, "address": "a.example"}
        assert "Write access to your code" in (await visit.get("~/", **usual)).text
        assert "Write access" not in (await visit.get("~/confirm", **usual)).text
        assert "Write access to Actions" in (await visit.get("~/confirm", **usual, **{"with": "rerun"})).text


@pytest.fixture
async def command(tmp_path):
    async with deployment(tmp_path) as deployed:
        process = deployed.launch("setup", "--no-browser")
        address, state = (await until(lambda: re.search(r"Open (\S+)/\?state=(\S+)\n", process.log), 60)).groups()
        yield process, Visit(deployed.session, address, SimpleNamespace(state=state), deployed.github)


async def test_back_and_reload_work_on_the_last_page(command):
    process, visit = command
    await visit.get(link := await visit.confirm())
    await asyncio.sleep(0.5)
    for page in (await visit.get(link), await visit.get("~/confirm", state=visit.setup.state, address="a.example")):
        assert "is ready" in page.text
    assert await process.stop(signal.SIGINT) == 0 and "2. Install the App" in process.log


async def test_a_hanging_github_gives_a_page_and_leaves_the_way_open_to_start_again(setting_up, monkeypatch):
    monkeypatch.setattr("bot.admin.setup.SECONDS_A_PAGE_WAITS", 0.5)
    async with setting_up() as visit:
        visit.github.seconds_for_a_key = 2
        assert "Waiting for GitHub" in (await visit.get(slow := await visit.confirm())).text
        visit.github.seconds_for_a_key = 0
        assert "is ready" in (await visit.get(await visit.confirm())).text
        await until(lambda: not visit.setup.is_waiting_for_a_key)
        assert "is ready" in (await visit.get(slow)).text and len(visit.setup.outcomes) == 2


async def test_success_after_a_refusal_is_success(command):
    process, visit = command
    assert (await visit.get(re.sub(r"code=\w+", "code=wrong", await visit.confirm()))).status == 400
    assert "is ready" in (await visit.get(await visit.confirm())).text
    assert await process.stop(signal.SIGINT) == 0 and "was not saved" not in process.log


async def test_ctrl_c_waits_for_a_slow_key(command, tmp_path):
    process, visit = command
    visit.github.seconds_for_a_key = 1
    page = asyncio.create_task(visit.get(await visit.confirm()))
    await until(lambda: visit.github.app.private_key)
    assert await process.stop(signal.SIGINT) == 0 and "Waiting for it" in process.log
    assert (await page).status == 200 and saved(tmp_path / ".env")["GH_PRIVATE_KEY"]


@pytest.mark.parametrize(
    ("has_confirmed", "told"), [(False, "No App was created"), (True, "the App exists. Delete it at")]
)
async def test_ctrl_c_says_whether_the_app_exists(command, has_confirmed, told):
    process, visit = command
    if has_confirmed:
        await visit.confirm()
    assert await process.stop(signal.SIGINT) == 1 and told in process.log


def test_the_command_will_not_start_over_an_existing_file(usher, tmp_path):
    (tmp_path / ".env").write_text("mine")
    done = usher("setup", "--no-browser")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "never overwritten" in done.stderr


@pytest.mark.parametrize(
    ("typed", "webhook"),
    [
        (" usher.example.com/ ", "https://usher.example.com/webhook"),
        ("HTTPS://usher.example.com/webhook/", "https://usher.example.com/webhook"),
        ("https://relay.example/abc", "https://relay.example/abc"),
    ],
)
def test_the_servers_address_may_be_typed_loosely(typed, webhook):
    plan = checked_plan("https://github.com", typed, "https://github.com/acme/", "", [BASICS])
    assert (plan.webhook_url, plan.name) == (webhook, "acme Usher")
    assert plan.form_address("https://github.com") == "https://github.com/organizations/acme/settings/apps/new"


@pytest.mark.parametrize(
    "typed", ["", "localhost:8080", "http://127.0.0.1", "ftp://a.example", "a b", "a.example:x", *MISTYPED]
)
def test_an_address_that_github_cannot_use_is_refused(typed):
    with pytest.raises(BadInput, match="The server's address"):
        checked_plan("https://github.com", typed, "", "", [BASICS])


@pytest.mark.parametrize(
    ("site_address", "api"),
    [
        ("https://github.com", "https://api.github.com"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://git.example:8443", "https://git.example:8443/api/v3"),
    ],
)
def test_each_kind_of_github_has_its_api(site_address, api):
    assert (api_of(site_address), api_of(f"{site_address}/acme"), api_of(api)) == (api, api, api)
    assert site_of(api) == site_address


@given(st.text() | st.text("htps:/[]%.@a1 $"), st.text(max_size=40))
def test_anything_typed_gives_a_manifest_or_a_refusal(address, word):
    with suppress(BadInput):
        assert not re.search(r"[\s$\"'`;]", api_of(web_address(address, "").geturl()))
        plan = checked_plan("https://github.com", address, word, word, [BASICS])
        assert json.loads(json.dumps(plan.manifest("")))["hook_attributes"]["url"].startswith("http")
