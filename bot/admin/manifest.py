"""Validating the set-up form, and building the App manifest from it."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import SplitResult, urlsplit

from bot.dispatch.feature import Need
from bot.errors import BadInput
from bot.github.app import missing_permissions

MAX_NAME_LENGTH = 34  # GitHub's limit
MAX_URL_LENGTH = 500
_WRITES = {
    "contents": "Write access to your code: GitHub has no narrower permission for merging.",
    "actions": "Write access to Actions: it can start, cancel and delete workflow runs.",
    "workflows": "Write access to workflow files, which can read your secrets.",
    "issues": "Write access to issues: it can comment on, label and edit them.",
}
_LOOPBACK = re.compile(r"(?:.*\.)?localhost|127(?:\.\d+){3}|0\.0\.0\.0|::1")


class Plan(NamedTuple):
    webhook_url: str
    organisation: str  # empty for the person's own account
    name: str
    needs: list[Need]

    def manifest(self, redirect_url: str) -> dict[str, Any]:
        return {
            "name": self.name,
            "url": self.webhook_url.removesuffix("/webhook"),
            "description": "Welcomes pull requests and brings the right reviewers to them.",
            "public": False,
            "hook_attributes": {"url": self.webhook_url, "active": True},
            "redirect_url": redirect_url,
            "default_permissions": permissions_for(self.needs),
            "default_events": list(dict.fromkeys(event for need in self.needs for event in need.events)),
        }

    def list_of_apps(self, site: str) -> str:
        return f"{site}{self.organisation and f'/organizations/{self.organisation}'}/settings/apps"

    def form_address(self, site: str) -> str:
        return f"{self.list_of_apps(site)}/new"


def write_access(permissions: dict[str, str]) -> list[str]:
    """Describes what these permissions let the App change, beyond what Usher always does on pull requests."""
    return [_WRITES[name] for name, level in permissions.items() if level == "write" and name in _WRITES]


def permissions_for(needs: Iterable[Need]) -> dict[str, str]:
    """The lowest permission levels that cover all these needs."""
    permissions: dict[str, str] = {}
    for need in needs:
        permissions |= {
            name: level for name, level in need.permissions.items() if missing_permissions({name: level}, permissions)
        }
    return permissions


def checked_plan(site: str, address: str, organisation: str, name: str, needs: list[Need]) -> Plan:
    server = web_address(address, "The server's address")
    if _LOOPBACK.fullmatch(server.hostname or "") and not _LOOPBACK.fullmatch(urlsplit(site).hostname or ""):
        raise BadInput("The server's address: GitHub cannot reach localhost. Give a public address, or a tunnel's")
    organisation = organisation.strip().removeprefix(f"{site}/").strip("@/")
    if not re.fullmatch(r"[\w-]{0,39}", organisation, re.ASCII):
        raise BadInput(f"The organisation: expected its name as in {site}/NAME")
    name = name.strip() or f"{organisation} Usher".strip()[-MAX_NAME_LENGTH:]
    if len(name) > MAX_NAME_LENGTH:
        raise BadInput(f"The App's name: GitHub allows {MAX_NAME_LENGTH} characters")
    # An address with a path is taken as it is: it may be a relay's.
    return Plan(server._replace(path=server.path.rstrip("/") or "/webhook").geturl(), organisation, name, needs)


def web_address(typed: str, what: str) -> SplitResult:
    typed = typed.strip()
    try:
        parts = urlsplit(typed if "://" in typed else f"https://{typed}")
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        is_valid = is_valid and parts.hostname not in ("http", "https") and not re.search("//|:", parts.path)
    except ValueError:
        is_valid = False
    # Allow no character that is special in a shell, an env file or a header.
    if not is_valid or len(typed) > MAX_URL_LENGTH or not re.fullmatch(r"[\w.:/%\[\]-]+", typed, re.ASCII):
        raise BadInput(f"{what}: expected an address such as https://usher.example.com")
    return parts
