"""Which repository on GitHub a command is about: the one that was named, or that of the clone here."""

import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from bot.environment import read_environment
from bot.errors import BadInput
from bot.github.hosts import site_of
from bot.history.git.clone import Clone

_NAME = re.compile(r"[\w-]+/[\w.-]+", re.ASCII)
_OWNER = re.compile(r"(?:@|https?://[^/]+/(?:orgs/)?)?([\w-]+)/?", re.ASCII)
_ADDRESS = re.compile(
    r"(?:\w+://)?(?:[^/@]*@)?(?P<host>[\w.-]+)(?::\d+/|[:/])(?P<name>[\w-]+/[\w.-]+?)(?:\.git)?(?:/.*)?"
)


def checked_name(repo: str) -> str:
    if not _NAME.fullmatch(repo):
        raise BadInput(f"{repo}: expected a repository as OWNER/NAME")
    return repo


def name_in(text: str) -> str:
    """The OWNER/NAME in a text that is either OWNER/NAME itself or a repository's address."""
    address = _ADDRESS.fullmatch(text := text.strip())
    return checked_name(
        address["name"] if address and "." in address["host"] else text.rstrip("/").removesuffix(".git")
    )


def check_host(text: str) -> None:
    """Refuses the address of a web page that is not on GitHub."""
    host = (urlsplit(text).hostname or "").removeprefix("www.")
    if host and host not in ("github.com", _configured_host()):
        raise BadInput(f"{text}: that is on {host}. For an Enterprise Server, set GH_API_URL")


def name_or_owner_in(text: str) -> str:
    """The OWNER/NAME or OWNER in a text that is either the name itself or an address."""
    owner = _OWNER.fullmatch(text.strip())
    return owner[1] if owner else name_in(text)


def owner_in(address: str) -> str:
    """The owner in a repository's address, in lower case. Empty if it is no such address."""
    found = _ADDRESS.fullmatch(address)
    return found["name"].partition("/")[0].lower() if found else ""


def clone_of(name: str) -> Clone | None:
    """The clone here, if it is of that repository or of a fork that has kept its name."""
    with suppress(BadInput, OSError):
        address = _ADDRESS.fullmatch((clone := Clone(Path())).remote_url)
        return clone if address and address["name"].split("/")[1].lower() == name.split("/")[1].lower() else None
    return None


def name_here() -> str:
    try:
        address = _ADDRESS.fullmatch(Clone(Path()).remote_url)
    except BadInput:
        address = None
    if not address:
        raise BadInput("give the repository as OWNER/NAME, or run this in a clone whose remote is on GitHub")
    host = address["host"].lower()
    # The host need only contain "github.com", because an SSH alias may add to the name.
    if _configured_host() == "github.com" and "github.com" not in host:
        raise BadInput(f"this clone's remote is on {host}. Give OWNER/NAME, or set GH_API_URL for an Enterprise Server")
    return address["name"]


def _configured_host() -> str | None:
    return urlsplit(site_of(read_environment().gh_api_url)).hostname
