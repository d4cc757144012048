from aiohttp.test_utils import make_mocked_request
from hypothesis import given
from hypothesis import strategies as st

from bot.clock import Clock
from bot.environment import Environment
from bot.web.guard import Guard
from bot.web.guesses import MOST_BY_A_CLIENT, MOST_FROM_AN_ADDRESS
from tests.web.visiting import PASSWORD, basic


async def statuses(world, headers):
    pages = ["/", "/metrics", world.place, f"{world.place}/backtest", f"{world.place}/try"]
    visits = [await world.visit(path, headers=headers) for path in pages]
    visits += [await world.visit(path, {}, headers) for path in ("/retry", f"{world.place}/try")]
    assert not any("lantern" in visit.html for visit in visits)
    return {visit.status for visit in visits}


async def test_every_page_needs_the_password_but_health_does_not(watched):
    assert await statuses(watched, {}) == await statuses(watched, basic(PASSWORD[:-1])) == {401}
    assert (await watched.visit("/readyz", headers={})).status == 200


async def test_without_a_password_the_pages_are_off(watched):
    await watched.restart(usher_password="")
    assert await statuses(watched, {}) == await statuses(watched, basic("")) == {404}


async def test_guessing_is_slowed_but_a_known_browser_still_gets_in(watched):
    cookie = {"cookie": (await watched.visit("/")).headers["set-cookie"].partition(";")[0]}
    for guess in range(MOST_BY_A_CLIENT):
        assert (await watched.visit("/", headers=basic(guess))).status == 401

    assert (await watched.visit("/")).status == 429
    assert (await watched.visit("/", headers=basic(PASSWORD) | cookie)).status == 200
    assert (await watched.visit("/", headers=cookie)).status == 401
    await watched.advance(minutes=1)
    assert (await watched.visit("/")).status == 200


async def test_a_scraper_with_an_old_password_locks_out_nobody(watched):
    for _ in range(3 * MOST_BY_A_CLIENT):
        assert (await watched.visit("/metrics", headers=basic("old"))).status == 401
    assert (await watched.visit("/")).status == 200


async def test_a_guesser_locks_out_no_other_client_and_gains_little_by_posing_as_many(watched):
    async def status(password, forwarded, agent="guesser"):
        return (
            await watched.visit("/", headers=basic(password) | {"X-Forwarded-For": forwarded, "User-Agent": agent})
        ).status

    guesser, other = "1.1.1.1, 10.0.0.1", "2.2.2.2, 10.0.0.1"  # only ever text in a header
    for guess in range(MOST_BY_A_CLIENT):
        await status(guess, guesser)
    assert (await status(PASSWORD, guesser), await status(PASSWORD, guesser, "a browser")) == (429, 200)
    for guess in range(MOST_FROM_AN_ADDRESS):
        await status(guess, f"3.3.3.{guess}, {guesser}")
    assert (await status(PASSWORD, f"3.3.4.0, {guesser}"), await status(PASSWORD, other)) == (429, 200)


async def test_a_form_needs_the_token_which_outlives_a_restart(watched):
    token = (await watched.visit(f"{watched.place}/try")).field("token")
    await watched.restart()

    replies = [await watched.visit("/retry", {"all": 1, "token": each}) for each in ("", "é", token[:-1], token)]

    assert [reply.status for reply in replies] == [403, 403, 403, 303]
    assert (await watched.visit(f"/retry?all=1&token={token}")).status == 405


async def test_pages_allow_no_script_frame_or_outside_asset(watched):
    policy = (await watched.visit("/")).headers["content-security-policy"]
    assert policy.startswith("default-src 'none';") and "frame-ancestors 'none'" in policy and "unsafe" not in policy


@given(st.sampled_from(["Basic ", "basic ", "Bearer ", ""]), st.text())
async def test_no_other_header_lets_anyone_in(scheme, rest):
    guarded = Guard(Environment(usher_password=PASSWORD), Clock()).around(None)
    assert (await guarded(make_mocked_request("GET", "/", {"Authorization": scheme + rest}))).status == 401
