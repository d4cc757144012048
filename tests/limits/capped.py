"""Running the real command under a cap on memory and time."""

import os
import resource
import signal
import subprocess
import sys
from tempfile import TemporaryFile
from typing import NamedTuple

GB = 2**30
CPU_SECONDS = 30


class Result(NamedTuple):
    status: int
    out: str
    err: str
    cpu_seconds: float


def run_capped(folder, *words, memory=GB):
    """Runs in `folder`, with its own cache and database and no way to GitHub. Fails on a crash or a hang."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        signal.alarm(4 * CPU_SECONDS)  # for a hang that uses no CPU

    environment = os.environ | {
        "XDG_CACHE_HOME": str(folder / "cache"),
        "DATABASE_URL": f"sqlite:///{folder / 'usher.db'}",
        "GH_API_URL": "http://127.0.0.1:9",
    }
    command = [sys.executable, "-m", "bot", *map(str, words)]
    with TemporaryFile("w+") as out, TemporaryFile("w+") as err:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=out, stderr=err, preexec_fn=cap)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        result = Result(process.returncode, out.read(), err.read(), usage.ru_utime + usage.ru_stime)
    print(f"[{usage.ru_maxrss >> 10} MB, {result.cpu_seconds:.1f} s]", end=" ")  # shown by `pytest -s`
    assert result.status in (0, 2), f"ended with {result.status}: {result.err[-1000:]}"
    assert "Traceback" not in result.err and "MemoryError" not in result.err
    return result
