"""Made-up small projects to train on. The public histories are all of large ones, where review is never this regular:
weights that have seen only those cannot tell that one person reviews the docs and another the code."""

import random
from datetime import UTC, datetime, timedelta

from bot.history.change import Change

_WORDS = "fix add test update remove cache error speed parse config login search build layout retry export".split()  # noqa: SIM905


def small_project(seed: int) -> list[Change]:
    """Makes up the history of one small project.

    Its reviewers are chosen by area or by author, more or less strictly, and now and then an area changes hands.
    """
    chance = random.Random(seed)
    team = [f"member-{number}" for number in range(chance.randint(3, 12))]
    authors = [f"guest-{number}" for number in range(chance.choice([3, 6, 40]))] + team * chance.randint(0, 1)
    areas = {
        f"{chance.choice(['', 'src/', 'src/', 'src/lib/'])}area-{number}/": chance.sample(_WORDS, chance.randint(1, 12))
        for number in range(chance.randint(2, 8))
    }
    usual = {group: chance.sample(team, chance.choice([1, 1, 2])) for group in (*areas, *authors)}
    goes_by_author, strictness = chance.random() < 0.2, chance.choice([1, 1, 0.9, 0.7])
    second_joins, has_tags = chance.choice([0, 0.5, 1]), chance.random() < 0.3
    hours_apart, hours_open = chance.choice([3, 12, 24, 100]), chance.choice([1, 5, 30])
    at, changes = datetime(2020, 1, 1, tzinfo=UTC), []
    for number in range(1, chance.choice([30, 60, 120, 300])):
        at += timedelta(hours=hours_apart * chance.uniform(0.5, 1.5))
        area, author = chance.choice(list(areas)), chance.choice(authors)
        group = author if goes_by_author else area
        if chance.random() < 0.004:
            usual[group] = [chance.choice(team)]
        reviewers = usual[group] if chance.random() < second_joins else [chance.choice(usual[group])]
        names = chance.choices([*areas[area], f"new{number}"], k=chance.randint(1, 3))
        changes.append(
            Change(
                number=number,
                title=f"{f'[{area}] ' * has_tags}{' '.join(chance.sample(_WORDS, chance.randint(0, 3)))}",
                author=author,
                created_at=at,
                merged_at=at + timedelta(hours=hours_open * chance.uniform(0.2, 1.8)),
                files=[f"{area}{name}.py" for name in dict.fromkeys(names)],
                reviewers=reviewers if chance.random() < strictness else [chance.choice(team)],
            )
        )
    return changes
