"""Detecting bots by name and by behaviour, since machine users are ordinary accounts and git has no account types."""

import re
from collections import Counter
from functools import lru_cache

from bot.history.accounts import with_people_renamed
from bot.history.change import Change

_NAME = re.compile(
    r"[a-z]Bot$|\b(?:CI|CQ|LUCI)$|(?i:\[bot\]$|(?:^|[-_ .])(?:ro)?bot\d*$|(?:^|[-_])(?:ro)?bot[-_]|[-_]automation$"
    r"|^copybara|^treehugger|^syzbot|submit queue$"
    r"|^(?:dependabot|renovate|mergify|copilot|bors|homu|asfgit|web-flow|codecov(?:-commenter|-io)?|coveralls|ghost"
    r"|github(?:[- ]actions?| enterprise)?|gerrit code review|(?:kudu |impala public |apache )?jenkins|zuul|kokoro"
    r"|commit[ -]queue)$)"
)
_ADDRESS = re.compile(r"\[bot\]@|gserviceaccount\.com$|^(?:jenkins|syzbot\b.*|.*[-_.]bot|bot)@")
# A match only hints at a machine, because people have such names too. The lookbehinds leave out the common surnames
# that end in "bot", such as Talbot.
_HINT = re.compile(
    r"^\S*(?<!tal)(?<!ab)(?<!ca)(?<!cha)bot\d*$|merge|queue|^auto\S*$|[-_](?:ci|svc|service)$", re.IGNORECASE
)
_MERGES_FOR_EACH_OWN_CHANGE = 20


@lru_cache(maxsize=4096)
def is_machine(name: str, address: str = "") -> bool:
    """Whether a login or a name, with its mail address if there is one, belongs to a machine."""
    return bool(_NAME.search(name) or _ADDRESS.search(address))


def may_be_a_machine(name: str) -> bool:
    return bool(_HINT.search(name))


def without_merge_machines(changes: list[Change]) -> list[Change]:
    """Takes out each account with a machine-like name that merges, gives no review, and writes next to nothing."""
    merges = Counter(change.merged_by for change in changes)
    if not (suspects := {name for name in merges if name and may_be_a_machine(name)}):
        return changes
    written = Counter(change.author for change in changes)
    # A git log that names no reviewer lists whoever merged as the reviewer, so that listing is not a real review.
    reviewers = {
        name for each in changes for name in each.reviewers if name != each.merged_by or name in each.reviewed_at
    }
    machines = {name for name in suspects - reviewers if written[name] * _MERGES_FOR_EACH_OWN_CHANGE < merges[name]}
    return [with_people_renamed(change, dict.fromkeys(machines & change.people())) for change in changes]
