"""Where a story takes place: the offline GitHub, the forms of Usher that are installed, and the passing of time."""

from datetime import timedelta

from bot.action.inputs import WORKFLOW_PATH
from bot.offline.github.model import BranchRule
from bot.offline.github.webhooks import about_comment, about_installation, about_pull, about_repository, user_json
from tests.simulation.mishaps import Interruption
from tests.simulation.record import ACTION, APP, Deed, Record
from tests.simulation.runner import WORKFLOWS_LOGIN, Runner
from tests.simulation.server import Server
from tests.simulation.steps import STRICT_BRANCH
from tests.simulation.witness import Witness
from tests.simulation.workflow import CONFIG_PATH
from tests.world import World

# They have write access but review nothing, so that they can lend a token without being asked for reviews.
MAINTAINERS = ("maya", "omar")
_MOST_ROUNDS_OF_ECHOES = 30
_ACTIONS_OF_EFFECTS = {
    "requested": "review_requested",
    "unrequested": "review_request_removed",
    "labelled": "labeled",
    "merged": "closed",
}


class Scene:
    def __init__(self, story, folder):
        world = World("")
        self.story = story
        self.folder = folder
        self.clock = world.clock
        self.github = world.github
        self.github.check_jwt = lambda token: None
        self.repository = world.repository
        self.repository.collaborators |= {self.github.user(login): "write" for login in MAINTAINERS}
        self.repository.protected_branches[STRICT_BRANCH] = BranchRule(approvals=2)
        self.github.user(WORKFLOWS_LOGIN, type="Bot")
        self._remove_installation()
        self.record = Record()
        self.witness = Witness(self.github, self.repository, self.record)
        self.threads = {}  # by the name that the story gives each
        self.runner = None
        self.server = None
        self.config_errors = 0  # while there is one, the config is broken
        self.mishap = None  # a step that will deliver the next event in its own way
        self.narration = []  # each line with the number of writes that came before it
        self._planned = []
        self._effects_echoed = 0
        self.write_config()

    @property
    def now(self):
        return self.clock.now()

    @property
    def forms(self):
        """The runner and the server, as far as they are installed."""
        return [form for form in (self.server, self.runner) if form]

    def tick(self):
        """GitHub's times are in whole seconds, so things that follow each other get different ones."""
        self.clock.moment += timedelta(seconds=2)

    def tell(self, line):
        self.narration.append((len(self.record.writes), f"{self.now:%a %m-%d %H:%M:%S} {line}"))

    def note(self, kind, thread, login, text="", said_id=0):
        forms = frozenset(name for name, form in ((APP, self.server), (ACTION, self.runner)) if form)
        self.record.deeds.append(Deed(kind, thread, self.now, login, text, said_id, forms))

    def write_config(self):
        self.repository.files.pop(CONFIG_PATH, None)
        if text := "reviewers: {nevr: [ada]}" if self.config_errors else self.story.config:
            self.repository.files[CONFIG_PATH] = text

    async def install(self, form):
        if form == ACTION and not self.runner:
            self.runner = Runner(self, self.story)
            self.repository.added_at[WORKFLOW_PATH] = self.record.moved_to_action_at = self.now
            self.runner.lose_cache()
            await self.push_to_default_branch()
        elif form == APP and not self.server:
            self.repository.installation = self.github.install(self.repository.owner)
            self.record.cache_losses.append(self.now)
            self.record.app_installations.append(self.now)
            self.server = Server(self)
            await self.server.start()
            await self.server.deliver(about_installation(self.repository.installation, "created", self.repository))
        await self.wait(timedelta(minutes=1))

    async def uninstall(self, form):
        if form == ACTION:
            self.runner = None
        elif self.server:
            await self.server.stop()
            self.server = None
            self.record.app_removals.append(self.now)
            self._remove_installation()

    def _remove_installation(self):
        del self.github.installations[self.repository.installation.id]
        self.repository.installation = None

    async def announce(self, delivery):
        """Tells each form of what someone has just done."""
        mishap = self.mishap
        self.mishap = None
        if mishap:
            await mishap.deliver(self, delivery)
        else:
            await self.deliver(delivery)

    async def deliver(self, delivery, **interruption):
        for form in self.forms:
            await form.deliver(delivery, Interruption(**interruption))

    async def push_to_default_branch(self):
        await self.deliver(self._push())

    def _push(self):
        return about_repository(self.repository, "push", ref=f"refs/heads/{self.repository.default_branch}")

    async def sweep(self):
        if self.runner:
            await self.runner.sweep()
        await self.echo()

    async def echo(self):
        """Sends the events that Usher's own writes cause. Only a workflow's own token starts no run."""
        for _ in range(_MOST_ROUNDS_OF_ECHOES):
            effects = self.record.effects[self._effects_echoed :]
            if not effects:
                return
            self._effects_echoed += len(effects)
            for effect in effects:
                for delivery in self._events_of(effect):
                    if self.server:
                        await self.server.deliver(delivery)
                    if self.runner and effect.caller.login != WORKFLOWS_LOGIN:
                        await self.runner.deliver(delivery)
        raise RuntimeError("Usher goes on answering its own writes")

    def _events_of(self, effect):
        sender = self.github.user(effect.caller.login)
        if effect.kind == "posted":
            yield about_comment(effect.thread, effect.comment)
        elif action := _ACTIONS_OF_EFFECTS.get(effect.kind):
            details = {}
            if effect.kind == "labelled":
                details["label"] = {"name": effect.name}
            elif effect.name:
                details["requested_reviewer"] = user_json(self.github.user(effect.name))
            yield about_pull(effect.thread, action, sender=sender, **details)
        if effect.kind == "merged":
            yield self._push()

    def plan(self, delay, happen):
        self._planned.append((self.now + delay, happen))
        self._planned.sort(key=lambda each: each[0])

    async def wait(self, duration):
        """Moves the clock, stopping for each of the App's timers and for all that was planned."""
        end = self.now + duration
        while True:
            timer = (self.server and self.server.next_timer()) or None
            planned = self._planned[0][0] if self._planned else None
            due = [at for at in (timer, planned) if at and at <= end]
            await self.clock.sleep_until(min(due, default=end))
            if not due:
                return
            if min(due) == timer:
                await self.server.settle()
            else:
                _, happen = self._planned.pop(0)
                await happen()
            await self.echo()

    async def wait_out_the_faults(self):
        """Waits until every outage is over, and every late event has come."""
        self.mishap = None
        while self._planned:
            await self.wait(self._planned[0][0] - self.now)
        await self.wait(timedelta(minutes=30))
        await self.sweep()
