"""Real processes: starting, refusing to start, stopping, crashing, and sharing a database."""

# ruff: noqa: F811

import asyncio
import signal

import pytest

from bot.offline.github.model import Review
from bot.offline.github.webhooks import about_comment, about_pull
from bot.store import changes, inbox
from tests.postgres import PASSWORD, postgres  # noqa: F401
from tests.processes import deployment, until


@pytest.fixture
async def on_sqlite(tmp_path):
    async with deployment(tmp_path) as deployed:
        yield deployed


@pytest.fixture
async def on_postgres(tmp_path, postgres):
    async with deployment(tmp_path, postgres.new_database(migrated=True)) as deployed:
        yield deployed


async def refusal(process):
    assert await process.ended() == 2, process.log
    [line] = process.log.splitlines()
    return line


def secrets_in_logs(deployed):
    key_lines = deployed.variables["GH_PRIVATE_KEY"].splitlines()[1:-2]
    secrets = [PASSWORD, deployed.variables["GH_SECRET"], "eyJ", *key_lines, *deployed.github.tokens]
    return [secret for secret in secrets for process in deployed.processes if secret in process.log]


async def handle(deployed, server, delivery):
    assert await deployed.send(server, delivery) == 202
    await until(lambda: any(e.get("guid") == delivery.guid and e["event"] == "done" for e in server.entries()))


async def test_kill_9_before_and_during_the_write_gives_exactly_one_comment(on_sqlite):
    deployed, github = on_sqlite, on_sqlite.github
    server = await deployed.start()
    pull = deployed.new_pull(await deployed.install(server))
    github.seconds_a_request = 60
    assert await deployed.send(server, about_pull(pull, "opened")) == 202
    await server.kill()
    assert pull.comments == []

    github.seconds_a_request = 0
    github.fault_for = lambda request: server.send_signal(signal.SIGKILL) if request.is_write else None
    server = deployed.launch("serve")
    assert await server.ended() == -signal.SIGKILL

    github.fault_for = lambda request: None
    server = await deployed.start()
    await until(lambda: any(entry.get("kind") == "pull_request" for entry in server.entries()))
    assert len(deployed.said(pull)) == sum(request.is_write for request in github.requests) == 1
    assert secrets_in_logs(deployed) == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
async def test_a_stop_finishes_the_work_in_hand_however_often_it_is_asked_for(on_sqlite, number):
    server = await on_sqlite.start()
    pull = on_sqlite.new_pull(await on_sqlite.install(server))
    on_sqlite.github.seconds_a_request = 0.05
    assert await on_sqlite.send(server, about_pull(pull, "opened")) == 202
    server.send_signal(number)
    await asyncio.sleep(0.02)
    assert await server.stop(number) == 0
    assert len(on_sqlite.said(pull)) == 1
    assert [entry["level"] for entry in server.entries()] == ["info"] * len(server.log.splitlines())


@pytest.mark.parametrize(
    ("command", "variables", "cause"),
    [
        ("serve", {"GH_SECRET": " "}, "GH_SECRET: not set"),
        ("serve", {"DYNO": "web.1", "DATABASE_URL": "sqlite:////usher-nowhere/usher.db"}, "Heroku wipes its disk"),
        ("worker", {}, "further workers need PostgreSQL"),
    ],
)
async def test_what_would_be_unsafe_does_not_start(on_sqlite, tmp_path, command, variables, cause):
    assert cause in await refusal(on_sqlite.launch(command, **variables))
    assert not (tmp_path / "usher.db").exists()


async def test_a_second_server_on_one_sqlite_file_is_refused_but_commands_work_beside_the_first(on_sqlite):
    server = await on_sqlite.start()
    repository = await on_sqlite.install(server)
    await handle(on_sqlite, server, about_pull(before := on_sqlite.new_pull(repository), "opened"))
    second, forget = on_sqlite.launch("serve"), on_sqlite.launch("forget", "@Ada")
    assert "another Usher is serving from this SQLite file" in await refusal(second)
    assert (await forget.ended(), forget.log) == (0, "Erased Ada from 16 changes.\n")
    await handle(on_sqlite, server, about_pull(after := on_sqlite.new_pull(repository), "opened"))
    assert ["@ada" in on_sqlite.said(pull)[0] for pull in (before, after)] == [True, False]


