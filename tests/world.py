"""The real server and the offline GitHub, with a clock that the test moves."""

import re
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from functools import cache

import jwt
from markdown_it import MarkdownIt
from msgspec.structs import replace

from bot.clock import ManualClock
from bot.environment import Environment
from bot.github.app import jwt_signer
from bot.github.transport import over_http
from bot.history.change import Change
from bot.jobs.services import open_services
from bot.jobs.upkeep import start_upkeep
from bot.jobs.worker import start_working
from bot.listening import listening
from bot.offline.github.keys import new_private_key
from bot.offline.github.model import Check, DeliveryAttempt, PullEvent, Review, stamp
from bot.offline.github.webhooks import (
    about_comment,
    about_installation,
    about_pull,
    about_repository,
    comment_json,
    user_json,
)
from bot.offline.made_up import AREAS
from bot.offline.replay.player import run_until
from bot.store import inbox, repositories, threads
from bot.web.server import make_app
from handlers import FEATURES
from tests.faulty_github import FaultyGitHub

START = datetime(2030, 3, 4, 12, tzinfo=UTC)
ON_THE_TIMELINE = {
    "ready_for_review": "ReadyForReviewEvent",
    "converted_to_draft": "ConvertToDraftEvent",
    "reopened": "ReopenedEvent",
}
PARSER, DOCS = ["src/parser/lexer.py"], ["docs/intro.md"]  # ada and lin review the one, mei and ines the other


@cache
def app_environment():
    return Environment(gh_app_id="1", gh_private_key=new_private_key(), gh_secret="a secret", usher_pace_writes=False)


@cache
def _keys():
    return jwt_signer(app_environment()), app_environment().private_key().public_key()


def plain_history(end):
    """So regular that any sound ranker agrees: an area's first reviewer sees all of it, and its second most."""
    changes = []
    for turn in range(80):
        folder, (_, names, usual) = list(AREAS.items())[turn % 5]
        at, reviewers = end - timedelta(hours=12 * (80 - turn)), usual.split()[: 1 if turn % 20 < 5 else 2]
        details = {"author": ("tomas", "priya", "olu", "sven")[turn % 4], "reviewers": reviewers}
        files = [folder + name for name in names.split()[:2]]
        changes.append(
            Change(number=turn + 1, created_at=at - timedelta(hours=3), merged_at=at, files=files, **details)
        )
    return changes


