"""The server's limits, each tried past its bound on a real process under a cap, which must go on greeting meanwhile."""

import asyncio
import re
import resource
from contextlib import suppress
from pathlib import Path

import aiohttp
import pytest

from bot.github.deliveries import Delivery
from bot.offline.github.model import Check, DeliveryAttempt, Review
from bot.offline.github.webhooks import about_comment, about_pull
from tests.limits.capped import GB
from tests.processes import deployment, until
from tests.web.visiting import PASSWORD, basic
from tests.world import mentioned

pytestmark = pytest.mark.trained

MOST_MEGABYTES, CPU_SECONDS = 400, 60
SLOW_TO_PARSE = "review @x #1\n\n" + "![" * 9000


async def start_capped(deployed):
    deployed.server = await deployed.start(USHER_PASSWORD=PASSWORD)
    resource.prlimit(deployed.server.pid, resource.RLIMIT_DATA, (GB, GB))
    resource.prlimit(deployed.server.pid, resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


@pytest.fixture
async def served(tmp_path):
    async with deployment(tmp_path) as deployed:
        await start_capped(deployed)
        deployed.repository = await deployed.install(deployed.server)
        yield deployed
        await greeted(deployed)
        server = deployed.server
        peak = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) >> 10
        print(f"[{peak} MB]", end=" ")
        assert peak < MOST_MEGABYTES
        assert "Traceback" not in server.log


async def greeted(served, **details):
    pull = served.new_pull(served.repository, **details)
    assert await served.send(served.server, about_pull(pull, "opened")) == 202
    await until(lambda: served.said(pull))
    return pull


async def say(served, pull, login, text):
    comment = served.github.add_comment(pull, served.github.user(login), text)
    assert await served.send(served.server, about_comment(pull, comment)) == 202
    return comment


