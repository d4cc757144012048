"""For the benchmarks of commands that read git: a clone rebuilt from a history's rows, and a stopwatch."""

import resource
import statistics
import subprocess
import sys
import time
from itertools import cycle, islice

from bot.history.jsonl import read_history
from tests.history.clones import Repository

USHER = [sys.executable, "-m", "bot"]


def rebuild(shared, folder, size):
    """Kafka's titles, paths and people, repeated to `size` squashed commits. File contents are made up."""
    rows = list(islice(cycle(read_history(shared / "histories" / "kafka.jsonl.gz")), size))
    repository = Repository(folder)
    for number, row in enumerate(rows, 1):
        reviewers = ", ".join(map(mailbox, row.reviewers))
        body = "A made-up description, about as long as one line of a real one.\n" * 4
        message = f"{row.title} (#{number})\n\n{body}\nReviewers: {reviewers}\n"
        repository.commit(message, row.files[:8], author=mailbox(row.author or "nobody"))
    return repository.write(checkout=True), rows


def mailbox(person):
    return f"Dev {person.title()} <{person}@x.example>"


def cpu_seconds(command, runs=3, **options):
    """The least that the command and its children used."""

    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    def once():
        before = used()
        subprocess.run(
            command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=300, **options
        )
        return used() - before

    return min(once() for _ in range(runs))


def clock_seconds(command, runs=3, **options):
    """The median. `timeout` stands in for subprocess's own, which would poll, and so round each time up."""

    def once():
        started = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(["timeout", "300", *command], check=True, **quiet, **options)
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(runs))
