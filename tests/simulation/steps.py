"""The ordinary steps of a story: what people do, and the passing of time.

A step that makes no sense when its turn comes does nothing, so any step can be dropped from a story.
"""

from dataclasses import dataclass
from datetime import timedelta

from bot.offline.github import model
from bot.offline.github.webhooks import about_comment, about_pull, about_repository, user_json

STAGE_LABELS = ("waiting-on-review", "waiting-on-author", "ready-to-merge")
WAIT_LABELS = ("blocked", "WIP")
STRICT_BRANCH = "release"  # it requires two approvals
THE_AUTHOR = "the author"
THE_ONE_ASKED = "the one asked"  # whoever Usher pinged last on that thread


@dataclass(frozen=True)
class Wait:
    minutes: int
    sweeps_at: tuple[int, ...] = ()  # minutes from the start of the wait

    async def happen(self, scene):
        start = scene.now
        for minute in self.sweeps_at:
            await scene.wait(start + timedelta(minutes=minute) - scene.now)
            await scene.sweep()
        await scene.wait(start + timedelta(minutes=self.minutes) - scene.now)


@dataclass(frozen=True)
class Open:
    name: str
    author: str
    path: str = ""  # of the changed file; an issue has none
    title: str = "A change"
    body: str = ""
    is_draft: bool = False
    base: str = "main"
    depends_on: str = ""  # the name of another

    async def happen(self, scene):
        details = {"files": [self.path], "draft": self.is_draft, "base": self.base} if self.path else {"is_issue": True}
        lower = scene.threads.get(self.depends_on)
        body = f"Depends on #{lower.number}" if lower else self.body
        thread = scene.github.open_pull(scene.repository, self.author, title=self.title, body=body, **details)
        scene.threads[self.name] = thread
        scene.tell(f"  {self.name} is #{thread.number}")
        scene.note("opened", thread, self.author, body)
        await scene.announce(about_pull(thread, "opened"))


@dataclass(frozen=True)
class OnThread:
    on: str

    async def happen(self, scene):
        thread = scene.threads.get(self.on)
        if thread and self.is_possible(thread):
            await self.happen_on(scene, thread)

    def is_possible(self, thread):
        return not (thread.is_issue or thread.closed)


@dataclass(frozen=True)
class Say(OnThread):
    who: str
    text: str

    def is_possible(self, thread):
        return True

    async def happen_on(self, scene, thread):
        person = _person(scene, thread, self.who)
        comment = scene.github.add_comment(thread, person, self.text)
        scene.note("commented", thread, person.login, self.text, comment.id)
        await scene.announce(about_comment(thread, comment))


@dataclass(frozen=True)
class Review(OnThread):
    who: str
    state: str
    text: str = ""

    async def happen_on(self, scene, thread):
        person = _person(scene, thread, self.who)
        if person is thread.author:
            return
        review = model.Review(person, self.state, thread.head, scene.now, body=self.text, id=scene.github.new_id())
        thread.add_review(review)
        scene.note("reviewed", thread, person.login, self.text, review.id)
        described = {
            "id": review.id,
            "user": user_json(person),
            "body": self.text,
            "submitted_at": model.stamp(review.at),
        }
        await scene.announce(about_pull(thread, "submitted", "pull_request_review", person, review=described))


@dataclass(frozen=True)
class Push(OnThread):
    async def happen_on(self, scene, thread):
        thread.conflicts = False
        thread.head = f"{scene.github.new_id():x}".ljust(40, "1")
        thread.touch()
        scene.note("pushed", thread, thread.author.login)
        await scene.announce(about_pull(thread, "synchronize"))


@dataclass(frozen=True)
class MarkReady(OnThread):
    def is_possible(self, thread):
        return thread.draft and not thread.closed

    async def happen_on(self, scene, thread):
        thread.draft = False
        thread.timeline.append(model.PullEvent("ReadyForReviewEvent", scene.now, actor=thread.author))
        thread.touch()
        scene.note("marked ready", thread, thread.author.login)
        await scene.announce(about_pull(thread, "ready_for_review"))


@dataclass(frozen=True)
class MakeDraft(OnThread):
    def is_possible(self, thread):
        return super().is_possible(thread) and not thread.draft

    async def happen_on(self, scene, thread):
        thread.draft = True
        thread.timeline.append(model.PullEvent("ConvertToDraftEvent", scene.now, actor=thread.author))
        thread.touch()
        scene.note("made a draft", thread, thread.author.login)
        await scene.announce(about_pull(thread, "converted_to_draft"))


@dataclass(frozen=True)
class ReportCheck(OnThread):
    result: str

    async def happen_on(self, scene, thread):
        scene.github.add_check(scene.repository, thread.head, model.Check("ci", self.result, is_status=True))


@dataclass(frozen=True)
class FailCheck(OnThread):
    async def happen_on(self, scene, thread):
        scene.github.add_check(scene.repository, thread.head, model.Check("tests", "FAILURE", is_status=True))
        scene.note("failed", thread, "")
        if scene.server:
            await scene.server.deliver(about_repository(scene.repository, "status", sha=thread.head, state="failure"))


@dataclass(frozen=True)
class Conflict(OnThread):
    """No event tells of it."""

    async def happen_on(self, scene, thread):
        thread.conflicts = True
        scene.note("conflicted", thread, "")


@dataclass(frozen=True)
class AddLabel(OnThread):
    label: str

    def is_possible(self, thread):
        return not thread.closed and self.label not in thread.labels

    async def happen_on(self, scene, thread):
        person = scene.github.user("mei")
        thread.add_label(self.label, person)
        thread.touch()
        scene.note("labelled", thread, person.login, self.label)
        await scene.announce(about_pull(thread, "labeled", sender=person, label={"name": self.label}))


@dataclass(frozen=True)
class RemoveLabel(OnThread):
    among: tuple[str, ...] = STAGE_LABELS

    async def happen_on(self, scene, thread):
        if label := next((each for each in thread.labels if each in self.among), None):
            await remove_label(scene, thread, label)
            scene.note("unlabelled", thread, "mei", label)
            sender = scene.github.user("mei")
            await scene.announce(about_pull(thread, "unlabeled", sender=sender, label={"name": label}))


@dataclass(frozen=True)
class Close(OnThread):
    is_merged: bool

    def is_possible(self, thread):
        return super().is_possible(thread) and not (self.is_merged and thread.draft)

    async def happen_on(self, scene, thread):
        person = scene.github.user("mei")
        thread.closed = True
        thread.touch()
        if self.is_merged:
            thread.merge(person, scene.now)
        scene.note("closed", thread, person.login)
        await scene.announce(about_pull(thread, "closed", sender=person))
        if self.is_merged:
            await scene.push_to_default_branch()


async def remove_label(scene, thread, label):
    """A maintainer does it through the API, so that it leaves whatever trace the offline GitHub keeps of that."""
    token = scene.github.token_for(scene.repository, "mei", issues="write", pull_requests="write")
    url = f"http://127.0.0.1/repos/{scene.repository.full_name}/issues/{thread.number}/labels/{label}"
    await scene.github("DELETE", url, {"authorization": f"token {token}"}, b"")


def _person(scene, thread, who):
    if who == THE_AUTHOR:
        return thread.author
    if who == THE_ONE_ASKED:
        pings = scene.record.effects_of("mentioned", "requested", on=thread)
        who = pings[-1].name if pings else "ada"
    return scene.github.user(who)
