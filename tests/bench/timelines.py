"""Real projects' deliveries, replayed and scored by the independent scripts that come with them."""

import gzip
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory


def replay(timelines, name, config):
    """The writes of `usher replay --json`."""
    with TemporaryDirectory() as folder:
        (recording := Path(folder, "all.jsonl")).write_bytes(
            gzip.decompress((timelines / f"{name}.jsonl.gz").read_bytes())
        )
        Path(folder, ".github").mkdir()
        Path(folder, ".github/usher.yml").write_text(config)
        history = timelines / f"{name.partition('.')[0]}.history.jsonl.gz"
        command = [
            sys.executable,
            "-m",
            "bot",
            "replay",
            recording,
            "--history",
            history,
            "--checkout",
            folder,
            "--json",
        ]
        return list(map(json.loads, subprocess.run(command, capture_output=True, check=True).stdout.splitlines()))


def show_timelines(shared):
    sys.path.insert(0, str(shared / "yardstick"))
    pings, ready, turns = map(import_module, ("pings", "ready", "turns"))
    timelines = shared / "timelines"
    runs = ("mathlib.recording", ""), ("secp256k1.recording", "stages: on"), ("secp256k1.stalls", "stages: on")
    with ThreadPoolExecutor(2) as pool:
        of_mathlib, of_secp, of_stalls = pool.map(lambda run: replay(timelines, *run), runs)

    def answers(name):
        return json.loads((timelines / f"{name}.json").read_text())

    print("\nOn real traffic")
    print("Mathlib, pings:", pings.figures(answers("mathlib.states"), of_mathlib))
    print("secp256k1, ready-to-merge:", ready.figures(answers("secp256k1.ends"), of_secp))
    print("secp256k1, whose turn:", turns.figures(answers("secp256k1.turns"), of_stalls))
    greeted = {each["number"] for each in of_secp if each["path"].endswith("/comments")}
    people = sum(map(len, pings.pings(of_secp).values()))
    print(f"secp256k1, people pinged on each of {len(greeted)} pull requests: {people / len(greeted):.2f}")


if __name__ == "__main__":
    show_timelines(Path(sys.argv[1]))
