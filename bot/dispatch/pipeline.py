"""One run for one pull request or issue: read it as it is now, give each event to its handlers, apply the effects."""

from datetime import timedelta

from bot.dispatch import commands, sticky
from bot.dispatch.feature import TIMER, Event, Handler
from bot.dispatch.installations import repository_for
from bot.dispatch.invocations import may_hold_commands
from bot.dispatch.recorder import record
from bot.dispatch.services import Services
from bot.dispatch.thread import Thread
from bot.dispatch.writer import Writer
from bot.errors import Later
from bot.github.nodes import ThreadNode
from bot.github.payloads import decode_payload
from bot.github.remote import Remote
from bot.store import repositories, threads
from bot.store.inbox import Job
from bot.store.repositories import Repository

WAIT_FOR_HISTORY = timedelta(seconds=45)
ENOUGH_HISTORY = 300


async def run_thread(services: Services, jobs: list[Job]) -> dict[str, Exception]:
    """Returns the failures by GUID. A handler that fails does not stop the others."""
    events = [Event(job.event, job.guid, decode_payload(job.payload)) for job in jobs]
    payload = events[-1].payload
    assert payload.repository and payload.thread
    repository = await repository_for(services, jobs[-1], payload.repository)
    if not repository or not await _is_worth_a_look(services, events):
        return {}
    _wait_if_need_be(services, repository, jobs)

    number = payload.thread.number
    stored = await services.database.read(threads.load, repository.id, number)
    remote = Remote(services.github.installation(repository.installation_id), repository.full_name, repository.id)
    started = services.clock.now()
    snapshot = await remote.snapshot(number)
    await _claim_own_comments(services, snapshot.thread)
    thread = Thread(services, repository, remote, started, snapshot, stored)
    _note_repository(thread)
    for event in events:
        _note_event(thread, event)

    failures: dict[str, Exception] = {}
    features = [f for f in (commands.feature, *services.features) if f.name not in thread.config.switched_off]
    for event in events:
        for handler in (handler for feature in features for handler in feature.handlers_for(event)):
            if error := await _try(handler, event, thread):
                failures[event.delivery_id] = error
    await record(services, jobs, thread)
    await Writer(thread, stored).apply()
    return failures


async def _try(handler: Handler, event: Event, thread: Thread) -> Exception | None:
    try:
        with thread.all_or_nothing():
            await handler(event, thread)
    except Exception as error:
        return error
    return None


async def _claim_own_comments(services: Services, node: ThreadNode) -> None:
    """GitHub does not promise `viewerDidAuthor` to an App, and a comment of ours that we miss gets posted twice."""
    for comment in node.comments:
        if not comment.viewer_did_author and comment.author and comment.author.type == "Bot":
            comment.viewer_did_author = comment.author.login == await services.github.slug()


async def _is_worth_a_look(services: Services, events: list[Event]) -> bool:
    """Talk on an ordinary issue costs no request."""
    for event in events:
        comment, thread = event.payload.comment, event.payload.thread
        if event.event != "issue_comment" or not comment or not thread or thread.pull_request is not None:
            return True
        if may_hold_commands(comment.body or "", await services.github.slug()):
            return True
    return False


def _wait_if_need_be(services: Services, repository: Repository, jobs: list[Job]) -> None:
    if any(job.event in ("issue_comment", "pull_request_review") for job in jobs):  # an opt-out waits for nothing
        return
    now = services.clock.now()
    paced_until = services.github.installation(repository.installation_id).paced_until
    if paced_until and now < paced_until:  # found out before a query is spent on it
        raise Later(paced_until, "pacing writes")
    has_history = repository.progress.caught_up_to or repository.progress.read >= ENOUGH_HISTORY
    if not has_history and now < jobs[0].received_at + WAIT_FOR_HISTORY:
        raise Later(now + timedelta(seconds=1), "the first pages of history")


def _note_repository(thread: Thread) -> None:
    known, project = thread.repository, thread.project
    values = {
        "full_name": project.name_with_owner,
        "private": project.is_private,
        "good_config": thread.config.good_texts,
    }
    if any(getattr(known, column) != value for column, value in values.items()):
        thread.chores.append(lambda connection: repositories.update(connection, known.id, **values))
    thread.set_notice("config", "\n".join(problem.in_full for problem in thread.config.problems))


def _note_event(thread: Thread, event: Event) -> None:
    """What only a delivery can tell, because a later look at GitHub does not show it."""
    memory, payload = thread.memory, event.payload
    if event.event == TIMER:
        memory.alarm = None
    elif payload.action == "opened":
        memory.saw_opening = True
    elif payload.action == "synchronize" and payload.thread:
        pushed_at = payload.thread.updated_at or thread.now
        memory.pushed_at = max(pushed_at, memory.pushed_at or pushed_at)
    elif payload.action == "deleted" and (comment := payload.comment) and comment.user and comment.user.type == "Bot":
        post = memory.posts.get(sticky.key_of(comment.body or "") or "")
        if post and not post.comment_id:  # gone before we learned that it had landed
            post.comment_id, post.text, post.deleted = comment.id, "", True
