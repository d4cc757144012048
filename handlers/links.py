"""Link to the result of a named status or check, such as a docs preview, once it has succeeded on the head commit."""

import re
from typing import Annotated

from bot.dispatch.feature import PULL_CHANGED, Event, Feature, Need
from bot.dispatch.markup import code, fill, url
from bot.dispatch.settings import Settings, about
from bot.dispatch.thread import Thread
from bot.github.nodes import Check
from bot.github.remote import TooManyChecks

NEED = Need("links", "Links to the results of checks", {"statuses": "read", "checks": "read"}, ("status", "check_run"))


class Link(Settings):
    text: Annotated[str, about("The link's text, if not the check's name.")] = ""
    url: Annotated[
        str, about("Its address, if not the check's own: `{number}`, `{sha}`, `{url}`, `{build}` (last number in it).")
    ] = ""


class Links(Settings):
    """A section of the comment that links to what a check has built."""

    checks: Annotated[dict[str, Link], about("By the name of the status or check.")] = {}


feature = Feature("links", Links, needs=[NEED], off_by_default=True, at_once={}, notices=["links"])


@feature.register("pull_request", action=PULL_CHANGED)
@feature.register("status", state="success")
@feature.register("check_run", action="completed")
async def link(event: Event, pull: Thread) -> None:
    pull.watch_head()
    pull.set_notice("links", lack := await pull.lacks(NEED))
    if lack or not pull.is_ready:
        return
    wanted = {name.lower(): link for name, link in pull.settings(Links).checks.items()}
    try:
        passed = {check.name.lower(): check for check in await pull.checks() if check.result == "SUCCESS"}
    except TooManyChecks:
        return
    lines = (_line(pull, passed[name], link) for name, link in wanted.items() if name in passed)
    pull.set_section("links", "\n".join(filter(None, lines)))


def _line(pull: Thread, check: Check, link: Link) -> str:
    sha, own = pull.node.head_ref_oid, check.url or ""
    build = ["", *re.findall(r"(?<=/)\d+(?=/|$)", own)][-1]
    address = url(fill(link.url or "{url}", {"number": str(pull.number), "sha": sha, "url": own, "build": build}))
    return address and f"[{link.text or code(check.name)}]({address}) for {code(sha[:7])}"