async def test_a_wrong_database_password_is_named_and_not_shown(on_postgres):
    wrong = on_postgres.database_url.replace(PASSWORD, f"{PASSWORD}%2Fmistyped")
    for process in [on_postgres.launch(command, DATABASE_URL=wrong) for command in ("serve", "migrate")]:
        assert "password authentication failed" in await refusal(process)
    assert secrets_in_logs(on_postgres) == []


@pytest.mark.parametrize("written", ["a made-up+one", "a%20made-up%2Bone"])
async def test_a_space_in_the_database_password_works(on_postgres, postgres, written):
    role = f"spaced{len(written)}"
    postgres.ask(f"CREATE ROLE {role} LOGIN SUPERUSER PASSWORD 'a made-up+one'")
    server = await on_postgres.start(
        DATABASE_URL=on_postgres.database_url.replace(f"usher:{PASSWORD}", f"{role}:{written}")
    )
    assert await on_postgres.install(server)  # which takes the worker


async def test_one_process_sees_at_once_what_another_has_stored(on_postgres):
    deployed, github, files = on_postgres, on_postgres.github, ["gpu/kernel.cu"]
    first = await deployed.start()
    repository = await deployed.install(first)
    repository.collaborators[github.user("zed")] = "write"
    await handle(deployed, first, about_pull(before := deployed.new_pull(repository), "opened"))  # fills its caches
    assert "@ada" in deployed.said(before)[0]
    first.send_signal(signal.SIGSTOP)

    second = await deployed.start()
    opt_out = github.add_comment(elsewhere := deployed.new_pull(repository), github.user("ada"), "/usher optout")
    await handle(deployed, second, about_comment(elsewhere, opt_out))
    for _ in range(3):
        merged = deployed.new_pull(repository, files=files)
        merged.add_review(Review(github.user("zed"), "APPROVED", merged.head, github.clock.now()))
        merged.merge(github.user("zed"), github.clock.now())
        await handle(deployed, second, about_pull(merged, "closed"))
    await second.kill()

    first.send_signal(signal.SIGCONT)
    after, kernel = deployed.new_pull(repository), deployed.new_pull(repository, files=files)
    for pull in (after, kernel):
        await handle(deployed, first, about_pull(pull, "opened"))
    assert "@ada" not in deployed.said(after)[0]
    assert "@zed" in deployed.said(kernel)[0]


async def test_a_database_outage_is_answered_with_503_and_outlasted(on_postgres, postgres):
    deployed = on_postgres
    server, worker = await asyncio.gather(deployed.start("serve"), deployed.start("worker"))
    repository = await deployed.install(server)
    opened = about_pull(pull := deployed.new_pull(repository), "opened")
    postgres.ask("CHECKPOINT")
    postgres.stop()
    assert await deployed.send(server, opened) == 503
    assert [await deployed.status_of(server, path) for path in ("/healthz", "/readyz")] == [200, 503]

    await asyncio.to_thread(postgres.start)
    assert await deployed.send(server, opened) == 202
    await until(lambda: deployed.said(pull))
    assert await asyncio.gather(server.stop(), worker.stop(signal.SIGINT)) == [0, 0]
    assert await deployed.read(inbox.parked) == []
    assert len(await deployed.read(changes.load, repository.id)) == 80
    assert secrets_in_logs(deployed) == []


async def test_the_next_reviewer_is_asked_once_by_processes_that_did_not_set_the_timer(on_postgres):
    deployed, github = on_postgres, on_postgres.github
    first = await deployed.start()
    repository = await deployed.install(first, history=[])
    repository.collaborators |= dict.fromkeys(map(github.user, ("ada", "lin")), "write")
    repository.files[".github/usher.yml"] = "reviewers: {patience_hours: 0.0006, fallback: [ada, lin]}"
    await handle(deployed, first, about_pull(pull := deployed.new_pull(repository), "opened"))
    await first.stop()
    assert "@lin" not in deployed.said(pull)[0]

    others = await asyncio.gather(deployed.start(), deployed.start())
    await until(lambda: "@lin" in deployed.said(pull)[0])
    await asyncio.gather(*(each.stop() for each in others))

    assert [request.method for request in github.requests if request.is_write] == ["POST", "PATCH"]
