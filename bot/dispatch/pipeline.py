"""One run for one pull request or issue: read it as it is now, give each event to its handlers, apply the effects."""

from datetime import timedelta

from msgspec.structs import asdict

from bot.dispatch import commands, sticky
from bot.dispatch.feature import TIMER, Event, Handler
from bot.dispatch.invocations import may_hold_commands
from bot.dispatch.outlet import Outlet
from bot.dispatch.thread import Thread
from bot.dispatch.writer import Writer
from bot.errors import Later
from bot.github.nodes import Account, Comment, ThreadNode
from bot.github.payloads import decode_payload
from bot.github.remote import Remote
from bot.jobs.installations import repository_for
from bot.jobs.recorder import record
from bot.jobs.services import Services
from bot.records.memory import OwnComment, decode_memory
from bot.store import installations, repositories, threads
from bot.store.inbox import Job
from bot.store.installations import LastRead
from bot.store.repositories import StoredRepository
from bot.store.threads import StoredThread

WAIT_FOR_HISTORY = timedelta(seconds=45)
ENOUGH_HISTORY = 300
_ORGANISATION_LOST = (
    "The App can no longer read the organisation's `.github` repository, so the last good version of its config still "
    "applies. Give the App access to it again. To drop that config, delete the file while the App can see it."
)


async def run_thread(services: Services, jobs: list[Job]) -> dict[str, Exception]:
    """Returns the failures by GUID. A handler that fails does not stop the others."""
    events = [Event(job.event, job.guid, decode_payload(job.payload)) for job in jobs]
    payload = events[-1].payload
    assert payload.repository and payload.thread
    repository = await repository_for(services, jobs[-1], payload.repository)
    if not repository or not await _is_worth_a_look(services, events):
        return {}
    _wait_for_history(services, repository, jobs)

    number, database = payload.thread.number, services.database
    remote = Remote(services.github.installation(repository.installation_id), repository.full_name, repository.id)
    outlet = Outlet(services, repository, remote, jobs)
    await outlet.reserve_awaited_turn()
    stored = await database.read(threads.load, repository.id, number)
    last_read = await database.read(installations.load, repository.installation_id)
    started = services.clock.now()
    snapshot = await remote.snapshot(number)
    await _find_own_comments(services, remote, snapshot.thread, stored, repository)
    thread = Thread(services, repository, remote, started, snapshot, last_read, stored, outlet)
    await _note_repository(thread, last_read)
    for event in events:
        _note_event(thread, event)
    thread.memory.saw_opening = thread.is_new
    writer = Writer(thread, stored)
    writer.settle_attempts()

    failures: dict[str, Exception] = {}
    features = [f for f in (commands.feature, *services.features) if f.name not in thread.config.switched_off]
    for event in events:
        for handler in (handler for feature in features for handler in feature.handlers_for(event)):
            if error := await _try(handler, event, thread):
                failures[event.delivery_id] = error
    await record(services, jobs, thread)
    await writer.apply()
    return failures


async def _try(handler: Handler, event: Event, thread: Thread) -> Exception | None:
    try:
        with thread.one_step():
            await handler(event, thread)
    except Exception as error:
        return error
    return None


async def _find_own_comments(
    services: Services, remote: Remote, node: ThreadNode, stored: StoredThread, repository: StoredRepository
) -> None:
    """A comment of ours that we miss gets posted twice. Earlier pages are read only while one could be hiding there."""
    memory, app_name = decode_memory(stored.memory), await services.github.slug()

    def is_ours(comment: Comment) -> bool:
        # GitHub does not promise `viewerDidAuthor` to an App.
        return comment.viewer_did_author or comment.author == Account(login=app_name, type="Bot")

    if memory.attempts or (not stored.version and node.created_at >= repository.since):
        await remote.add_earlier_comments(node, is_ours)
    for comment in node.comments:
        comment.viewer_did_author = is_ours(comment)
    post = memory.posts.get(sticky.STICKY, OwnComment())
    is_missing = post.comment_id and not post.deleted and all(each.id != post.comment_id for each in node.comments)
    if is_missing and (body := await remote.comment_body(post.comment_id)) is not None:
        found = Comment(id=post.comment_id, author=None, body=body, created_at=node.created_at, viewer_did_author=True)
        node.comments.nodes.insert(0, found)


async def _is_worth_a_look(services: Services, events: list[Event]) -> bool:
    """Talk on an ordinary issue costs no request."""
    for event in events:
        comment, thread = event.payload.comment, event.payload.thread
        if event.event != "issue_comment" or not comment or not thread or thread.pull_request is not None:
            return True
        if may_hold_commands(comment.body or "", await services.github.slug()):
            return True
    return False


def _wait_for_history(services: Services, repository: StoredRepository, jobs: list[Job]) -> None:
    if any(job.event in ("issue_comment", "pull_request_review") for job in jobs):  # a command waits for nothing
        return
    now = services.clock.now()
    has_history = repository.progress.caught_up_to or repository.progress.read >= ENOUGH_HISTORY
    if not has_history and now < jobs[0].received_at + WAIT_FOR_HISTORY:
        raise Later(now + timedelta(seconds=1), "the first pages of history")


async def _note_repository(thread: Thread, last_read: LastRead) -> None:
    known, project = thread.repository, thread.project
    values = {
        "full_name": project.name_with_owner,
        "private": project.is_private,
        "good_config": thread.config.good_texts,
    }
    if any(getattr(known, column) != value for column, value in values.items()):
        thread.chores.append(lambda connection: repositories.update(connection, known.id, **values))
    thread.set_notice("config", "\n".join(problem.in_full for problem in thread.config.problems))
    thread.set_notice("organisation", _ORGANISATION_LOST if thread.has_lost_organisation else "")
    text, source = last_read.organisation_config, thread.organisation_config
    if thread.is_under_organisation:
        text = source and thread.config.good_texts.get(source.name, source.text)
    if (now_read := LastRead(await thread.services.github.slug(), text)) != last_read:
        thread.chores.append(
            lambda connection: installations.save(connection, known.installation_id, **asdict(now_read))
        )


def _note_event(thread: Thread, event: Event) -> None:
    """What only a delivery can tell, because a later look at GitHub does not show it."""
    memory, payload = thread.memory, event.payload
    if event.event == TIMER:
        memory.alarm = None
    elif payload.action == "opened":
        memory.saw_opening = True
    elif payload.action == "synchronize" and payload.thread:
        pushed_at = payload.thread.updated_at or thread.now
        memory.head_moved_at = max(pushed_at, memory.head_moved_at or pushed_at)
        if not (payload.sender and payload.sender.is_machine):
            memory.pushed_at = max(pushed_at, memory.pushed_at or pushed_at)
    elif payload.action == "deleted" and (comment := payload.comment) and comment.user and comment.user.type == "Bot":
        key = sticky.key_of(comment.body or "") or ""
        if key in memory.attempts and not memory.posts.get(key, OwnComment()).comment_id:  # gone before we saw it land
            memory.posts[key] = OwnComment(comment_id=comment.id, deleted=True)
