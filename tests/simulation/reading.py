"""Reads commands, answers and pings out of the record, going by the words that Usher shows and no state of its own.

The one hidden thing that it reads is the plain key at the end of each comment, which says what a reply answers.
"""

import re
from dataclasses import dataclass
from datetime import timedelta

from tests.simulation.record import Deed, Effect

_HIDDEN = re.compile(r"<!--.*?-->", re.DOTALL)
_KEY = re.compile(r"<!--usher:([\w:.-]+)-->")
_WELCOME = re.compile(r"thanks for (contributing|your first pull request)", re.IGNORECASE)


@dataclass(eq=False)
class Command:
    deed: Deed
    verb: str
    words: str
    reactions: list[Effect]
    replies: list[Effect]

    @property
    def is_in_a_review(self):
        return self.deed.kind == "reviewed"

    @property
    def absent_until(self):
        """The end of an `away`, which the stories always give in days."""
        return self.deed.at + timedelta(days=int(self.words.removesuffix("d")))

    @property
    def answers(self):
        return sorted([*self.reactions, *self.replies], key=lambda each: each.write)

    @property
    def is_confirmed(self):
        return any(each.name == "+1" for each in self.reactions)

    @property
    def is_refused(self):
        if self.is_in_a_review and self.verb in ("optout", "optin", "away", "merge"):
            # A review can get no reaction. These commands have nothing to say but "Done." unless they are refused.
            return any(not visible(each.text).startswith("Done") for each in self.replies)
        return any(each.name == "confused" for each in self.reactions)

    def __str__(self):
        return f"{self.deed.login}'s `{self.deed.text}` on #{self.deed.thread.number}"


def commands_in(record):
    found = []
    for deed in record.deeds_of("commented", "reviewed"):
        if deed.text.startswith("/usher "):
            verb, _, words = deed.text.removeprefix("/usher ").partition(" ")
            reactions = [each for each in record.effects_of("reacted", on=deed.thread) if each.comment.id == deed.id]
            replies = [each for each in posts(record, "reply:", deed.thread) if key_of(each).endswith(str(deed.id))]
            found.append(Command(deed, verb, words, reactions, replies))
    return found


def visible(text):
    return _HIDDEN.sub("", text).strip()


def is_visible(effect):
    return effect.kind != "edited" or visible(effect.text) != visible(effect.old_text)


def key_of(post):
    keys = _KEY.findall(post.text)
    return keys[-1] if keys else ""


def posts(record, key_prefix, on=None):
    return [each for each in record.effects_of("posted", on=on) if key_of(each).startswith(key_prefix)]


def welcomes(record, on):
    written = record.effects_of("posted", "edited", on=on)
    return [each for each in written if _WELCOME.search(each.text) and not _WELCOME.search(each.old_text)]


def pings(record):
    return record.effects_of("mentioned", "requested", "assigned")


def is_subscription(ping):
    return "(subscribed to" in ping.text


def is_reminder(ping):
    return "this is waiting for" in ping.text


def is_ask(ping):
    """Whether it asks for a review, by a mention or by a request."""
    return ping.kind == "requested" or (ping.text.startswith("cc @") and not is_subscription(ping))


def was_named_by_a_person(record, ping):
    """Whether someone had written that login on the thread, as in a cc line, or its owner had claimed the review."""
    said = [each for each in record.deeds if each.thread is ping.thread and each.at <= ping.at]
    return any(f"@{ping.name}" in each.text or (each.login, each.text) == (ping.name, "/usher claim") for each in said)


def was_never_sealed(record, effect):
    """Whether it came with a new comment whose run was cut off at once.

    Usher cannot tell such a comment from a stranger's text that another workflow has echoed, and so decides afresh.
    """
    is_new = any(each.write == effect.write for each in record.effects_of("posted"))
    return is_new and effect.write in record.last_writes_before_a_cut
