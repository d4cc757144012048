"""Tells many stories: `python -m tests.simulation FIRST COUNT [--jobs N]`.

With a COUNT of 1 it prints the whole story and every write, and a shortened story for each kind of failure.
"""

import argparse
import asyncio
import logging
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor

import structlog

from bot.ranking import model
from tests import fixed_scorer
from tests.simulation.story import make_story
from tests.simulation.telling import explain, failures_of, transcript

SEEDS_SHOWN = 8


def prepare_process():
    model.score = fixed_scorer.score
    logging.disable()
    structlog.configure(processors=[], logger_factory=structlog.ReturnLoggerFactory())


def kinds_of_failure(seed):
    failures, _ = asyncio.run(failures_of(make_story(seed)))
    return list(failures)


async def tell_one(seed):
    story = make_story(seed)
    failures, scenes = await failures_of(story)
    print(story)
    for scene in scenes:
        print(f"\n{transcript(scene)}")
    for kind, details in failures.items():
        print(f"\nFAILED: {kind}: {details}\nShortened: {await explain(story, kind)}")
    return bool(failures)


def tell_many(seeds, jobs):
    start = time.monotonic()
    if jobs == 1:
        results = list(map(kinds_of_failure, seeds))
    else:
        with ProcessPoolExecutor(jobs, initializer=prepare_process) as pool:
            results = list(pool.map(kinds_of_failure, seeds, chunksize=5))
    seeds_by_kind = defaultdict(list)
    for seed, kinds in zip(seeds, results, strict=True):
        for kind in kinds:
            seeds_by_kind[kind].append(seed)
    for kind, failed in sorted(seeds_by_kind.items(), key=lambda each: -len(each[1])):
        print(f"{len(failed):5}  {kind}: seeds {' '.join(map(str, failed[:SEEDS_SHOWN]))}")
    print(f"{sum(map(bool, results))} of {len(seeds)} stories failed, in {time.monotonic() - start:.0f} s")
    return any(results)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, help="how many stories to tell")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes tell them")
    options = parser.parse_args()
    prepare_process()
    if options.count == 1:
        return asyncio.run(tell_one(options.first))
    return tell_many(range(options.first, options.first + options.count), options.jobs)


if __name__ == "__main__":
    sys.exit(int(main()))
