"""The steps in which something goes wrong. One that lasts ends by itself, so any step can be dropped from a story."""

from dataclasses import dataclass
from datetime import timedelta

from bot.offline.github.webhooks import about_comment
from tests.simulation.mishaps import Interruption
from tests.simulation.record import ACTION, APP
from tests.simulation.runner import WORKFLOWS_LOGIN
from tests.simulation.steps import OnThread, remove_label

PREFERENCES_LABEL = "usher-preferences"
_COVERAGE_REPORT = "Coverage: 81%\n\n- [ ] Deploy a preview"


class Fault:
    """Marks a step as a fault."""


class Mishap(Fault):
    """A fault that befalls the next event."""

    async def happen(self, scene):
        scene.mishap = self


@dataclass(frozen=True)
class LoseNextEvent(Mishap):
    async def deliver(self, scene, delivery):
        if scene.server:
            await scene.server.miss(delivery)


@dataclass(frozen=True)
class DelayNextEvent(Mishap):
    minutes: int

    async def deliver(self, scene, delivery):
        happened_at = scene.now
        scene.record.delivered_late[happened_at] = happened_at + timedelta(minutes=self.minutes)

        async def arrive():
            scene.tell("  the late event arrives")
            await scene.deliver(delivery)
            scene.record.delivered_late[happened_at] = scene.now

        scene.plan(timedelta(minutes=self.minutes), arrive)


@dataclass(frozen=True)
class DoubleNextEvent(Mishap):
    minutes_apart: int

    async def deliver(self, scene, delivery):
        await scene.deliver(delivery)
        scene.plan(timedelta(minutes=self.minutes_apart), lambda: scene.deliver(delivery))


@dataclass(frozen=True)
class CutOffNextEvent(Mishap):
    after_requests: int

    async def deliver(self, scene, delivery):
        await scene.deliver(delivery, cut_off_after=self.after_requests)


@dataclass(frozen=True)
class CutOffSweep(Fault):
    after_requests: int

    async def happen(self, scene):
        if scene.runner:
            await scene.runner.sweep(Interruption(cut_off_after=self.after_requests))


@dataclass(frozen=True)
class OverlapNextEvent(Mishap):
    """Another step happens while Usher is at work on the next event."""

    after_requests: int
    meanwhile: object

    async def deliver(self, scene, delivery):
        *others, last = scene.forms
        for form in others:
            await form.deliver(delivery)
        await _overlap(scene, self, lambda interruption: last.deliver(delivery, interruption))


@dataclass(frozen=True)
class OverlapSweep(Fault):
    after_requests: int
    meanwhile: object

    async def happen(self, scene):
        scene.mishap = None
        if scene.runner:
            await _overlap(scene, self, scene.runner.sweep)
        else:
            await self.meanwhile.happen(scene)


async def _overlap(scene, step, start_work):
    happened_at = []

    async def meanwhile():
        scene.tick()
        scene.tell(f"  meanwhile: {step.meanwhile}")
        happened_at.append(scene.now)
        await step.meanwhile.happen(scene)
        scene.tick()

    interruption = Interruption(meanwhile=meanwhile, meanwhile_after=step.after_requests)
    await start_work(interruption)
    # The App may have decided on a ping before the other delivery came.
    scene.record.delivered_late |= dict.fromkeys(happened_at, scene.now)
    # If the work took fewer requests than that, the other step simply follows it.
    await interruption.let_the_other_happen()


@dataclass(frozen=True)
class UsherIsDown(Fault):
    """The server is stopped, and the workflow is switched off."""

    hours: int

    async def happen(self, scene):
        forms = scene.forms
        for form in forms:
            form.outages += 1
        if scene.server:
            await scene.server.stop()

        async def end():
            scene.tell("  Usher's outage ends")
            for form in forms:
                form.outages -= 1
            if scene.server:
                await scene.server.start()

        scene.plan(timedelta(hours=self.hours), end)


@dataclass(frozen=True)
class GitHubIsDown(Fault):
    minutes: int

    async def happen(self, scene):
        scene.witness.outages += 1

        async def end():
            scene.tell("  GitHub's outage ends")
            scene.witness.outages -= 1

        scene.plan(timedelta(minutes=self.minutes), end)


@dataclass(frozen=True)
class BreakConfig(Fault):
    hours: int

    async def happen(self, scene):
        async def commit(change):
            scene.config_errors += change
            scene.write_config()
            await scene.push_to_default_branch()

        await commit(+1)
        scene.plan(timedelta(hours=self.hours), lambda: commit(-1))


@dataclass(frozen=True)
class LoseCache(Fault):
    async def happen(self, scene):
        if scene.runner:
            scene.runner.lose_cache()