class World:
    def __init__(self, database_url, start=START):
        self.clock = ManualClock(start)
        self.github = FaultyGitHub(self.clock)
        self.github.check_jwt = lambda token: jwt.decode(token, _keys()[1], ["RS256"], issuer="1")
        self.repository = self.add_project("made-up/lantern")
        self.environment = replace(app_environment(), database_url=database_url)
        self.features = FEATURES
        self._running = AsyncExitStack()

    def add_project(self, full_name):
        repository = self.github.add_repository(full_name, files={"CONTRIBUTING.md": "Be kind."})
        self.github.add_history(repository, plain_history(self.clock.now()))
        return repository

    async def start(self, **options):
        """Or restart, with nothing but the database left."""
        await self.stop()
        enter = self._running.enter_async_context
        api = await enter(listening(self.github.web_app(), "127.0.0.1", 0))
        self.environment = replace(self.environment, gh_api_url=api)
        self.request = await enter(over_http())
        services = open_services(
            self.environment, self.features, self.request, _keys()[0], clock=self.clock, is_scratch=True, **options
        )
        self.services = await enter(services)
        self.address = await enter(listening(make_app(self.services), "127.0.0.1", 0))
        await start_working(self.services)

    async def restart(self, **environment):
        self.environment = replace(self.environment, **environment)
        await self.start()

    async def stop(self):
        await self._running.aclose()

    async def install(self, repository=None):
        repository = repository or self.repository
        await self.deliver(about_installation(repository.installation, "created", repository))

    async def send(self, delivery):
        """Only as far as the 202."""
        status, _, _ = await self.request(
            "POST", f"{self.address}/webhook", *delivery.signed(self.environment.gh_secret)
        )
        self.github.attempts.append(DeliveryAttempt(delivery, self.clock.now(), status == 202))
        return status

    async def deliver(self, *deliveries):
        for delivery in deliveries:
            assert await self.send(delivery) == 202
            await self.advance(seconds=2)

    async def advance(self, **duration):
        await run_until(self.services, self.clock, self.clock.now() + timedelta(**duration))

    async def keep_up(self):
        """Starts the rounds of upkeep, as `usher serve` does."""
        await start_upkeep(self.services)

    def configure(self, text):
        self.repository.files[".github/usher.yml"] = text

    def new_pull(self, author="tomas", files=PARSER, repository=None, **details):
        return self.github.open_pull(repository or self.repository, author, files=files, **details)

    async def open(self, *args, **details):
        pull = self.new_pull(*args, **details)
        await self.deliver(about_pull(pull, "opened"))
        return pull

    async def change(self, pull, action, by=None, **details):
        for label in set(pull.labels) - set(details.get("labels", pull.labels)):
            pull.remove_label(label, self.github.user(by) if by else pull.author)
        for name, value in (details | {"updated_at": self.clock.now()}).items():
            setattr(pull, name, value)
        if action == "closed":
            pull.closed_by = self.github.user(by) if by else pull.author
        if action in ON_THE_TIMELINE:
            pull.timeline.append(PullEvent(ON_THE_TIMELINE[action], self.clock.now(), actor=pull.author))
        await self.deliver(about_pull(pull, action, sender=by and self.github.user(by)))

    async def push(self, pull, by=None):
        await self.change(pull, "synchronize", by, head=f"{self.github.new_id():x}".ljust(40, "1"))

    async def say(self, pull, login, text):
        comment = self.github.add_comment(pull, login and self.github.user(login), text)
        await self.deliver(about_comment(pull, comment))
        return comment

    async def review(self, pull, login, state="APPROVED", body=""):
        who, now = self.github.user(login), self.clock.now()
        pull.add_review(Review(who, state, pull.head, now, body=body, id=(review_id := self.github.new_id())))
        review = {"id": review_id, "user": user_json(who), "body": body, "submitted_at": stamp(now)}
        await self.deliver(about_pull(pull, "submitted", "pull_request_review", who, review=review))

    async def say_inline(self, pull, login, text, in_reply_to=None):
        """As on GitHub, it comes in a review that has no text."""
        who = self.github.user(login)
        comment = self.github.add_inline_comment(pull, who, text, in_reply_to=in_reply_to and in_reply_to.id)
        pull.add_review(Review(who, "COMMENTED", pull.head, self.clock.now()))
        await self.deliver(
            about_pull(pull, "created", "pull_request_review_comment", who, comment=comment_json(comment))
        )
        return comment

    async def assign(self, pull, login):
        pull.assign(self.github.user(login), self.github.user(login))
        await self.change(pull, "assigned", login)

    async def request_review(self, pull, login, by="tomas"):
        pull.request(self.github.user(login), self.clock.now(), self.github.user(by))
        await self.change(pull, "review_requested", by)

    async def label(self, pull, name, by="ada"):
        pull.add_label(name, self.github.user(by))
        await self.change(pull, "labeled", by)

    async def report_check(self, pull, name, result):
        """A check run ends on the head commit."""
        self.github.add_check(pull.repository, pull.head, Check(name, result))
        details = {"name": name, "head_sha": pull.head, "conclusion": result.lower()}
        await self.deliver(about_repository(pull.repository, "check_run", action="completed", check_run=details))

    async def merge(self, pull, login):
        pull.merge(self.github.user(login), self.clock.now())
        await self.deliver(about_pull(pull, "closed"))

    def fail_next(self, fault, when=lambda request: request.is_write, times=1):
        faults = [fault] * times
        self.github.fault_for = lambda request: faults.pop() if faults and when(request) else None

    def said(self, pull):
        """The bodies of Usher's comments."""
        return [comment.body for comment in pull.comments if comment.author is self.github.bot]

    def pinged(self, pull):
        """Everyone whom Usher's comments mention, as GitHub would read them."""
        return [login for body in self.said(pull) for login in mentioned(body)]

    async def log_of(self, pull):
        """The log of asks."""
        return (await self.services.database.read(threads.load, pull.repository.id, pull.number)).asks

    async def stored(self):
        return await self.services.database.read(repositories.by_id, self.repository.id)

    async def troubles(self):
        read = self.services.database.read
        return [job.error for job in (*await read(inbox.failing), *await read(inbox.parked))]


def mentioned(body):
    """From the rendered HTML, and not by Usher's own reader."""
    text = re.sub(r"(?s)<code>.*?</code>|<!--.*?-->", " ", MarkdownIt().render(body))
    return re.findall(r"(?<![\w/])@([\w/-]+)", text)


def requested(pull):
    return [user.login for user in pull.requested]