async def unfinished_upload(served, size, header):
    reader, writer = await asyncio.open_connection("127.0.0.1", int(served.server.address.rpartition(":")[2]))
    writer.write(
        f"POST /webhook HTTP/1.1\r\nHost: x\r\nX-Hub-Signature-256: sha256={'0' * 64}\r\n{header}\r\n\r\n".encode()
    )
    with suppress(ConnectionError):
        for _ in range(size // 100_000):
            writer.write(b"186a0\r\n" + b" " * 100_000 + b"\r\n")
            await writer.drain()
    return reader, writer


@pytest.mark.parametrize(("count", "size"), [(40, 24_000_000), (800, 1_000_000)])
async def test_unfinished_uploads_hold_bounded_memory_and_are_cut_off(served, count, size):
    uploads = [await unfinished_upload(served, size, "Content-Length: 25000000") for _ in range(count)]
    await greeted(served)
    for reader, writer in uploads:
        assert b" 408 " in await asyncio.wait_for(reader.readline(), 35)
        writer.close()


@pytest.mark.parametrize("header", ["Content-Length: 9000000000", "Transfer-Encoding: chunked"])
async def test_a_body_over_25_mb_is_refused(served, header):
    reader, writer = await unfinished_upload(served, 250_000_000, header)
    assert b" 413 " in await asyncio.wait_for(reader.readline(), 10)
    writer.close()


async def test_a_thread_full_of_slow_comments_is_read_merged_and_learned_in_bounded_time(served):
    pull = served.new_pull(served.repository, body=SLOW_TO_PARSE)
    for number in range(5000):
        served.github.add_comment(pull, pull.author, f"{number} {SLOW_TO_PARSE}".ljust(65_000 if number % 2 else 0))
    assert await served.send(served.server, about_pull(pull, "opened")) == 202
    await greeted(served)
    await until(lambda: served.said(pull), 60)
    pull.merge(served.github.user("ada"), served.github.clock.now())
    assert await served.send(served.server, about_pull(pull, "closed")) == 202
    assert len(served.said(pull)) == 1


async def test_a_strangers_slow_commands_get_few_answers(served):
    pulls = list(served.repository.pulls.values())[:40]
    await asyncio.gather(
        *(say(served, p, "stranger", f"/usher help\n\n{p.number}{SLOW_TO_PARSE[:8000]}") for p in pulls)
    )
    await until(lambda: served.server.log.count('"kind":"issue_comment"') == len(pulls), 60)
    assert sum(bool(served.said(pull)) for pull in pulls) == 20


@pytest.mark.parametrize(
    ("text", "topics"),
    [
        ("".join(f"/usher subscribe t{n}\n\n" for n in range(2500)), 5),
        ("/usher subscribe t1" + "\n" * 60_000 + "/usher subscribe t2", 1),
        ("/usher subscribe t1\n\n" + "*a " * 20_000 + "\n\n/usher subscribe t2", 1),
        ("/usher subscribe t1\n\n" + ">" * 60_000 + " /usher subscribe t2", 1),
    ],
    ids=["commands", "lines", "prose", "nesting"],
)
async def test_only_so_much_of_a_comment_is_read(served, text, topics):
    await say(served, pull := served.repository.pulls[1], "fan", text)
    [reply] = await until(lambda: served.said(pull))
    assert reply.count("is now subscribed") == topics


async def test_30_000_files_and_a_thousand_people_to_tell_give_one_comment_within_githubs_limits(served):
    people = [f"person-{number}" for number in range(1000)]
    served.repository.collaborators |= {served.github.user(login): "write" for login in people}
    config = f"reviewers: {{always: {{src/: {people}}}}}\ntopics: {{teams: {{net: {people[::-1]}}}}}"
    served.repository.files[".github/usher.yml"] = config
    pull = await greeted(served, title="[net]", files=[f"src/parser/{number}.py" for number in range(30_000)])
    [comment] = served.said(pull)
    assert "only 3,000 of the 30,000" in comment
    assert sum(login in people for login in mentioned(comment)) == 30 + 5


async def test_a_commit_with_more_than_2000_checks_is_not_merged(served):
    served.repository.files[".github/usher.yml"] = "merge: on"
    pull = await greeted(served)
    served.repository.checks[pull.head] = [Check(f"job {number}", id=number) for number in range(20_000)]
    pull.add_review(Review(served.github.user("ada"), "APPROVED", pull.head, served.github.clock.now()))
    await say(served, pull, "ada", "/usher merge")
    await until(lambda: "more checks than I can read" in served.said(pull)[-1])


async def test_a_round_of_recovery_reads_10_000_failures_and_asks_for_500(served):
    github = served.github
    github.attempts += [DeliveryAttempt(Delivery("star", {}), github.clock.now(), False) for _ in range(11_000)]
    await served.server.stop()
    await start_capped(served)
    await until(lambda: "asked for failed deliveries again" in served.server.log, 90)
    assert github.to_redeliver == [each.delivery for each in github.attempts[-10_000:][:500]]


@pytest.mark.parametrize(("paths", "status"), [(3000, 200), (3001, 400), (300_000, 413)])
async def test_try_it_takes_3000_paths_in_a_form_of_1_mb(served, paths, status):
    address = f"{served.server.address}/repositories/{served.repository.id}/try"
    async with aiohttp.ClientSession(headers=basic(PASSWORD)) as session:
        token = re.search(r'name="token" value="(\w+)"', await (await session.get(address)).text())[1]
        form = {"token": token, "paths": "\n".join(f"src/{number}.py" for number in range(paths))}
        assert (await session.post(address, data=aiohttp.FormData(form))).status == status


async def test_guesses_from_more_clients_than_are_remembered_hold_bounded_memory(served):
    async with aiohttp.ClientSession() as session:
        for number in range(12_000):
            headers = basic(number) | {
                "X-Forwarded-For": f"11.0.{number >> 8}.{number & 255}",
                "User-Agent": "a" * 4000,
            }
            async with session.get(served.server.address, headers=headers) as reply:
                assert reply.status == 401
        assert (await session.get(served.server.address, headers=basic(PASSWORD))).status == 200