@dataclass(frozen=True)
class ChangeToken(Fault):
    login: str

    async def happen(self, scene):
        if scene.runner:
            scene.runner.login = self.login


@dataclass(frozen=True)
class Move(Fault):
    """Installs the other form, and removes the present one unless both are to run. If both run, one is removed."""

    keeps_both: bool
    prefers: str  # the form that stays, if both run

    async def happen(self, scene):
        # Nothing is promised about work that one form had not even heard of when it was removed.
        await scene.wait_out_the_faults()
        staying = self.prefers
        if len(scene.forms) == 1:
            staying = ACTION if scene.server else APP
            await scene.install(staying)
        if not self.keeps_both:
            await scene.uninstall(APP if staying == ACTION else ACTION)
        scene.tell(f"  now running: {'both forms' if self.keeps_both else staying}")


@dataclass(frozen=True)
class DamagePreferences(Fault):
    how: str  # lock, unlabel or delete

    async def happen(self, scene):
        for issue in [each for each in scene.witness.threads() if PREFERENCES_LABEL in each.labels]:
            if self.how == "lock":
                issue.locked = True
                continue
            scene.record.preference_losses.append(scene.now)
            if self.how == "unlabel":
                was_locked = issue.locked
                issue.locked = False  # the offline GitHub refuses even a maintainer's writes to a locked issue
                await remove_label(scene, issue, PREFERENCES_LABEL)
                issue.locked = was_locked
            else:
                # The offline GitHub would give the newest issue's number out again, which GitHub never does.
                scene.github.open_pull(scene.repository, "mei", is_issue=True, closed=True)
                del scene.repository.pulls[issue.number]
                for comment in issue.comments:
                    del scene.github.comments[comment.id]


@dataclass(frozen=True)
class DeleteUshersComment(OnThread, Fault):
    place: int = 0  # among those that Usher has on the thread

    async def happen_on(self, scene, thread):
        if comments := _ushers_comments(scene, thread):
            comment = comments[self.place % len(comments)]
            person = scene.github.user("mei")
            scene.github.delete_comment(comment.id, person)
            thread.touch()
            scene.note("destroyed", thread, person.login, said_id=comment.id)
            await scene.announce(about_comment(thread, comment, "deleted", person))


@dataclass(frozen=True)
class OtherWorkflowComments(OnThread, Fault):
    """Another workflow posts a report, under the login that all workflows share."""

    then_a_person: str = "leaves it"  # or: ticks it, deletes it

    async def happen_on(self, scene, thread):
        comment = scene.github.add_comment(thread, scene.github.user(WORKFLOWS_LOGIN), _COVERAGE_REPORT)
        scene.tick()
        if self.then_a_person == "ticks it":
            scene.github.edit_comment(comment.id, comment.body.replace("[ ]", "[x]"), scene.github.user("mei"))
        elif self.then_a_person == "deletes it":
            scene.github.delete_comment(comment.id, scene.github.user("mei"))


@dataclass(frozen=True)
class OtherWorkflowTidies(OnThread, Fault):
    """Another workflow takes every comment under the shared login for its own."""

    how: str  # overwrites the last, or deletes all

    async def happen_on(self, scene, thread):
        login = scene.github.user(WORKFLOWS_LOGIN)
        comments = [each for each in thread.comments if each.author is login]
        is_overwriting = self.how == "overwrites the last"
        for comment in comments[-1:] if is_overwriting else comments:
            if comment in _ushers_comments(scene, thread):
                scene.note("destroyed", thread, login.login, said_id=comment.id)
            if is_overwriting:
                scene.github.edit_comment(comment.id, _COVERAGE_REPORT, login)
            else:
                scene.github.delete_comment(comment.id, login)
        if not (is_overwriting and comments):
            scene.github.add_comment(thread, login, _COVERAGE_REPORT)


@dataclass(frozen=True)
class Chatter(OnThread, Fault):
    """Another App posts so many comments that earlier ones are no longer among the repository's newest."""

    comments: int

    def is_possible(self, thread):
        return True

    async def happen_on(self, scene, thread):
        for count in range(self.comments):
            scene.github.add_comment(thread, scene.github.user("builds[bot]", type="Bot"), f"Build {count} passed.")


@dataclass(frozen=True)
class ImportIssues(Fault):
    """Another App files so many issues that one run cannot read back to what was said before them."""

    issues: int

    async def happen(self, scene):
        importer = scene.github.user("builds[bot]", type="Bot")
        for _ in range(self.issues):
            scene.github.open_pull(scene.repository, importer.login, is_issue=True, closed=True)


def _ushers_comments(scene, thread):
    return [each.comment for each in scene.record.effects_of("posted", on=thread) if each.comment in thread.comments]
