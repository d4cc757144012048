"""Detecting bots by name, since machine users are ordinary accounts, and git and mail have no account types."""

import re
from functools import lru_cache

_NAME = re.compile(
    r"[a-z]Bot$|\b(?:CI|CQ|LUCI)$|(?i:\[bot\]$|(?:^|[-_ .])(?:ro)?bot\d*$|(?:^|[-_])(?:ro)?bot[-_]|[-_]automation$"
    r"|^copybara|^treehugger|^syzbot|submit queue$"
    r"|^(?:dependabot|renovate|mergify|copilot|bors|homu|asfgit|web-flow|codecov(?:-commenter|-io)?|coveralls|ghost"
    r"|github(?:[- ]actions?| enterprise)?|gerrit code review|(?:kudu |impala public |apache )?jenkins|zuul|kokoro"
    r"|commit[ -]queue)$)"
)
_ADDRESS = re.compile(r"\[bot\]@|gserviceaccount\.com$|^(?:jenkins|syzbot\b.*|.*[-_.]bot|bot)@")


@lru_cache(maxsize=4096)
def is_machine(name: str, address: str = "") -> bool:
    """Whether a login or a name, with its mail address if there is one, belongs to a machine."""
    return bool(_NAME.search(name) or _ADDRESS.search(address))
