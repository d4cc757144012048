"""Which pull requests a sweep has to read, going by the list of them and the state in their comments."""

from datetime import datetime, timedelta

from bot.action.cache import Look
from bot.dispatch.carried import Carried, carried_in, is_the_apps
from bot.github.nodes import Comment, Listed

CHECKS_FOLLOWED_FOR = timedelta(days=1)  # a check's result changes nothing in the list


def needs_a_look(pull: Listed, look: Look | None, installed_at: datetime, since: datetime, now: datetime) -> bool:
    """`look` is the last one that the cache knows of, and `since` the start of the last whole sweep."""
    assert pull.created_at and pull.updated_at
    if any(is_the_apps(comment, pull.number) for comment in pull.comments):
        return False
    found = carried_in(pull.comments, pull.number)
    thread = found[1].thread if found else None
    if pull.closed:
        return bool(thread and not thread.closed) or (not found and pull.created_at >= installed_at and bool(look))
    alarm = thread.memory.alarm if thread else look.alarm if look else None
    if (alarm and alarm <= now) or (thread and thread.head and now < pull.updated_at + CHECKS_FOLLOWED_FOR):
        return True
    if look and pull.updated_at < look.at:
        return False
    if found:
        return _has_changed(pull, *found)
    has_new_review = any(each.submitted_at and each.submitted_at >= since for each in pull.reviews or ())
    return pull.created_at >= installed_at or has_new_review


def _has_changed(pull: Listed, comment: Comment, carried: Carried) -> bool:
    """Usher's last write updates the pull request too, and so hides what happened while that run was under way."""
    times = [each.created_at for each in pull.latest or () if not each.viewer_did_author]
    times += [each.submitted_at for each in pull.reviews or () if each.submitted_at]
    return (
        bool(pull.updated_at and pull.updated_at > (comment.last_edited_at or comment.created_at))
        or any(at >= carried.looked_at.replace(microsecond=0) for at in times)
        or pull.head_ref_oid != carried.thread.memory.seen_head
    )
