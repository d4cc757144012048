"""POST /webhook."""

import asyncio
import hmac
from urllib.parse import urlencode

import pytest

from bot.github.deliveries import Delivery
from bot.offline.github.webhooks import about_pull
from bot.store import inbox
from bot.web import uploads


async def post(world, body, algorithm="sha256", secret=None, **headers):
    digest = hmac.new((secret or world.environment.gh_secret).encode(), body, algorithm).hexdigest()
    usual = {"x-github-event": "pull_request", "x-github-delivery": "1", "x-hub-signature-256": f"{algorithm}={digest}"}
    sent = {name: value for name, value in (usual | headers).items() if value is not None}
    status, _, _ = await world.request("POST", f"{world.address}/webhook", sent, body)
    await world.advance(seconds=1)
    return status


def opened(pull, **more):
    return Delivery("pull_request", about_pull(pull, "opened").payload | more).signed("")[1]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"x-hub-signature-256": None}, 401),
        ({"x-hub-signature-256": "sha256=é"}, 401),
        ({"algorithm": "sha1"}, 401),
        ({"secret": "another"}, 401),
        ({"x-github-event": None}, 400),
        ({"x-github-delivery": "upkeep:1"}, 400),
    ],
)
async def test_what_is_not_a_signed_delivery_is_refused(world, options, status):
    pull = world.new_pull()
    assert await post(world, opened(pull), **options) == status
    assert pull.comments == []


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b'{"action": "\xff"}', b'{"a":' + b"[" * 100_000], ids=range(5))
async def test_a_signed_body_that_is_no_payload_is_a_400(world, body):
    assert await post(world, body) == 400


async def test_githubs_published_signature_is_accepted(world):
    await world.restart(gh_secret="It's a Secret to Everybody")
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert await post(world, b"Hello, World!", **{"x-hub-signature-256": signature, "x-github-event": "ping"}) == 202


async def test_a_form_body_is_read(world):
    pull = world.new_pull(title="é + 100%")
    form = urlencode({"payload": opened(pull)}).encode()
    assert await post(world, form, **{"content-type": "application/x-www-form-urlencoded"}) == 202
    assert world.said(pull)


@pytest.mark.filterwarnings("ignore:Sending a large body")
async def test_a_payload_may_be_as_large_as_github_sends_and_no_larger(world):
    pull = world.new_pull()
    assert await post(world, opened(pull, padding="x" * 27_000_000)) == 413
    assert await post(world, opened(pull, padding="x" * 25_000_000)) == 202
    assert world.said(pull)


@pytest.mark.parametrize(
    ("event", "action"), [("star", "created"), ("pull_request", "milestoned"), ("timer", "opened")]
)
async def test_an_event_that_no_handler_wants_is_acknowledged_and_not_stored(world, event, action):
    assert await post(world, opened(world.new_pull(), action=action), **{"x-github-event": event}) == 202
    assert await world.services.database.read(inbox.known, ["1"]) == set()


async def start_upload(world, size):
    reader, writer = await asyncio.open_connection("127.0.0.1", int(world.address.rpartition(":")[2]))
    head = f"POST /webhook HTTP/1.1\r\nHost: x\r\nX-Hub-Signature-256: sha256={'0' * 64}\r\nContent-Length: {size + 1}"
    writer.write(f"{head}\r\n\r\n".encode() + b" " * size)
    await writer.drain()
    return reader, writer


@pytest.mark.filterwarnings("ignore:Sending a large body")
async def test_unfinished_uploads_give_way_to_a_real_delivery(world, monkeypatch):
    monkeypatch.setattr(uploads, "MOST_BYTES", 3_000_000)
    stalled = [await start_upload(world, 1_000_000) for _ in range(5)]
    pull = world.new_pull()
    assert await post(world, opened(pull, padding="x" * 2_500_000)) == 202
    assert world.said(pull)
    for reader, writer in stalled:
        assert b" 408 " in await asyncio.wait_for(reader.readline(), 10)
        writer.close()


async def test_an_upload_that_stalls_is_cut_off(world, monkeypatch):
    monkeypatch.setattr(uploads, "SECONDS_FOR_A_BODY", 0.05)
    reader, writer = await start_upload(world, 10)
    assert b" 408 " in await asyncio.wait_for(reader.readline(), 10)
    writer.close()
