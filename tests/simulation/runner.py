"""The stand-in for GitHub Actions: triggers, concurrency groups, tokens and the cache."""

import json
import shutil
import tempfile
from datetime import timedelta
from pathlib import Path

from bot.action.inputs import read_inputs
from bot.action.run import Failed, Run
from bot.errors import BadInput
from handlers import FEATURES
from tests.simulation.mishaps import Interruption
from tests.simulation.record import ACTION, Caller, Sweep
from tests.simulation.witness import CutOff, is_write
from tests.simulation.workflow import Workflow

WORKFLOWS_LOGIN = "github-actions[bot]"
CACHE_LASTS = timedelta(days=7)  # unused


class Runner:
    def __init__(self, scene, story):
        self._scene = scene
        self._workflow = Workflow(story.config, story.has_released_groups)
        self._has_released_groups = story.has_released_groups
        self._saved_cache = scene.folder / "saved-cache"
        self._cache_used_at = scene.now
        self._tokens = {}
        self._busy_groups = []
        self._waiting = []
        self.login = story.login
        self.outages = 0  # while there is one, the workflow is switched off

    async def deliver(self, delivery, interruption=None):
        name = "pull_request_target" if delivery.event == "pull_request" else delivery.event
        payload = {key: value for key, value in delivery.payload.items() if key != "installation"}
        await self._trigger(name, payload, interruption)

    async def sweep(self, interruption=None):
        await self._trigger("schedule", {}, interruption)

    def lose_cache(self):
        shutil.rmtree(self._saved_cache, ignore_errors=True)
        self._scene.record.cache_losses.append(self._scene.now)

    async def _trigger(self, name, payload, interruption):
        if self.outages or not self._workflow.starts_a_run(name, payload):
            return
        group = self._workflow.group_of(name, payload)
        if group and group in self._busy_groups:
            self._waiting.append((name, payload))
            return
        self._busy_groups.append(group)
        await self._run(name, payload, interruption or Interruption())
        self._busy_groups.remove(group)
        while self._waiting and not self._busy_groups:
            await self._trigger(*self._waiting.pop(0), None)

    async def _run(self, name, payload, interruption):
        scene = self._scene
        scene.tick()
        caller = Caller(ACTION, self.login, scene.now)

        async def transport(method, url, headers, body):
            # GitHub has no compare-and-swap, so no run can notice an overlap that comes just before its write. Only
            # the workflow's groups can prevent that one, and the released groups are known not to.
            may_overlap = not (self._has_released_groups and is_write(method, url, body))
            await interruption.before_request(may_overlap)
            return await scene.witness.request(caller, method, url, headers, body)

        with tempfile.TemporaryDirectory(dir=scene.folder) as temporary:
            folder = Path(temporary)
            cache = folder / "cache"
            self._restore_cache(cache)
            inputs = read_inputs(self._variables(name, payload, folder))
            try:
                await Run(inputs, FEATURES, transport, scene.clock, cache).run()
                outcome = "succeeded"
            except (Failed, BadInput) as error:
                outcome = f"failed: {error}"
            except CutOff:
                outcome = "was cut off"
                writes = [place for place, each in enumerate(scene.record.writes) if each.caller is caller]
                scene.record.last_writes_before_a_cut += writes[-1:]
            scene.tell(f"  the run for {name} {outcome}")
            has_failed = outcome != "succeeded"
            may_save = self._workflow.saves_the_cache(name, payload, has_failed) and not interruption.has_cut_off
            if may_save and cache.exists():
                shutil.rmtree(self._saved_cache, ignore_errors=True)
                cache.rename(self._saved_cache)
                if not has_failed and not scene.config_errors:
                    scene.record.sweeps.append(Sweep(caller.began, scene.now))
        scene.tick()

    def _restore_cache(self, folder):
        if self._scene.now - self._cache_used_at > CACHE_LASTS:
            self.lose_cache()
        self._cache_used_at = self._scene.now
        if self._saved_cache.exists():
            shutil.copytree(self._saved_cache, folder)

    def _variables(self, name, payload, folder):
        scene = self._scene
        if self.login not in self._tokens:
            self._tokens[self.login] = scene.github.token_for(
                scene.repository, self.login, **self._workflow.permissions
            )
        event_file = folder / "event.json"
        event_file.write_text(json.dumps(payload))
        return {
            "GITHUB_TOKEN": self._tokens[self.login],
            "GITHUB_API_URL": "http://127.0.0.1",
            "GITHUB_REPOSITORY": scene.repository.full_name,
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": str(event_file),
            "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
        }
