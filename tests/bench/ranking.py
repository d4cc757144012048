"""The ranker's speed and memory as history grows, beside a scan that compares each past change's paths.

The long histories are made up: Kafka's, repeated, with each round's files and authors partly new.
"""

import pickle
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from msgspec.structs import replace

from bot.evaluation.backtest import DEFAULT_POLICY, backtest
from bot.history.jsonl import read_history, write_history
from bot.ranking.experience import Experience
from bot.ranking.proposal import as_opened
from bot.reviewers.pick import pick
from bot.reviewers.shortlist import Owners, shortlist
from tests.bench.made_up_clone import USHER, cpu_seconds

ASKED = 1000


def repeated(changes, size):
    span = changes[-1].created_at - changes[0].created_at
    for number in range(size):
        lap, place = divmod(number, len(changes))
        change = changes[place]
        yield replace(
            change,
            number=number,
            author=f"{change.author}{lap // 2}",
            files=[f"{path}{lap // 2}" for path in change.files],
            created_at=change.created_at + (lap - 4) * span,
            merged_at=change.merged_at + (lap - 4) * span,
        )


def suggest(experience, proposal):
    choice = pick(shortlist(experience, proposal, DEFAULT_POLICY, Owners(DEFAULT_POLICY.paths(proposal.files))), {})
    return [choice.reason(each.person).render() for each in choice.reviewers]


def scan(changes, proposal):
    """The least that a tool with no index must do."""
    files = set(proposal.files)
    return Counter(person for past in changes if not files.isdisjoint(past.files) for person in past.reviewers)


def timed(work, *arguments, **options):
    start = time.thread_time()
    result = work(*arguments, **options)
    return result, time.thread_time() - start


def serving_megabytes(scratch, experience, proposals):
    """The peak of a fresh process that holds the experience and answers from it."""
    Path(scratch, "state").write_bytes(pickle.dumps((experience, proposals)))
    program = (
        "import pickle, sys; from tests.bench.ranking import suggest;"
        "experience, proposals = pickle.load(open(sys.argv[1], 'rb')); [suggest(experience, p) for p in proposals];"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    return int(subprocess.check_output([sys.executable, "-c", program, Path(scratch, "state")])) / 1024


def main(shared):
    # The later years, where a change is widest; short enough to repeat within the dates that a history may have.
    source = read_history(shared / "histories" / "kafka.jsonl.gz")[-10_000:]
    print("CPU time. A suggestion is ranking, choosing and explaining.")
    print("changes  learn us  state MB  process MB  suggest ms  p99 ms  scan/suggest  backtest/s")
    with TemporaryDirectory() as scratch:
        for size in (2_000, 10_000, 100_000):
            # Each size ends on the same changes, so that only the length of history differs.
            changes = list(repeated(source, -(-size // len(source)) * len(source)))[-size:]
            past, proposals = changes[:-ASKED], [as_opened(change) for change in changes[-ASKED:]]
            experience, learning = timed(Experience, past)
            times = []
            for change, proposal in zip(changes[-ASKED:], proposals, strict=True):
                times.append(1000 * timed(suggest, experience, proposal)[1])
                experience.add(change)
            scanning = np.mean([1000 * timed(scan, past, proposal)[1] for proposal in proposals[::20]])
            replaying = timed(backtest, changes, last=2 * ASKED)[1] - timed(backtest, changes, last=1)[1]
            print(
                f"{size:7,}  {learning / len(past) * 1e6:8.0f}  {experience.nbytes / 1e6:8.2f}"
                f"  {serving_megabytes(scratch, experience, proposals[-100:]):10.0f}  {np.mean(times):10.2f}"
                f"  {np.percentile(times, 99):6.2f}  {scanning / np.mean(times):12.1f}  {2 * ASKED / replaying:10.0f}"
            )
        for size in (1_000, 10_000):
            write_history(Path(scratch, "history.jsonl"), source[-size:])
            seconds = cpu_seconds([*USHER, "backtest", Path(scratch, "history.jsonl")], 1)
            print(f"usher backtest, {size:,} changes: {seconds:.1f} s, {size / seconds:.0f} a second")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
