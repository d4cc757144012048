"""What GitHub Actions tells a run, in its variables and its event file."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from bot.dispatch.feature import Event
from bot.errors import BadInput
from bot.github.payloads import LARGEST_PAYLOAD, decode_payload
from bot.github.remote import WORKFLOW_PATH
from bot.github.token import could_be_a_token

SWEEP_EVENTS = ("schedule", "workflow_dispatch", "repository_dispatch", "push", "workflow_run")
THREAD_EVENTS = ("pull_request", "pull_request_review", "pull_request_review_comment", "issue_comment", "issues")


class Inputs(NamedTuple):
    token: str
    repository: str
    api_url: str
    graphql_url: str
    event_name: str  # as the workflow has it
    event: Event | None  # None for a sweep
    workflow_path: str
    job: str
    summary_file: Path | None


def read_inputs(variables: Mapping[str, str]) -> Inputs:
    def value(name: str, fix: str = "GitHub Actions sets it") -> str:
        if not (text := variables.get(name, "").strip()):
            raise BadInput(f"{name}: not set. {fix}")
        return text

    token = value("GITHUB_TOKEN", "Pass the workflow's token: `GITHUB_TOKEN: ${{ github.token }}`")
    if not could_be_a_token(token):
        raise BadInput("GITHUB_TOKEN: holds a character that no token has. Check the secret")
    if not re.fullmatch(r"[\w-]+/[\w.-]+", repository := value("GITHUB_REPOSITORY"), re.ASCII):
        raise BadInput("GITHUB_REPOSITORY: expected OWNER/NAME")
    api_url = variables.get("GITHUB_API_URL", "").strip().rstrip("/") or "https://api.github.com"
    graphql_url = variables.get("GITHUB_GRAPHQL_URL", "").strip()
    for name, url in (("GITHUB_API_URL", api_url), ("GITHUB_GRAPHQL_URL", graphql_url)):
        if url and not url.startswith(("https://", "http://")):
            raise BadInput(f"{name}: expected an address that starts with https://")
    name = value("GITHUB_EVENT_NAME")
    event = None if name in SWEEP_EVENTS else _read_event(name, Path(value("GITHUB_EVENT_PATH")))
    workflow = re.search(r"\.github/workflows/[^@]+", variables.get("GITHUB_WORKFLOW_REF", ""))
    summary = variables.get("GITHUB_STEP_SUMMARY")
    return Inputs(
        token,
        repository,
        api_url,
        graphql_url,
        name,
        event,
        workflow[0] if workflow else WORKFLOW_PATH,
        variables.get("GITHUB_JOB", "usher"),
        Path(summary) if summary else None,
    )


def _read_event(name: str, path: Path) -> Event:
    if (webhook := name.removesuffix("_target")) not in THREAD_EVENTS:
        raise BadInput(
            "GITHUB_EVENT_NAME: Usher has no use for this event. Keep to the triggers that `usher init` writes"
        )
    with path.open("rb") as file:
        content = file.read(LARGEST_PAYLOAD + 1)
    try:
        payload = decode_payload(content)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise BadInput(f"GITHUB_EVENT_PATH: not the payload of an event: {error}") from None
    if not (payload.thread and payload.repository):
        raise BadInput(f"GITHUB_EVENT_PATH: the payload names no pull request or issue, as that of `{webhook}` does")
    return Event(webhook, "event", payload)
