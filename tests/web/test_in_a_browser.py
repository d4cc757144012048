import asyncio
import re

from aiohttp import web

from bot.history.jsonl import write_history
from bot.listening import listening
from bot.offline.made_up import made_up_history
from bot.store import inbox
from tests.processes import deployment, until
from tests.web.visiting import MARKUP
from tests.world import START


async def test_setup_creates_an_app_whose_credentials_start_a_server(tab, tmp_path):
    async with deployment(tmp_path) as deployed:
        setup = deployed.launch("setup", "--no-browser")
        await tab.goto((await until(lambda: re.search(r"Open (\S+)\n", setup.log), 60))[1])
        await tab.get_by_label("The server's address").fill("usher.example.com")
        await tab.get_by_label("Organisation").fill("made-up")
        await tab.get_by_label("Where it will run").select_option("Fly.io")
        await tab.get_by_label("rerun").check()
        await tab.get_by_role("button", name="Continue").click()
        await tab.get_by_role("button", name="Create it on GitHub").click()
        await tab.get_by_role("link", name="Create GitHub App for made-up").click()

        assert await tab.inner_text("h1") == "The App made-up-usher is ready"
        await tab.reload()
        assert await tab.inner_text("h1") == "The App made-up-usher is ready"
        assert await setup.ended() == 0
        app, saved = deployed.github.app, dict(line.split("=", 1) for line in (tmp_path / ".env").read_text().split())
        assert (app.permissions["actions"], app.permissions["contents"], app.is_public) == ("write", "read", False)
        assert "fly secrets import < ./.env" in setup.log
        shown = setup.log + await tab.content()
        assert not any(saved[name] in shown for name in ("GH_PRIVATE_KEY", "GH_SECRET", "USHER_PASSWORD"))
        assert not tab.alarms

        server = await deployed.start(**saved)
        deployed.variables["GH_SECRET"] = app.hook["secret"]
        await deployed.install(server, history=[])


async def test_markup_stays_text_pages_fit_a_phone_and_only_the_dashboard_can_retry(tab, watched):
    path = f"src/{MARKUP}`**x**`{'long' * 15}/a.py"
    for _ in range(3):
        merged = await watched.open(files=[path], title=MARKUP)
        await watched.review(merged, "ada")
        await watched.merge(merged, "ada")
    watched.configure(f"'{MARKUP}': 1")
    await watched.open(files=[path], title=f"</a><script>alert(1)</script> {'W' * 150}")
    stuck = await watched.park(error=MARKUP)
    await tab.set_viewport_size({"width": 360, "height": 700})

    async def is_sound(*shown):
        text = await tab.inner_text("main")
        assert [each for each in shown if each not in text] == []
        assert await tab.locator("img, script, strong").count() == 0
        assert await off_screen(tab) == []

    await tab.goto(watched.address)
    await is_sound(MARKUP)
    await tab.get_by_role("link", name="made-up/lantern").click()
    await is_sound("<script>alert(1)</script>", f"#81 {MARKUP}", f"src/{MARKUP}")
    watched.configure("")
    await tab.get_by_role("link", name="Try it").click()
    await tab.get_by_label("Paths").fill(f"{path}\n</textarea>{MARKUP}")
    await tab.get_by_label("Title").fill(f'">{MARKUP}')
    await tab.get_by_role("button", name="Rank reviewers").click()
    await tab.wait_for_selector("#ranking li")
    await is_sound(f"src/{MARKUP}", "would be asked")
    await tab.get_by_role("link", name="Queue").click()
    await is_sound("<script>alert(1)</script>", "nobody has it")
    await tab.get_by_label("A login or a number").fill(MARKUP)
    await tab.keyboard.press("Enter")
    await tab.wait_for_selector("p.notice")
    await is_sound(f"Nothing is waiting for {MARKUP}")
    await tab.get_by_role("link", name="Waits").click()
    await tab.get_by_text("The figures").click()
    await is_sound("Usher installed 2030-03-04", "No review")
    await tab.get_by_role("link", name="Backtest").click()
    await tab.wait_for_selector(".report svg", timeout=120_000)
    await is_sound(MARKUP)
    assert not tab.alarms

    async with listening(_site_that_posts_to(f"{watched.address}/retry"), "127.0.0.1", 0) as elsewhere:
        await tab.goto(elsewhere)
        await tab.get_by_role("button").click()
    assert await tab.inner_text("h1") == "That form did not come from this dashboard"
    assert await watched.services.database.read(inbox.parked)

    await tab.goto(watched.address + watched.place)
    await tab.get_by_role("button", name="Retry").click()
    await tab.wait_for_selector(".pill:text-is('parked')", state="detached")
    await until(lambda: watched.said(stuck), 30)
    await watched.advance(seconds=1)
    await tab.get_by_label("Find by number").fill(str(stuck.number))
    await tab.keyboard.press("Enter")
    await tab.wait_for_url("**?number=*")
    assert await tab.locator("#jobs").count() == 0 and await tab.locator("#threads .title").count() == 1


async def test_the_report_shows_every_value_on_a_phone(tab, usher, tmp_path):
    write_history(tmp_path / "history.jsonl", made_up_history(600, START))
    await asyncio.to_thread(usher, "backtest", "history.jsonl", "--html", "report.html")
    await tab.set_viewport_size({"width": 360, "height": 700})
    await tab.goto((tmp_path / "report.html").as_uri())
    await tab.get_by_text("The figures").click()
    text = await tab.inner_text("main")
    assert await off_screen(tab) == [] and await tab.locator(".chart").count() >= 3
    assert "Busiest reviewer: naming whoever" in text and "Next: usher suggest" in text


async def off_screen(tab):
    """What sticks out of the window at either side, or would have to be scrolled to."""
    return await tab.evaluate("""[...document.querySelectorAll("main *")].filter(each => {
        const box = each.getBoundingClientRect()
        return box.width && (box.left < 0 || box.right > innerWidth + 0.5)
    }).map(each => each.outerHTML.slice(0, 100))""")


def _site_that_posts_to(address):
    async def form(request):
        button = '<button name="all" value="1">Press</button>'
        return web.Response(text=f'<form method="post" action="{address}">{button}</form>', content_type="text/html")

    site = web.Application()
    site.router.add_get("/", form)
    return site
