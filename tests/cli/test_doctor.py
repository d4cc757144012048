import asyncio
import json
from datetime import timedelta

import pytest
from aiohttp import web
from msgspec.structs import replace

from bot.admin.doctor import examine
from bot.clock import Clock, ManualClock
from bot.dispatch.feature import needs_of
from bot.dispatch.needs import BASICS
from bot.github.deliveries import Delivery
from bot.listening import listening
from bot.offline.github.model import DeliveryAttempt
from handlers import FEATURES
from tests.postgres import PASSWORD, postgres_url  # noqa: F401
from tests.store.raw import run

NEEDS = needs_of(FEATURES)


@pytest.fixture
def sound(world):
    """The webhook's address is the world's own server."""
    app = world.github.app
    app.events = [event for need in NEEDS for event in need.events]
    app.hook = {"url": f"{world.address}/webhook", "secret": world.environment.gh_secret, "content_type": "json"}
    return world


async def doctor(world, level="fault", clock=None, **changed):
    """Each finding of this level as one line, by subject."""
    environment = replace(world.environment, **changed)
    findings = [each async for each in examine(environment, NEEDS, world.request, clock or Clock())]
    assert all(each.fix for each in findings if each.level == "fault")
    return {each.subject: f"{each.text} {each.fix}" for each in findings if each.level == level}


async def test_a_sound_deployment_has_no_faults_and_the_command_says_so(sound, usher):
    names = "GH_APP_ID", "GH_PRIVATE_KEY", "GH_SECRET", "GH_API_URL", "DATABASE_URL"
    variables = {name: getattr(sound.environment, name.lower()) for name in names}
    before = len(sound.github.requests)

    done = await asyncio.to_thread(usher, "doctor", env=variables)

    assert (done.returncode, done.stderr) == (0, "") and done.stdout.endswith("No faults.\n")
    assert variables["GH_SECRET"] not in done.stdout
    assert {request.method for request in sound.github.requests[before:]} == {"GET"}


def test_with_nothing_set_it_fails_says_what_to_do_and_creates_nothing(usher, tmp_path):
    done = usher("doctor", "--json", env=dict.fromkeys(["GH_APP_ID", "GH_PRIVATE_KEY", "GH_SECRET"], ""))

    faults = [each for each in json.loads(done.stdout)["findings"] if each["level"] == "fault"]
    assert done.returncode == 1 and [each["subject"] for each in faults] == ["App id", "key", "secret"]
    assert not (tmp_path / "usher.db").exists()


async def test_each_wrong_variable_is_the_one_fault(sound):
    cases = [
        ({"gh_app_id": "usher"}, "App id", "neither a number"),
        ({"gh_app_id": "2"}, "App id", "refuses this key"),
        ({"gh_private_key": "not a key"}, "key", "not an RSA key"),
        ({"gh_secret": "another"}, "webhook", "refuses this GH_SECRET"),
        ({"gh_api_url": sound.address}, "App id", "GH_API_URL"),
        ({"database_url": "mysql://made-up"}, "database", "expected sqlite"),
        ({"database_url": "sqlite:///usher.db", "platform": "Heroku"}, "database", "wipes its disk"),
    ]
    for changed, subject, words in cases:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("os.path.ismount", lambda folder: False)
            faults = await doctor(sound, **changed)
        assert list(faults) == [subject] and words in faults[subject]


async def test_a_wrong_clock_and_a_github_that_is_down_are_named(sound):
    assert "behind GitHub's" in (await doctor(sound, clock=ManualClock(Clock().now() - timedelta(hours=1))))["clock"]
    sound.github.fault_for = lambda request: "502" if "deliveries" in request.path else None
    assert list(await doctor(sound)) == ["deliveries"]
    sound.github.fault_for = lambda request: "502"
    assert list(await doctor(sound)) == ["GitHub"]


