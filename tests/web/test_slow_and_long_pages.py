"""Pages in a browser at a phone's width, with many pull requests, and with a GitHub that is slow or fails."""

import os
from datetime import timedelta
from pathlib import Path

import pytest

from bot.offline.github.model import Review
from tests.web.test_in_a_browser import off_screen
from tests.world import PARSER, START


@pytest.fixture
async def phone(tab, monkeypatch):
    monkeypatch.setattr("bot.web.readings.SECONDS_A_PAGE_WAITS", 0.2)
    await tab.set_viewport_size({"width": 360, "height": 700})
    yield tab
    assert not tab.alarms


async def shows(tab, words, picture):
    """Waits for the words. If PICTURES names a folder, it saves the page there for someone to look at."""
    await tab.get_by_text(words).first.wait_for(timeout=40_000)
    assert await off_screen(tab) == []
    if folder := os.environ.get("PICTURES"):
        await tab.screenshot(path=Path(folder, f"{picture}.png"), full_page=True)


async def test_every_one_of_650_open_pull_requests_can_be_reached(phone, watched):
    pulls = [watched.new_pull(created_at=START - timedelta(hours=650 - n), draft=n % 5 == 0) for n in range(650)]
    await phone.goto(f"{watched.address}{watched.place}/queue")
    await shows(phone, "Page 1 of 13", "queue")
    assert (await phone.inner_text("nav.counts")).split()[:3] == ["650", "All", "520"]
    await phone.get_by_role("link", name="130 Waiting for the author").click()
    await phone.get_by_role("link", name="Last").click()
    await shows(phone, f"#{pulls[645].number}", "queue-last-page")
    await phone.get_by_label("A login or a number").fill(f"#{pulls[-1].number}")
    await phone.keyboard.press("Enter")
    await phone.wait_for_url("**for=*")
    assert await phone.locator(".title").all_inner_texts() == [f"#{pulls[-1].number} A change"]


@pytest.mark.parametrize(("page", "rows"), [("queue?for=ada", "With ada"), ("waiting", "Everyone")])
@pytest.mark.parametrize("fault", [None, "403"])
async def test_a_slow_github_ends_in_the_rows_or_in_the_error(phone, watched, page, rows, fault):
    await watched.open()
    watched.github.seconds_a_request, watched.github.fault_for = 0.4, lambda request: fault
    await phone.goto(address := f"{watched.address}{watched.place}/{page}")
    await shows(phone, "Reading the pull requests", "reading")
    await shows(phone, "Resource not accessible" if fault else rows, f"slow-{page[:5]}-{fault}")
    assert phone.url == address and await phone.locator("meta[http-equiv=refresh]").count() == 0


async def test_one_queue_goes_on_without_a_repository_that_cannot_be_read(phone, watched):
    for name in ("made-up/kite", "made-up/closed", "other/boat"):
        await watched.install(repository := watched.add_project(name))
        await watched.open(repository=repository)
    watched.github.fault_for = lambda r: (
        "403" if r.body and r.body.get("variables", {}).get("name") == "closed" else None
    )
    await watched.visit("/queue")
    await phone.goto(watched.address)
    await phone.get_by_role("link", name="Queue").click()
    await shows(phone, "other/boat#81", "one-queue")
    await phone.get_by_role("link", name="made-up", exact=True).click()
    await shows(phone, "1 could not be read", "one-queue-of-an-owner")
    assert await phone.locator(".title").all_inner_texts() == ["made-up/kite#81 A change"]


async def test_waits_that_halve_show_as_one_comparison(phone, watched):
    for day in range(-150, 100):
        opened_at = START + timedelta(days=day, minutes=1)
        pull = watched.new_pull(f"author{day % 90}", created_at=opened_at)
        hours = (8 + day % 5) / (2 if day >= 0 else 1)
        if day % 7:
            pull.add_review(
                Review(watched.github.user("ada"), "APPROVED", pull.head, opened_at + timedelta(hours=hours))
            )
    watched.clock.moment += timedelta(days=101)
    await phone.goto(f"{watched.address}{watched.place}/waiting")
    await shows(phone, "shorter since the installation", "waits")
    assert "the median of 100 pull requests" in await phone.inner_text("#comparison")


async def test_try_it_and_activity_say_why_there_is_nothing(phone, watched):
    await phone.goto(f"{watched.address}{watched.place}/try")
    await phone.get_by_label("Paths").fill(PARSER[0])
    await phone.get_by_label("Title").fill("WIP: lexer")
    await phone.get_by_role("button", name="Rank reviewers").click()
    await shows(phone, "Nobody would be asked", "try")
    await phone.goto(f"{watched.address}{watched.place}?number=lexer")
    await shows(phone, "neither a number", "activity")


async def test_the_backtest_never_shows_the_figures_of_an_earlier_config(phone, watched):
    await phone.goto(f"{watched.address}{watched.place}/backtest")
    await shows(phone, "Under today's config", "backtest")
    assert "ada" in await phone.inner_text(".bars")
    watched.configure("reviewers: {never: [ada]}")
    await phone.goto(f"{watched.address}{watched.place}/backtest")
    await shows(phone, "Under today's config", "backtest-under-never")
    assert "ada" not in await phone.inner_text(".bars")
