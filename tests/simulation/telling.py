"""Tells a story from start to end, has it judged, and shortens one that fails."""

import asyncio
import random
import tempfile
import time
import traceback
from contextlib import redirect_stdout
from dataclasses import replace
from datetime import timedelta
from io import StringIO
from pathlib import Path

from bot.dispatch.feature import schema_of
from bot.github.remote import Remote
from bot.github.token import TokenClient
from bot.local.queues import MERGES_FOR_THE_QUEUE, queue_on
from bot.merges import KeptMerges, Merges
from bot.offline.github.api import PERSONAL_TOKEN
from handlers import FEATURES
from tests.simulation import agreement, oracle, reading
from tests.simulation.record import ACTION, APP
from tests.simulation.scene import Scene

# Longer than any wait for an ask (two working days and a weekend) or for a reminder in the stories' configs.
_SILENCE = timedelta(days=12)  # longer than a silent reviewer keeps a pull request
_LONGEST_ENDING = timedelta(days=120)
# Together they stay under pytest's limit for one test.
_SECONDS_FOR_A_STORY = 30
_SECONDS_FOR_SHORTENING = 20


async def failures_of(story):
    """The details of the first failure of each kind, and the scenes in which the story was told."""
    forms = (APP, ACTION) if agreement.can_be_compared(story) else (story.form,)
    scenes = []
    failures = {}
    try:
        async with asyncio.timeout(_SECONDS_FOR_A_STORY):
            for form in forms:
                await _tell(story, form, scenes)
    except Exception as error:
        return {f"crashed with {type(error).__name__}": traceback.format_exc()}, scenes
    for form, scene in zip(forms, scenes, strict=True):
        for kind, details in oracle.judge(scene.record, story.daily_limit):
            failures.setdefault(kind, f"{details} (starting with the {form})")
    if len(scenes) == 2:
        for kind, details in agreement.compare(story, *scenes):
            failures.setdefault(kind, details)
    return failures, scenes


async def _tell(story, form, scenes):
    random.seed(story.seed)  # the App draws its pauses between retries from this generator
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(StringIO()):
        scene = Scene(story, Path(folder))
        scenes.append(scene)
        try:
            scene.tell(f"the {form} is installed")
            await scene.install(form)
            for step in story.steps:
                await scene.wait(timedelta(seconds=10))
                scene.tell(str(step))
                await step.happen(scene)
                await scene.echo()
            scene.tell("the story is over, and the faults end")
            await scene.wait_out_the_faults()
            if await _wait_for_silence(scene):
                await _spend_quiet_days(scene)
                await _read_queue(scene)
        finally:
            if scene.server:
                await scene.server.stop()


async def _wait_for_silence(scene):
    """Lets time pass until all absences have ended, and Usher has changed nothing that people see for some days."""
    record = scene.record
    start = scene.now
    absences = [each for each in reading.commands_in(record) if each.verb == "away"]
    earliest = max([start, *(each.absent_until for each in absences)])
    gap = timedelta(hours=7)
    while scene.now < start + _LONGEST_ENDING:
        await scene.wait(gap)
        await scene.sweep()
        last_change = next((each.at for each in reversed(record.effects) if reading.is_visible(each)), start)
        if scene.now > max(earliest, last_change) + _SILENCE:
            return True
        gap = timedelta(days=3, hours=1)
    return False


async def _spend_quiet_days(scene):
    scene.tick()
    scene.record.quiet_since = scene.now
    scene.tell("nothing changes or falls due from here on")
    await scene.wait(timedelta(days=2))
    await scene.sweep()
    if scene.runner:
        scene.tell("the cache is lost")
        scene.runner.lose_cache()
    await scene.wait(timedelta(days=2))
    await scene.sweep()


async def _read_queue(scene):
    """As the dashboard does, or else as `usher queue` does."""
    if "stages" not in scene.story.config:
        return
    if scene.server:
        queue = await scene.server.queue()
    else:
        client = TokenClient(scene.github, "http://127.0.0.1", scene.clock, PERSONAL_TOKEN)
        remote, merges = Remote(client, scene.repository.full_name), Merges(KeptMerges(), MERGES_FOR_THE_QUEUE)
        await merges.read_on(remote)
        queue = await queue_on(remote, schema_of(FEATURES), merges.history())
    scene.record.queue = {number: entry.turn for number, entry in queue.entries.items()}


async def shorten(story, kind):
    """Drops steps, many at a time at first, for as long as the story still fails in this way."""
    deadline = time.monotonic() + _SECONDS_FOR_SHORTENING
    size = max(len(story.steps) // 2, 1)
    while size:
        for start in reversed(range(0, len(story.steps), size)):
            if time.monotonic() > deadline:
                return story
            shorter = replace(story, steps=story.steps[:start] + story.steps[start + size :])
            failures, _ = await failures_of(shorter)
            if kind in failures:
                story = shorter
        size //= 2
    return story


async def explain(story, kind):
    """The failure, with the shortest story found that still has it."""
    shorter = await shorten(story, kind)
    failures, _ = await failures_of(shorter)
    return f"{kind}: {failures.get(kind, 'it did not happen again')}\n{shorter}"


def transcript(scene):
    """Every step, run and write, in order."""
    record = scene.record
    lines = [(place, 0, line) for place, line in scene.narration]
    for place, write in enumerate(record.writes):
        lines.append((place, 1, f"{write.at:%a %m-%d %H:%M:%S}     {write.caller.login}: {write.request}"))
    for effect in record.effects:
        shown = " ".join(reading.visible(effect.text).split())[:200] if reading.is_visible(effect) else "(hidden part)"
        lines.append((effect.write, 2, f"{'':26}#{effect.thread.number} {effect.kind} {effect.name or shown}"))
    return "\n".join(line for *_, line in sorted(lines, key=lambda each: each[:2]))