async def test_a_webhook_that_points_at_any_other_site_is_a_fault(sound):
    async def welcome(request):
        return web.Response(text="Welcome!")

    (site := web.Application()).router.add_post("/webhook", welcome)
    async with listening(site, "127.0.0.1", 0) as elsewhere:
        sound.github.app.hook["url"] = f"{elsewhere}/webhook"
        assert "not as Usher does" in (await doctor(sound))["webhook"]


async def test_the_webhook_is_checked(sound):
    hook = sound.github.app.hook
    del hook["secret"]
    assert "has no secret" in (await doctor(sound))["webhook"]
    hook |= {"url": f"{sound.address}/", "secret": "set", "content_type": "form"}
    assert "should be https://SERVER/webhook" in (await doctor(sound))["webhook"]
    assert "sends forms" in (await doctor(sound, "note"))["webhook"]
    hook.clear()
    assert "has no address" in (await doctor(sound))["webhook"]


async def test_failed_deliveries_are_a_fault_until_one_arrives(sound):
    lost, now = Delivery("pull_request", {}), sound.clock.now()
    sound.github.attempts.append(DeliveryAttempt(lost, now, False, 401))
    assert (
        "1 of the latest 2 have not arrived (Invalid HTTP Response: 401) Paste" in (await doctor(sound))["deliveries"]
    )

    await sound.open()
    assert await doctor(sound) == {} and "deliveries" in await doctor(sound, "note")
    sound.github.attempts.append(DeliveryAttempt(lost, now, True))
    assert "deliveries" in await doctor(sound, "ok")


async def test_choices_are_on_or_off_and_only_the_basics_are_required(sound):
    app, choices = sound.github.app, [need.name for need in NEEDS[1:]]
    assert all(text.startswith("on") for name, text in (await doctor(sound, "ok")).items() if name in choices)
    app.permissions, app.events = dict(BASICS.permissions), list(BASICS.events)
    found = await doctor(sound, "ok")
    missed = await doctor(sound, "note")
    assert all(found[name].startswith("off") for name in choices if name not in ("checks", "threads"))
    assert "when checks fail" in missed["checks"] and "grant checks: read, statuses: read" in missed["checks"]
    assert "pull_request_review_thread" in missed["threads"] and await doctor(sound) == {}

    app.permissions["pull_requests"] = "read"
    app.events.remove("issue_comment")
    faults = await doctor(sound)
    assert "pull_requests: write" in faults["permissions"] and "issue_comment" in faults["events"]
    assert faults["events"].endswith("/organizations/made-up/settings/apps/usher/permissions")


async def test_installations_are_checked(sound):
    installation = sound.repository.installation
    del installation.permissions["actions"]
    assert "made-up has not accepted actions: read, actions: write" in (await doctor(sound))["installation"]
    installation.suspended = True
    assert "suspended" in (await doctor(sound))["installation"]
    sound.github.installations.clear()
    assert "installed nowhere" in (await doctor(sound))["installation"]


async def test_a_shared_config_out_of_reach_is_noted(sound):
    shared = sound.github.add_repository("made-up/.github", installation=None, private=True)
    sound.repository.installation.has_every_repository = False
    assert "made-up/.github is out of the App's reach" in (await doctor(sound, "note"))["shared config"]
    shared.installation = sound.repository.installation
    assert "shared config" not in await doctor(sound, "note")


async def test_postgres_must_answer_and_be_migrated(sound, postgres_url):  # noqa: F811
    assert "usher migrate" in (await doctor(sound, database_url=postgres_url))["database"]
    refused = (await doctor(sound, database_url=postgres_url.replace(PASSWORD, "mistyped")))["database"]
    assert "password authentication failed" in refused and "mistyped" not in refused


async def test_a_newer_database_and_a_file_that_is_none_are_faults(sound, tmp_path):
    (tmp_path / "notes.txt").write_text("not a database " * 100)
    assert "not a database" in (await doctor(sound, database_url=f"sqlite:///{tmp_path}/notes.txt"))["database"]
    await sound.services.database.write(run, "UPDATE usher_version SET version_num = 'later'")
    assert "newer Usher" in (await doctor(sound))["database"]
