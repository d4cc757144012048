"""`usher import mail` beside the standard library's `mailbox`, and a warm `usher cc`, on linux-btrfs."""

import gzip
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench.made_up_clone import USHER, clock_seconds, cpu_seconds
from tests.history.mail.letters import patch

STANDARD_LIBRARY = """
import email, email.policy, mailbox, sys
parse = lambda file: email.message_from_binary_file(file, policy=email.policy.default)
for message in mailbox.mbox(sys.argv[1], parse):
    if body := message.get_body():
        body.get_content()
"""


def write_archive(shared, path, copies):
    """Each copy is two years earlier than the last, with message ids of its own, so that none is a duplicate."""
    with path.open("wb") as archive:
        for copy in range(copies):
            with gzip.open(shared / "mail" / "linux-btrfs-2025H1.mbox.gz") as lines:
                in_ids = False
                for line in lines:
                    if line[:1] not in b" \t":
                        in_ids = line.lower().startswith((b"message-id:", b"in-reply-to:", b"references:"))
                    if line.startswith(b"Date:"):
                        line = re.sub(rb"\b2025\b", b"%d" % (2025 - 2 * copy), line)
                    archive.write(line.replace(b"<", b"<%d." % copy) if in_ids else line)


def write_maintainers(path):
    """Made up, and about as large as the kernel's."""
    with path.open("w") as file:
        for n in range(3000):
            file.write(f"DRIVER {n}\nM:\tDev Number{n} <dev{n}@x.example>\nL:\tlist@x.example\nS:\tMaintained\n")
            file.write(f"F:\tDocumentation/d{n}.rst\nF:\tdrivers/d{n}/\nF:\tinclude/linux/d{n}*.h\n")
            file.write(f"N:\tchip{n}\nK:\t\\bchip{n}_\n\n" if n % 30 == 0 else "\n")


def measure(command, runs):
    """The least CPU seconds of some runs, and that run's peak memory in MiB."""

    def once():
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        _, status, used = os.wait4(process.pid, 0)
        assert status == 0, command
        return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024

    return min(once() for _ in range(runs))


def main(shared):
    print("mbox MiB  import s  peak MiB  mailbox s  times as fast  warm cc s  by the clock  (CPU seconds)")
    for copies, runs in ((1, 3), (10, 1)):
        with TemporaryDirectory() as scratch:
            archive, history = Path(scratch, "list.mbox"), Path(scratch, "history.jsonl")
            write_archive(shared, archive, copies)
            ours, memory = measure([*USHER, "import", "mail", archive, "--output", history], runs)
            theirs, _ = measure([sys.executable, "-c", STANDARD_LIBRARY, archive], runs)

            write_maintainers(Path(scratch, "MAINTAINERS"))
            Path(scratch, "p.patch").write_text(patch("p", "[PATCH] btrfs: fix a leak", ["fs/btrfs/inode.c"]))
            cc = [*USHER, "cc", "--history", history, "p.patch"]
            options = {"cwd": scratch, "env": os.environ | {"XDG_CACHE_HOME": scratch}}
            cpu_seconds(cc, 1, **options)
            warm, clock = cpu_seconds(cc, 5, **options), clock_seconds(cc, 7, **options)
            size = archive.stat().st_size / 2**20
        print(f"{size:8.0f}{ours:10.2f}{memory:10.0f}{theirs:11.2f}{theirs / ours:15.1f}{warm:11.2f}{clock:14.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
