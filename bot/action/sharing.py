"""Sharing a repository with Usher's App: the Action leaves the work to it, and takes over once it has gone."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from bot.github.nodes import Account, Comment, ThreadNode
from bot.sealed.threads import Found, is_by_an_app, is_the_apps
from bot.sealed.trust import Trust
from bot.text import sticky
from bot.text.invocations import may_hold_commands

APP_IS_GONE_AFTER = timedelta(days=3)  # without a write
# The App gets this long to greet a pull request or answer a command, before the Action does so.
TIME_FOR_THE_APP = timedelta(seconds=45)


class LeftToTheApp(Exception):
    """The App serves this thread, so the Action does nothing on it."""


class Sharing:
    """Works out whether the App is active. No token can ask that, so this checks if App or Action wrote last."""

    def __init__(self, trust: Trust) -> None:
        self._trust = trust
        self._app_wrote_at: datetime | None = None
        self._action_wrote_at: datetime | None = None
        self.apps: set[Account] = set()
        self.apps_first_comment_at: datetime | None = None

    def note(self, comments: Iterable[Comment], number: int, found: Found | None) -> None:
        for comment in comments:
            is_welcome = is_the_apps(comment, number, self._trust)
            if is_welcome or is_by_an_app(comment):
                self.apps_first_comment_at = min(comment.created_at, self.apps_first_comment_at or comment.created_at)
            if is_welcome:
                app = comment.editor if self._trust.seal_of(comment, number) else comment.author
                self.apps |= {app} if app and app.type == "Bot" else set()
            if is_welcome or self.is_by_the_app(comment):
                by_a_machine = comment.editor and not comment.editor.is_person
                wrote_at = comment.written_at if by_a_machine else comment.created_at
                self._app_wrote_at = max(wrote_at, self._app_wrote_at or wrote_at)
        if found:
            self._action_wrote_at = max(found.state.looked_at, self._action_wrote_at or found.state.looked_at)

    def note_deletions(self, node: ThreadNode) -> None:
        """Learns the App's account from its other comments, on a thread where its welcome has been deleted."""
        lost_one = {each.deleted_comment_author for each in node.deletions}
        self.apps |= {
            each.author for each in node.comments if each.author and each.author in lost_one and is_by_an_app(each)
        }

    def app_wrote_since(self, moment: datetime) -> bool:
        return bool(self._app_wrote_at and self._app_wrote_at >= moment)

    def is_app_there(self, installed_at: datetime, now: datetime) -> bool:
        action_wrote_at = (self._action_wrote_at or installed_at).replace(microsecond=0)
        return self.app_wrote_since(max(installed_at, action_wrote_at, now - APP_IS_GONE_AFTER))

    def is_by_the_app(self, comment: Comment) -> bool:
        return comment.author in self.apps and bool(sticky.key_of(comment.body))


def unanswered_commands(node: ThreadNode, app_name: str) -> list[datetime]:
    """The time of each comment or review that may hold a command, and has neither a reply nor a reaction."""
    said = [(each, sticky.reply_key(each.id)) for each in node.comments]
    said += [(each, sticky.reply_key(each.id, is_inline=True)) for each in node.inline_comments]
    found = [
        (each.created_at, each.body, key)
        for each, key in said
        if each.author and each.author.is_person and not each.answer_reactions
    ]
    found += [
        (each.submitted_at, each.body, sticky.reply_key(each.id, is_in_review=True))
        for each in node.reviews or ()
        if each.submitted_at
    ]
    replies = {sticky.key_of(each.body) for each in node.comments}
    return [at for at, text, key in found if may_hold_commands(text, app_name) and key not in replies]
