"""Stands between Usher and the offline GitHub, and records each write with what it changed.

It compares the threads before and after a write, so it needs to know none of the routes or mutations that Usher uses.
"""

import asyncio
import json
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from tests.simulation.record import Effect, Write

_NOT_PROSE = re.compile(r"<!--.*?-->|`[^`\n]*`", re.DOTALL)
_MENTION = re.compile(r"(?<![\w/])@([\w-]+)")
_BAD_GATEWAY = (502, {"content-type": "text/html"}, b"<h1>Bad gateway</h1>")


class CutOff(BaseException):
    """The process was killed. It is no Exception, so that Usher cannot catch it and carry on."""


class _Snapshot(NamedTuple):
    comments: dict  # by id: the comment, its text and its reactions
    requested: set
    assignees: set
    labels: set
    is_merged: bool


def is_write(method, url, body):
    path = urlsplit(url).path
    if path.endswith("/graphql"):
        return json.loads(body)["query"].lstrip().startswith("mutation")
    return method != "GET" and not path.startswith("/app/")


def mentions_in(text):
    """Each login that GitHub would notify, with the first line that mentions it."""
    found = {}
    for line in _NOT_PROSE.sub("", text).splitlines():
        for login in _MENTION.findall(line):
            found.setdefault(login, line.strip(" *"))
    return found


class Witness:
    def __init__(self, github, repository, record):
        self._github = github
        self._repository = repository
        self._record = record
        self._last_number_of_history = max(repository.pulls)
        self._one_write_at_a_time = asyncio.Lock()
        self.outages = 0  # while there is one, GitHub answers every request with 502

    def threads(self):
        return [each for each in self._repository.pulls.values() if each.number > self._last_number_of_history]

    async def request(self, caller, method, url, headers, body):
        if self.outages:
            return _BAD_GATEWAY
        if not is_write(method, url, body):
            return await self._github(method, url, headers, body)
        async with self._one_write_at_a_time:
            before = {thread: _snapshot(thread) for thread in self.threads()}
            reply = await self._github(method, url, headers, body)
            self._note_write(caller, f"{method} {urlsplit(url).path} ({reply[0]})", before)
        return reply

    def _note_write(self, caller, request, before):
        now = self._github.clock.now()
        place = len(self._record.writes)
        self._record.writes.append(Write(now, caller, request))
        for thread, old in before.items():
            new = _snapshot(thread)
            if new != old:
                for kind, details in (*_changes_of_comments(old, new), *_other_changes(old, new)):
                    self._record.effects.append(Effect(kind, thread, now, caller, place, **details))


def _snapshot(thread):
    return _Snapshot(
        comments={each.id: (each, each.body, tuple(each.reactions)) for each in thread.comments},
        requested={each.login for each in thread.requested},
        assignees={each.login for each in thread.assignees},
        labels=set(thread.labels),
        is_merged=bool(thread.merged_at),
    )


def _changes_of_comments(old, new):
    for comment_id, (comment, text, reactions) in new.comments.items():
        _, old_text, old_reactions = old.comments.get(comment_id, (None, "", ()))
        if text != old_text:
            yield "edited" if old_text else "posted", {"comment": comment, "text": text, "old_text": old_text}
            mentioned_before = mentions_in(old_text)
            for login, line in mentions_in(text).items():
                if login not in mentioned_before:
                    yield "mentioned", {"comment": comment, "name": login, "text": line}
        for reaction in reactions:
            if reaction not in old_reactions:
                yield "reacted", {"comment": comment, "name": reaction}
    for comment_id, (comment, text, _) in old.comments.items():
        if comment_id not in new.comments:
            yield "deleted", {"comment": comment, "old_text": text}


def _other_changes(old, new):
    differences = {
        "requested": new.requested - old.requested,
        "unrequested": old.requested - new.requested,
        "assigned": new.assignees - old.assignees,
        "labelled": new.labels - old.labels,
        "unlabelled": old.labels - new.labels,
    }
    for kind, names in differences.items():
        for name in sorted(names):
            yield kind, {"name": name}
    if new.is_merged and not old.is_merged:
        yield "merged", {}
