"""The same made-up project, served by the Action. Each run starts with nothing but GitHub and, mostly, the cache."""

import itertools
import json
import random
import re
import shutil
from contextlib import redirect_stdout, suppress
from datetime import timedelta
from io import StringIO
from types import SimpleNamespace

from bot.action.inputs import WORKFLOW_PATH, read_inputs
from bot.action.run import Failed, Run
from bot.github.queries import PREFERENCES_LABEL
from bot.sealed import seals
from bot.sealed.threads import SealedState, as_if_landed
from tests.world import World

PERMISSIONS = dict.fromkeys(("contents", "issues", "pull_requests", "actions"), "write")
PERMISSIONS |= dict.fromkeys(("checks", "statuses"), "read")
TRIGGERS = {"pull_request": "pull_request_target", "issue_comment": "issue_comment", "issues": "issues"}


def runner_variables(api, token, repository, trigger, payload, event_file):
    """The variables that a runner gives a run. The payload, if there is one, is written to `event_file`."""
    if payload:
        event_file.write_text(json.dumps({key: value for key, value in payload.items() if key != "installation"}))
    return {
        "GITHUB_TOKEN": token,
        "GITHUB_API_URL": api,
        "GITHUB_REPOSITORY": repository.full_name,
        "GITHUB_EVENT_NAME": trigger,
        "GITHUB_EVENT_PATH": str(event_file),
    }


class ActionWorld(World):
    """A delivery starts a run if a workflow can be triggered by it. For any other, a sweep follows."""

    def __init__(self, folder, login="github-actions[bot]"):
        super().__init__("")
        self.folder, self.login, self.permissions = folder, login, dict(PERMISSIONS)
        self.transport, self.output, self.loses_cache = self.github, "", 0.3
        self._chance, self._failing, self._installed = random.Random(0), set(), []
        self._alarms, self._swept_at = {}, self.clock.now()

    async def start(self):
        self.github.user(self.login, type="Bot" if self.login.endswith("[bot]") else "User")
        shutil.rmtree(self.folder / "cache", ignore_errors=True)

    async def restart(self):
        await self.start()

    async def keep_up(self):
        pass

    async def install(self, repository=None):
        self._installed.append(repository := repository or self.repository)
        repository.added_at[WORKFLOW_PATH] = self.clock.now()
        self.clock.moment += timedelta(seconds=2)

    def variables(self, name="schedule", payload=None, repository=None):
        repository = repository or self.repository
        event = self.folder / f"event-{self.github.new_id()}.json"
        token = self.github.token_for(repository, self.login, **self.permissions)
        summary = {"GITHUB_STEP_SUMMARY": str(self.folder / "summary.md")}
        return runner_variables("http://127.0.0.1", token, repository, name, payload, event) | summary

    async def run(self, name="schedule", payload=None, repository=None):
        inputs = read_inputs(self.variables(name, payload, repository))
        cache = self.folder / "cache" / inputs.repository if self._chance.random() >= self.loses_cache else None
        inputs.summary_file.write_text("")
        with redirect_stdout(printed := StringIO()):
            try:
                await (run := Run(inputs, self.features, self.transport, self.clock, cache)).run()
            finally:
                self.output, self.summary = printed.getvalue(), inputs.summary_file.read_text()
                self._notices = run._notices()
                self._alarms |= {(inputs.repository, n): look.alarm for n, look in run._cache.last_seen.items()}

    async def deliver(self, *deliveries):
        for delivery in deliveries:
            repository = self.github.repositories[delivery.payload["repository"]["id"]]
            if repository not in self._installed:
                await self.install(repository)
            await self._run_as_actions_would(TRIGGERS.get(delivery.event, "schedule"), delivery.payload, repository)
            self.clock.moment += timedelta(seconds=2)

    async def advance(self, **duration):
        """Sweeps at the end, and on the way whenever one would find work, since hourly ones would make tests slow."""
        end = self.clock.now() + timedelta(**duration)
        step = max(timedelta(**duration) / 8, timedelta(minutes=1))
        while self.clock.now() < end:
            now = self.clock.now()
            alarms = [max(at, now + timedelta(minutes=1)) for at in self._alarms.values() if at and at > self._swept_at]
            self.clock.moment = min(end, now + (step if self._failing else max(step, timedelta(days=1))), *alarms)
            self._swept_at = self.clock.now()
            for repository in self._installed:
                await self._run_as_actions_would("schedule", None, repository)

    async def _run_as_actions_would(self, name, payload, repository):
        self._failing.add(repository)
        with suppress(Failed):
            await self.run(name, payload, repository)
            if "Stopped" not in self.output:
                self._failing.remove(repository)

    def state_of(self, pull):
        found = (seals.SEAL.search(comment.body) for comment in pull.comments)
        states = (seals.decode(seals.Seal(0, 0, seal[3]), SealedState) for seal in found if seal)
        return max(
            (as_if_landed(each.thread) for each in states if each), key=lambda thread: thread.version, default=None
        )

    async def log_of(self, pull):
        return state.asks if (state := self.state_of(pull)) else []

    def said(self, pull):
        """Without the seals, so that it reads as the App's would."""
        own = (comment.body for comment in pull.comments if comment.author is self.github.user(self.login))
        return [re.sub(rf"\n?{seals.SEAL.pattern}", "", body).lstrip() for body in own]

    async def stored(self):
        return SimpleNamespace(notices=self._notices)

    async def troubles(self):
        return list(self._failing)

    def wait(self, **duration):
        """Lets time pass with no run."""
        self.clock.moment += timedelta(**duration)

    async def sweep(self, **after):
        """Returns the sweep's requests."""
        self.wait(**after or {"hours": 1})
        self.github.requests.clear()
        await self.run()
        self.wait(seconds=2)
        return list(self.github.requests)

    def homes(self):
        return [each for each in self.repository.pulls.values() if PREFERENCES_LABEL in each.labels]


def writes(requests):
    return [each for each in requests if each.is_write or each.path == "Rewrite"]


class Cancelled(BaseException):
    pass


def cancel_after(world, requests):
    """The last request reaches GitHub, but its answer does not reach the run."""
    count = itertools.count(1)

    async def transport(*request):
        reply = await world.github(*request)
        if next(count) == requests:
            world.transport = world.github
            raise Cancelled
        return reply

    world.transport = transport
