"""Taking over from a real process on PostgreSQL, with the real delays."""

# ruff: noqa: F811

import signal
import time

import pytest

from bot.offline.github.webhooks import about_pull
from tests.postgres import postgres  # noqa: F401
from tests.processes import deployment, until


@pytest.fixture
async def deployed(tmp_path, postgres):
    async with deployment(tmp_path, postgres.new_database()) as made:
        yield made


async def test_a_killed_workers_pull_request_gets_its_comment_within_a_minute(deployed):
    doomed = await deployed.start()
    pull = deployed.new_pull(await deployed.install(doomed))
    deployed.github.seconds_a_request, asked = 1, len(deployed.github.requests)
    assert await deployed.send(doomed, about_pull(pull, "opened")) == 202
    await until(lambda: len(deployed.github.requests) > asked)
    await doomed.kill()
    killed_at, deployed.github.seconds_a_request = time.monotonic(), 0
    await deployed.start("worker")
    await until(lambda: deployed.said(pull), 60)
    print(f"\nthe comment came {time.monotonic() - killed_at:.0f} s after the kill")
    assert len(deployed.said(pull)) == 1


async def test_a_frozen_workers_write_that_lands_after_its_successors_is_deleted(deployed):
    frozen, github = await deployed.start(), deployed.github
    pull = deployed.new_pull(await deployed.install(frozen))

    def freeze_in_the_write(request):
        if request.is_write:
            frozen.send_signal(signal.SIGSTOP)
            github.fault_for = lambda request: None
            return "held"

    github.fault_for = freeze_in_the_write
    assert await deployed.send(frozen, about_pull(pull, "opened")) == 202
    await until(lambda: any(request.is_write for request in github.requests))
    successor = await deployed.start("worker")
    await until(lambda: deployed.said(pull), 60)
    github.land_held()
    frozen.send_signal(signal.SIGCONT)
    kept, _ = pull.comments
    await until(lambda: pull.comments == [kept], 90)

    assert await successor.stop() == 0
    later = deployed.new_pull(pull.repository)
    assert await deployed.send(frozen, about_pull(later, "opened")) == 202
    await until(lambda: deployed.said(later))  # the thawed process works again


async def test_a_stop_while_the_database_is_down_is_clean(deployed, postgres):
    server = await deployed.start()
    pull = deployed.new_pull(await deployed.install(server))
    deployed.github.seconds_a_request, asked = 1, len(deployed.github.requests)
    assert await deployed.send(server, about_pull(pull, "opened")) == 202
    await until(lambda: len(deployed.github.requests) > asked)
    postgres.stop()
    assert await server.stop() == 0
    assert len(server.entries()) == len(server.log.splitlines()), server.log
