"""A made-up project with made-up people, for the demo, the tests and the benchmarks."""

import random
from datetime import datetime, timedelta

from bot.history.change import Change
from bot.offline.github.model import Repository
from bot.offline.github.state import State

# Each folder has a tag for titles, file names, and its usual reviewers with the likeliest first.
AREAS = {
    "src/parser/": ("Parser", "lexer.py grammar.py errors.py tokens.py", "ada lin"),
    "src/runtime/": ("Runtime", "memory.py scheduler.py device.py threads.py", "noor kenji"),
    "src/net/": ("Net", "client.py retry.py tls.py pool.py", "kenji ines"),
    "docs/": ("Docs", "intro.md install.md tutorial.md faq.md", "mei ines"),
    "ci/": ("CI", "build.sh release.sh lint.sh matrix.yml", "lin noor"),
}
CONTRIBUTORS = ("ada", "lin", "noor", "kenji", "mei", "ines", "tomas", "priya", "olu", "sven", "yara", "dev")
_VERBS = ("Fix", "Speed up", "Simplify", "Test", "Tidy", "Extend")


def made_up_history(count: int, end: datetime, seed: int = 1) -> list[Change]:
    """A random history with two merges a day, the last shortly before `end`."""
    rng = random.Random(seed)
    changes = []
    for number in range(1, count + 1):
        folder, (tag, names, usual) = rng.choice(list(AREAS.items()))
        files = rng.sample(names.split(), rng.randint(1, 3))
        author = rng.choice(CONTRIBUTORS)
        reviewers = [who for who, odds in zip(usual.split(), (0.8, 0.45), strict=True) if rng.random() < odds]
        reviewers = [who for who in reviewers or [rng.choice(CONTRIBUTORS[:6])] if who != author]
        merged_at = end.replace(microsecond=0) - timedelta(hours=12 * (count - number + 1))
        hours_open = rng.randint(1, 60)
        changes.append(
            Change(
                number=number,
                title=f"[{tag}] {rng.choice(_VERBS)} {files[0].partition('.')[0]}",
                author=author,
                created_at=merged_at - timedelta(hours=hours_open),
                merged_at=merged_at,
                files=[folder + name for name in files],
                reviewers=reviewers,
                reviewed_at=dict.fromkeys(reviewers, merged_at - timedelta(hours=hours_open * 3 // 4)),
                merged_by=reviewers[0] if reviewers else author,
            )
        )
    return changes


def add_made_up_project(github: State, full_name: str = "made-up/lantern", changes: int = 300) -> Repository:
    repository = github.add_repository(full_name, files={"CONTRIBUTING.md": "Be kind."})
    github.add_history(repository, made_up_history(changes, github.clock.now()))
    return repository
