import html
import multiprocessing
import re
import time

from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy.exc import OperationalError

from bot.offline.github.webhooks import about_installation
from bot.pages.rendering import with_code_spans
from bot.records.preferences import WhyNot
from bot.records.progress import Progress
from bot.store import erasing, inbox, repositories
from bot.web import backtests, dashboard
from bot.web.trial import typed_paths
from tests.processes import until
from tests.world import DOCS


async def test_a_repository_shows_who_was_suggested_why_and_whether_they_reviewed(watched):
    reviewed, missed = await watched.open(title="Mend the lexer"), await watched.open(files=DOCS)
    await watched.open()
    await watched.review(reviewed, "ada")
    await watched.merge(missed, "tomas")
    await watched.say(reviewed, "mei", "/usher optout")
    watched.github.points_left = 1234

    text = (await watched.visit(watched.place)).text

    assert re.search(r"#81 Mend the lexer just now a ada \d+% reviewed \d+ of .*? ago reviewed", text)
    assert "did review 50% 1 of 2 settled; 1 still waiting" in text
    assert "mei has opted out reviewed 0 of 1" in text
    assert "GraphQL 1,234 of 5,000 left" in text
    assert "made-up/lantern 81 merges learned 3 pull requests in 30 days 50%" in (await watched.visit("/")).text


async def test_config_errors_and_an_import_under_way_are_shown(watched):
    watched.configure("reviewers:\n  max: many\n")
    await watched.open()
    await watched.services.database.write(repositories.update, watched.repository.id, progress=Progress(read=150))

    text = (await watched.visit(watched.place)).text

    assert "Config error .github/usher.yml, line 2, reviewers.max" in text
    assert "importing: 150 of at most 2,000 read" in text
    assert "Importing needs attention" in (await watched.visit("/")).text


async def test_long_lists_are_paged_or_searched(watched, monkeypatch):
    monkeypatch.setattr(dashboard, "THREADS_A_PAGE", 1)
    monkeypatch.setattr(dashboard, "MOST_REPOSITORIES", 1)
    await watched.open(title="The first")
    await watched.open(title="The second")
    other = watched.github.add_repository("made-up/other")
    await watched.deliver(about_installation(other.installation, "added", other))

    newest, older = await watched.visit(watched.place), await watched.visit(f"{watched.place}?before=82")

    assert "The second" in newest.text and "The first" not in newest.text and "?before=82" in newest.html
    assert "The first" in older.text and "Older" not in older.text
    assert "1 more" in (await watched.visit("/")).text
    assert "made-up/other" in (await watched.visit("/?q=OTH")).text
    assert "no merged changes" in await _backtest(watched, f"/repositories/{other.id}")


async def test_odd_addresses_are_never_server_errors(watched):
    paths = ["/repositories/1", f"/repositories/{'9' * 30}", f"{watched.place}?before={'9' * 30}", "/?q=%00%ff"]
    assert [(await watched.visit(path)).status for path in paths] == [404, 404, 200, 200]


async def test_the_page_stands_when_github_is_down(watched):
    watched.github.fault_for = lambda request: "502"
    assert "GitHub did not say" in (await watched.visit(watched.place)).text


async def test_a_database_that_is_down_is_told_and_the_counters_remain(watched, monkeypatch):
    def refuse():
        raise OperationalError("", None, OSError("down"))

    monkeypatch.setattr(watched.services.database.engine, "connect", refuse)

    assert (await watched.visit("/")).status == 503
    assert "usher_database_up 0" in (await watched.visit("/metrics")).html


async def test_retry_runs_one_parked_job_or_all(watched):
    first, second = await watched.park(), await watched.park()
    job = next(job for job in await watched.services.database.read(inbox.parked) if job.key.endswith(":81"))

    reply = await watched.submit("/retry", guid=job.guid, repository="//elsewhere")
    await watched.advance(seconds=1)

    assert (reply.status, reply.headers["location"]) == (303, "/")
    assert watched.said(first) and not watched.said(second)
    await watched.submit("/retry", all=1)
    await watched.advance(seconds=1)
    assert watched.said(second)


