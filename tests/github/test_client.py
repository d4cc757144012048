import pytest

from bot.clock import ManualClock
from bot.errors import Later
from bot.github.client import Client
from bot.github.transport import Unavailable
from tests.world import START


def count(world, ending):
    return sum(request.path.endswith(ending) for request in world.github.requests)


def client_of(replies, base_url="http://127.0.0.1"):
    sent = []

    async def transport(method, url, headers, body):
        sent.append(url)
        status, reply_headers, content = replies.pop(0)
        return status, {"content-type": "application/json"} | reply_headers, content

    async def authorize(rejected):
        return "token t"

    return Client(transport, base_url, ManualClock(START), authorize), sent


async def test_a_token_is_kept_until_shortly_before_it_expires(world):
    await world.open()
    assert count(world, "access_tokens") == 1
    await world.advance(minutes=56)
    await world.open()
    assert count(world, "access_tokens") == 2


async def test_a_revoked_token_is_replaced_at_once(world):
    world.github.tokens.clear()
    assert world.said(await world.open())


@pytest.mark.parametrize(
    ("base_url", "address"),
    [("http://127.0.0.1/api/v3", "http://127.0.0.1/api/graphql"), ("http://127.0.0.1", "http://127.0.0.1/graphql")],
)
async def test_the_graphql_address_follows_from_the_rest_one(base_url, address):
    client, sent = client_of([(200, {}, b'{"data": {}}')], base_url)
    await client.query(dict, "query A { a }")
    assert sent == [address]


async def test_a_next_page_on_another_host_is_not_followed():
    client, sent = client_of([(200, {"link": '<http://127.0.0.10/list?page=2>; rel="next"'}, b"[1]")])
    with pytest.raises(Unavailable):
        await client.pages(int, "/list", 10)
    assert len(sent) == 1


async def test_a_limit_that_names_no_time_is_waited_out_for_longer_each_time():
    client, _ = client_of([(429, {}, b"{}"), (403, {}, b'{"message": "secondary rate limit"}'), (429, {}, b"{}")])
    waits = []
    for _ in range(3):
        before = client.clock.now()
        with pytest.raises(Later) as wait:
            await client.getitem("/x")
        waits.append((wait.value.at - before).total_seconds())
        await client.sleep(waits[-1])
    assert waits == [60, 120, 240]


@pytest.mark.parametrize(
    "reply",
    [
        (520, {}, b""),
        (200, {}, b"<html>"),
        (
            200,
            {},
            b'{"data": {"repository": null}, "errors": [{"message": "Something went wrong", "path": ["repository"]}]}',
        ),
    ],
)
async def test_a_broken_answer_never_passes_for_an_empty_one(reply):
    with pytest.raises(Unavailable):
        await client_of([reply])[0].query(dict, "query A { a }")
