"""`usher init`: write the workflow that runs Usher as a GitHub Action."""

import json
import re
import zlib
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote, urlsplit

import typer

import bot
from bot.action.workflow import SWEEPS_A_MONTH, permissions_for, workflow_text
from bot.dispatch.feature import schema_of
from bot.errors import BadInput
from bot.github.remote import WORKFLOW_PATH
from bot.history.git.clone import Clone
from bot.local.config import checked_config, config_sources
from bot.local.other_bots import advice_on_other_bots
from bot.terminal import count_of, printable

_USES = r"[\w-]+/[\w.-]+(?:/[\w./-]+)?@[\w./-]+"
_ON_GITHUB = re.compile(r"github\.com[:/]([\w-]+/[\w.-]+?)(?:\.git)?/?$")
_RUNS_A_PULL_REQUEST = 4
_ADVICE = """\
Wrote {path}, with the permissions {permissions}.
Commit it to the default branch. Pull requests from before that are left alone. After you switch on a feature that
is off by default, delete it and run this again.

Cost: each run is billed as a whole minute. The hourly sweep takes {sweeps} minutes a month, and a pull request about
{runs}. At this clone's {commits} in the last 30 days, that is about {minutes:,} minutes a month. A private
repository on the Free plan has 2,000.

Policy: on a public repository, GitHub blocks `pull_request_target` unless an administrator allows it for this file
under Settings > Actions > Policies. If they will not, delete that trigger: the next sweep then greets, which
can take several hours.

Access: a public repository cannot use an action from a private one. If {source} is private, make it public, or share
it with your other private repositories under its Settings > Actions > General > Access."""


def run(
    context: typer.Context,
    uses: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME@REF", help="Where your copy of Usher is on GitHub.")
    ] = None,
) -> None:
    """Run it in your project's clone. It never overwrites a file."""
    if uses and not re.fullmatch(_USES, uses, re.ASCII):
        raise BadInput("--uses: expected OWNER/NAME@REF, where REF is best a commit's full hash")
    if not (root := (clone := Clone(Path())).work_tree):
        raise BadInput("this clone has no work tree to write the workflow in")
    features = context.obj()
    config, source = checked_config(config_sources(root), schema_of(features)), uses or _own_source()
    owner = clone.host_account if re.fullmatch(r"[\w-]+", clone.host_account, re.ASCII) else "YOUR_ACCOUNT"
    uses = source or f"{owner}/usher@{_own_commit() or 'main'}"
    path = root / WORKFLOW_PATH
    # GitHub delays scheduled runs most at the top of the hour.
    minute = 5 + zlib.crc32(root.name.encode(errors="replace")) % 50
    text = workflow_text(features, config, uses, minute, clone.default_branch_name())
    if path.is_symlink() or path.exists() or path.with_suffix(".yaml").exists():
        raise BadInput(f"{WORKFLOW_PATH}: exists already, and was left as it is. Move it away to get a new one")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
    commits = int(clone.ask("rev-list", "--count", "--first-parent", "--since=30 days ago", "HEAD") or 0)
    permissions = ", ".join(f"`{name}: {level}`" for name, (level, _) in permissions_for(features, config).items())
    figures = {"sweeps": SWEEPS_A_MONTH, "runs": _RUNS_A_PULL_REQUEST, "commits": count_of(commits, "commit")}
    minutes = SWEEPS_A_MONTH + _RUNS_A_PULL_REQUEST * commits
    own_repository = "/".join(uses.partition("@")[0].split("/")[:2])
    print(
        _ADVICE.format(path=WORKFLOW_PATH, permissions=permissions, minutes=minutes, source=own_repository, **figures)
    )
    if not source:
        print(f"\nThis copy of Usher does not say where it is on GitHub, so the workflow uses {uses}.")
        print("Push Usher's repository there first, or change that line.")
    if advice := advice_on_other_bots(root):
        print(f"\n{printable(advice)}")


def _own_source() -> str | None:
    """OWNER/NAME@COMMIT, if this copy was installed from GitHub or runs from a clone of it."""
    url = _installed_from().get("url", "")
    with suppress(BadInput):
        url = url if _ON_GITHUB.search(url) else _own_clone().config.get("remote.origin.url", "")
    found, commit = _ON_GITHUB.search(url), _own_commit()
    return f"{found[1]}@{commit}" if found and commit else None


def _own_commit() -> str | None:
    with suppress(BadInput):
        return _installed_from().get("commit_id") or _own_clone().commit()
    return None


def _own_clone() -> Clone:
    """The clone of Usher that this copy runs from, or was installed from.

    Raises BadInput if there is none, as when Usher is only a folder inside another project's clone.
    """
    url = _installed_from().get("url", "")
    root = Path(unquote(urlsplit(url).path)) if url.startswith("file://") else Path(bot.__file__).parents[1]
    if not (root / "action.yml").is_file():
        raise BadInput("not Usher's clone")
    return Clone(root)


def _installed_from() -> dict[str, str]:
    """Where pip installed Usher from: the `url`, and also the `commit_id` if that was a git repository."""
    with suppress(PackageNotFoundError):
        noted = json.loads(distribution("pr-usher").read_text("direct_url.json") or "{}")
        return {"url": noted.get("url", ""), **noted.get("vcs_info", {})}
    return {}
