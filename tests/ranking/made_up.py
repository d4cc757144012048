"""Made-up histories. In `project`, each area has its own reviewer, who takes most of its changes."""

import random
from datetime import UTC, datetime, timedelta

from bot.evaluation.backtest import DEFAULT_POLICY
from bot.history.change import Change
from bot.ranking.experience import Experience
from bot.ranking.model import rank
from bot.ranking.proposal import Proposal
from bot.reviewers.shortlist import Owners, shortlist

START = datetime(2024, 1, 1, tzinfo=UTC)
AREAS = {"docs": "dara", "src/relay": "rui", "src/net": "nia", "tools": "tom"}


def day(days):
    return START + timedelta(days=days)


def change(number, files, reviewers=(), *, on=None, **more):
    """Merged on day `on`, or else on the day of its number."""
    merged = day(number if on is None else on)
    more = {"author": f"author{number % 7}", "created_at": merged - timedelta(hours=5)} | more
    return Change(number=number, files=files.split(), reviewers=list(reviewers), merged_at=merged, **more)


def project(size=200, seed=0):
    draw = random.Random(seed)
    changes = []
    for number in range(1, size + 1):
        area = draw.choice(list(AREAS))
        reviewer = AREAS[area if draw.random() < 0.8 else draw.choice(list(AREAS))]
        files = " ".join(f"{area}/part{part}.py" for part in draw.sample(range(12), 2))
        opened = day(number / 2 - draw.uniform(0.1, 3))
        changes.append(change(number, files, [reviewer], on=number / 2, created_at=opened, title=f"Mend {area}"))
    return sorted(changes, key=lambda each: each.created_at)


def proposal(files, on=101, **more):
    return Proposal(at=day(on), files=files.split(), **{"author": "newcomer"} | more)


def chances(changes, files, on=101, **more):
    """Each person's probability, best first."""
    return dict(rank(Experience(changes), proposal(files, on, **more)))


def shortlisted(changes, wanted, policy=DEFAULT_POLICY):
    return shortlist(Experience(changes), wanted, policy, Owners(policy.paths(wanted.files)))


def first(changes, files, on=101, **more):
    return next(iter(chances(changes, files, on, **more)))
