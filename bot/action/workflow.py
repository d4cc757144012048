"""The workflow that `usher init` writes: the triggers and the least permissions for a repository's config."""

import json
import re
from collections.abc import Iterable

from bot.config.loading import Config
from bot.dispatch.feature import Feature, needs_of, switched_on

SWEEPS_A_MONTH = 24 * 30
# `issues: write` is for the issue that keeps preferences.
_ALWAYS = {"issues": "write"}
_BEYOND_A_WORKFLOW = {"metadata", "members", "workflows"}
_TEMPLATE = """\
name: Usher

on:
  # Safe here: Usher never checks out or runs a pull request's code. Where a policy blocks it, the sweep does its work.
  pull_request_target: # zizmor: ignore[dangerous-triggers]
    types: [{types}]
  issue_comment:
    types: [created]{issues}
  # Each of the rest starts a sweep. GitHub often runs a schedule hours late, so a push starts one too.
  schedule:
    - cron: "{minute} * * * *"
  push:
    branches: [{branch}]
  workflow_dispatch:

permissions: {{}}

# One run at a time, so that none overwrites what another has saved.
concurrency:
  group: usher
  queue: max

jobs:
  usher:
    name: usher
    # Other comments wait for the next sweep, which saves minutes.
    if: >-
      github.event_name != 'issue_comment' || (github.event.comment.user.type != 'Bot' && (
      contains(github.event.comment.body, 'usher') || contains(github.event.comment.body, '@') ||
      startsWith(github.event.comment.body, 'stop') || startsWith(github.event.comment.body, 'r?')))
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
{permissions}
    steps:
      - uses: {uses}
"""


def permissions_for(features: Iterable[Feature], config: Config) -> dict[str, tuple[str, str]]:
    """Each key of `permissions`, with its level and what it is for."""
    needs = needs_of(switched_on(features, config))
    wanted = [(name, level, need.name) for need in needs for name, level in need.permissions.items()]
    wanted += [(name, level, "keeping opt-outs") for name, level in _ALWAYS.items()]
    return {
        name.replace("_", "-"): (level, purpose)
        # Sorting puts `write` after `read`, so the stronger level wins.
        for name, level, purpose in sorted(wanted, key=lambda each: each[:2])
        if name not in _BEYOND_A_WORKFLOW
    }


def actions_for(features: Iterable[Feature], config: Config, event: str) -> list[str]:
    """The actions of an event that start a run, because some feature cannot leave them to a sweep."""
    wanted = (feature.wanted_at_once(config).get(event, ()) for feature in switched_on(features, config))
    return list(dict.fromkeys(action for actions in wanted for action in actions))


def workflow_text(features: tuple[Feature, ...], config: Config, uses: str, minute: int, branch: str = "main") -> str:
    types = actions_for(features, config, "pull_request") or ["opened"]
    of_issues = actions_for(features, config, "issues")
    permissions = permissions_for(features, config).items()
    is_pinned = len(uses.rpartition("@")[2]) == 40
    return _TEMPLATE.format(
        types=", ".join(types),
        issues=f"\n  issues:\n    types: [{', '.join(of_issues)}]" if of_issues else "",
        # GitHub reads the branch's name as a pattern, so special characters are escaped.
        branch=json.dumps(re.sub(r"([*?+!\[\]])", r"\\\1", branch)),
        minute=minute,
        permissions="\n".join(f"      {name}: {level} # {purpose}" for name, (level, purpose) in permissions),
        uses=uses if is_pinned else f"{uses} # zizmor: ignore[unpinned-uses] a commit's hash is safer than this",
    )
