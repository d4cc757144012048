"""Simulated days of pull requests, reviews and failures, which fill the demo's dashboard."""

from collections.abc import Awaitable, Callable
from datetime import timedelta

from bot.github.deliveries import Delivery
from bot.history.change import Change
from bot.offline.github.api import OfflineGitHub
from bot.offline.github.model import Repository, Review
from bot.offline.github.webhooks import about_comment, about_installation, about_pull
from bot.offline.made_up import add_made_up_project, made_up_history

PULLS = 43
BETWEEN_PULLS = timedelta(hours=6)
LENGTH = (PULLS + 1) * BETWEEN_PULLS
_STILL_OPEN = {PULLS - 3: "CHANGES_REQUESTED", PULLS - 2: "APPROVED", PULLS - 1: ""}  # to the state of its review
_FAILURES_AT = PULLS - 7


async def simulate(
    github: OfflineGitHub,
    project: Repository,
    deliver: Callable[[Delivery], Awaitable[None]],
    wait: Callable[[timedelta], Awaitable[None]],
) -> None:
    async def propose(repository: Repository, change: Change, outcome: str = "merged") -> None:
        now = github.clock.now()
        # The opening is backdated by the made-up wait, so that the demo does not show faster reviews with Usher.
        opened_at = now - timedelta(hours=change.hours_to_first_review or 0)
        pull = github.open_pull(repository, change.author, title=change.title, files=change.files, created_at=opened_at)
        await deliver(about_pull(pull, "opened"))
        for login in change.reviewers if outcome else ():
            pull.add_review(Review(github.user(login), outcome.replace("merged", "APPROVED"), pull.head, now))
        if outcome == "merged":
            pull.merge(github.user(change.merged_by or ""), now)
        await deliver(about_pull(pull, "closed" if pull.closed else "edited"))

    async def say(login: str, text: str) -> None:
        latest = project.pulls[max(project.pulls)]
        await deliver(about_comment(latest, github.add_comment(latest, github.user(login), text)))

    await wait(BETWEEN_PULLS)
    await say("mei", "/usher back")
    other = add_made_up_project(github, "made-up/lantern-plugins", changes=120)
    assert other.installation
    other.private = True
    await deliver(about_installation(other.installation, "added", other))
    for place, change in enumerate(made_up_history(PULLS, github.clock.now(), seed=2)):
        if place % 5 == 0:
            await propose(other, change)
        if place == _FAILURES_AT:
            other.files[".github/usher.yml"] = "reviewers:\n  nevr: [release-machine]\n"
            stuck = github.open_pull(other, "olu", title="[Net] Retry on a reset", files=["src/net/retry.py"])
            stuck.refuses_comments = True
            await deliver(about_pull(stuck, "opened"))
        await wait(BETWEEN_PULLS)
        await propose(project, change, _STILL_OPEN.get(place, "merged"))
    await say("noor", "/usher away 1w")