async def test_metrics_count_the_inbox(watched):
    await watched.park()

    families = text_string_to_metric_families((await watched.visit("/metrics")).html)
    values = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}

    assert (values["usher_inbox_jobs", "parked"], values["usher_inbox_jobs", "due"]) == (1, 0)
    assert values["usher_deliveries_total", "stored"] >= 2


async def test_the_try_it_box_passes_over_the_never_list_and_opt_outs(watched):
    async def ranking(paths, **form):
        text = (await watched.submit(f"{watched.place}/try", paths=paths, **form)).text
        return text.partition("Who would be asked")[2]

    assert re.search(r"ada \d+% [^%]* would be asked", await ranking("./src/parser/lexer.py\r\n\r\n"))
    assert "ada" not in await ranking("src/parser/lexer.py", author="@Ada")
    watched.configure("reviewers: {never: [Ada]}")
    await watched.say(await watched.open(), "lin", "/usher optout")
    writes = sum(request.is_write for request in watched.github.requests)

    verdicts = await ranking("src/parser/lexer.py")

    assert f"ada {WhyNot.NEVER} passed over" in verdicts and "lin has opted out passed over" in verdicts
    assert sum(request.is_write for request in watched.github.requests) == writes


async def test_the_try_it_box_refuses_nothing_and_too_much(watched):
    sizes = {"": "Give some paths", "\n".join(map(str, range(3001))): "at most 3,000", "a" * 1_000_001: "too large"}
    for paths, refusal in sizes.items():
        page = await watched.submit(f"{watched.place}/try", paths=paths)
        assert page.status in (400, 413) and refusal in page.text


async def _backtest(watched, place):
    async def finished():
        text = (await watched.visit(f"{place}/backtest")).text
        return "Replaying the history" not in text and "being added" not in text and text

    return await until(finished, 120)


async def test_a_backtest_is_kept_until_the_history_changes_and_never_shows_the_forgotten(watched, monkeypatch):
    runs, run = [], backtests._in_a_process
    monkeypatch.setattr(backtests, "_in_a_process", lambda *call: runs.append(call) or run(*call))

    assert " kenji " in await _backtest(watched, watched.place)
    assert " of 80, each knowing" in await _backtest(watched, watched.place)
    assert len(runs) == 1

    await watched.services.database.write(erasing.forget, "kenji")
    assert "kenji" not in (await watched.visit(f"{watched.place}/backtest")).text
    assert "kenji" not in await _backtest(watched, watched.place)


async def test_stopping_the_server_ends_a_backtest_under_way(watched, monkeypatch):
    run = backtests._in_a_process
    monkeypatch.setattr(backtests, "_in_a_process", lambda *call: run(time.sleep, 60))
    monkeypatch.setattr(backtests, "SECONDS_A_PAGE_WAITS", 0)
    assert "Replaying the history" in (await watched.visit(f"{watched.place}/backtest")).text
    [process] = await until(multiprocessing.active_children)

    await watched.stop()

    assert not process.is_alive()


async def test_a_failed_backtest_is_told(watched, monkeypatch):
    monkeypatch.setattr(backtests, "backtest_records", divmod)
    assert "The backtest failed" in await _backtest(watched, watched.place)


@given(st.text(alphabet="`<>&\"'*[]()!\\ a\n"))
def test_only_code_spans_come_of_a_reason(text):
    assert not re.search("[<>]", re.sub("</?code>", "", with_code_spans(text)))
    assert "`" in text or html.unescape(with_code_spans(text)) == text


@given(
    st.lists(st.sampled_from(["a", "src/", "src/a b.py", ".github/é"]), unique=True), st.sampled_from(["", "./", "/"])
)
def test_paths_are_read_however_they_were_pasted(paths, start):
    assert typed_paths("\ufeff" + "\r\n\r\n".join(f" {start}{path} ".replace("/", "\\") for path in paths)) == paths
