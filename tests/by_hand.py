"""An offline GitHub with a prompt, for trying `usher setup`, `serve`, `doctor`, `preview` and `action` by hand."""

import asyncio
import inspect
import secrets
import shlex
import sys
from pathlib import Path

import aiohttp

from bot.clock import Clock
from bot.listening import LOOPBACK, listening
from bot.offline.github.api import PERSONAL_TOKEN
from bot.offline.github.model import DeliveryAttempt, Review
from bot.offline.github.webhooks import about_comment, about_installation, about_pull
from bot.offline.made_up import add_made_up_project
from tests.action_world import PERMISSIONS, TRIGGERS, runner_variables
from tests.faulty_github import FaultyGitHub


class Prompt:
    """Each method in `COMMANDS` is a command, and its docstring is its help."""

    COMMANDS = ("install", "commit", "open", "say", "approve", "push", "label", "merge", "show")

    def __init__(self, github, api, folder):
        self._github, self._api, self._folder = github, api, folder
        self._project = add_made_up_project(github)
        self._server = None
        self._save_for_the_action("schedule", {})

    async def run(self, line):
        name, *words = line.split()
        try:
            command = getattr(self, name if name in self.COMMANDS else "help")
            inspect.signature(command).bind(*words)
        except TypeError:
            command, words = self.help, []
        try:
            await command(*words)
        except (ValueError, OSError) as error:
            print(error)

    async def help(self, *ignored):
        for name in self.COMMANDS:
            print(getattr(self, name).__doc__)

    async def install(self, server):
        """install URL              Install the App that `usher setup` made. Its server is at URL."""
        if not self._github.app.hook.get("secret"):
            raise ValueError("There is no App yet. Run `usher setup` first.")
        self._server = server.rstrip("/")
        await self._deliver(about_installation(self._project.installation, "created", self._project))

    async def commit(self, folder):
        """commit FOLDER            Put FOLDER/.github on the default branch."""
        if not (files := [path for path in Path(folder, ".github").rglob("*") if path.is_file()]):
            raise ValueError(f"{folder} has no files in .github.")
        for path in files:
            name = path.relative_to(folder).as_posix()
            self._project.files[name] = path.read_text()
            self._project.added_at.setdefault(name, self._github.clock.now())
        self._save_for_the_action("schedule", {})

    async def open(self, author, path, *more_paths):
        """open AUTHOR PATH...      Open a pull request, for example on src/parser/lexer.py."""
        pull = self._github.open_pull(self._project, author, files=[path, *more_paths])
        print(f"Opened #{pull.number}.")
        await self._deliver(about_pull(pull, "opened"))

    async def say(self, number, login, word, *more_words):
        """say NUMBER LOGIN TEXT    Comment."""
        pull = self._pull(number)
        comment = self._github.add_comment(pull, self._github.user(login), " ".join([word, *more_words]))
        await self._deliver(about_comment(pull, comment))

    async def approve(self, number, login):
        """approve NUMBER LOGIN     Approve."""
        pull, reviewer = self._pull(number), self._github.user(login)
        pull.add_review(Review(reviewer, "APPROVED", pull.head, self._github.clock.now()))
        await self._deliver(about_pull(pull, "submitted", "pull_request_review", reviewer))

    async def push(self, number):
        """push NUMBER              Push a commit, as the author."""
        pull = self._pull(number)
        pull.head, pull.updated_at = secrets.token_hex(20), self._github.clock.now()
        await self._deliver(about_pull(pull, "synchronize"))

    async def label(self, number, name):
        """label NUMBER NAME        Add a label, or take it off, as ada."""
        pull, maintainer = self._pull(number), self._github.user("ada")
        has_it = name in pull.labels
        (pull.remove_label if has_it else pull.add_label)(name, maintainer)
        await self._deliver(about_pull(pull, "unlabeled" if has_it else "labeled", sender=maintainer))

    async def merge(self, number):
        """merge NUMBER             Merge it, as ada."""
        pull = self._pull(number)
        pull.merge(self._github.user("ada"), self._github.clock.now())
        await self._deliver(about_pull(pull, "closed"))

    async def show(self, number):
        """show NUMBER              Print its labels, requests, comments and reactions."""
        pull = self._pull(number)
        print(f"Labels: {', '.join(pull.labels) or 'none'}")
        print(f"Requested: {', '.join(who.login for who in pull.requested) or 'nobody'}")
        for comment in pull.comments:
            print(f"── {comment.author.login} wrote:\n{comment.body}", *(f"[{each}]" for each in comment.reactions))

    async def keep_redelivering(self):
        """Sends again each delivery that the server asks for, as it does after an outage."""
        while True:
            while self._github.to_redeliver:
                await self._send(self._github.to_redeliver.pop(0))
            await asyncio.sleep(0.2)

    def _pull(self, typed):
        number = typed.removeprefix("#")
        if not (pull := number.isdecimal() and self._project.pulls.get(int(number))):
            raise ValueError(f"There is no pull request {typed}.")
        return pull

    async def _deliver(self, delivery):
        self._save_for_the_action(TRIGGERS.get(delivery.event, "schedule"), delivery.payload)
        if self._server:
            await self._send(delivery)

    async def _send(self, delivery):
        headers, body = delivery.signed(self._github.app.hook["secret"])
        try:
            async with aiohttp.request("POST", f"{self._server}/webhook", headers=headers, data=body) as reply:
                status = reply.status
        except aiohttp.ClientError:
            status = 503
        print(f"Delivering {delivery.event} gave the status {status}.")
        self._github.attempts.append(DeliveryAttempt(delivery, self._github.clock.now(), status < 300, status))

    def _save_for_the_action(self, trigger, payload):
        """Writes what a runner would give the run for this event, and the variables that other commands need."""
        token = self._github.token_for(self._project, **PERMISSIONS)
        variables = runner_variables(self._api, token, self._project, trigger, payload, self._folder / "event.json")
        variables |= {"GH_API_URL": self._api, "GH_TOKEN": PERSONAL_TOKEN}
        lines = (f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
        path = f"export PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH\n"
        (self._folder / "offline.env").write_text("".join([path, *lines]))


async def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    github = FaultyGitHub(Clock())
    async with listening(github.web_app(), LOOPBACK, 0) as api:
        prompt = Prompt(github, api, folder.resolve())
        print(f"The offline GitHub is at {api}, with the project made-up/lantern. Ctrl-D stops it.")
        await prompt.help()
        redelivering = asyncio.create_task(prompt.keep_redelivering())
        while line := await asyncio.to_thread(sys.stdin.readline):
            if line.strip():
                await prompt.run(line)
        redelivering.cancel()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Usage: python -m tests.by_hand FOLDER")
    sys.stdout.reconfigure(line_buffering=True)
    asyncio.run(main(Path(sys.argv[1])))
