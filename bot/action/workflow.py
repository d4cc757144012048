"""The workflow that `usher init` writes: the triggers and the least permissions for a repository's config."""

from collections.abc import Iterable

from bot.config.loading import Config
from bot.dispatch.feature import Feature, needs_of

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
  schedule:
    - cron: "{minute} * * * *" # the sweep
  workflow_dispatch:

permissions: {{}}

concurrency:
  group: usher-${{{{ github.event.pull_request.number || github.event.issue.number || 'sweep' }}}}
  queue: max

jobs:
  usher:
    name: usher
    # Other comments wait for the next sweep, which saves minutes.
    if: >-
      github.event_name != 'issue_comment' || (github.event.comment.user.type != 'Bot' && (
      contains(github.event.comment.body, 'usher') || contains(github.event.comment.body, '@') ||
      startsWith(github.event.comment.body, 'stop')))
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
{permissions}
    steps:
      - uses: {uses}
"""


def permissions_for(features: Iterable[Feature], config: Config) -> dict[str, tuple[str, str]]:
    """Each key of `permissions`, with its level and what it is for."""
    needs = needs_of(feature for feature in features if feature.name not in config.switched_off)
    wanted = [(name, level, need.name) for need in needs for name, level in need.permissions.items()]
    wanted += [(name, level, "keeping opt-outs") for name, level in _ALWAYS.items()]
    return {
        name.replace("_", "-"): (level, purpose)
        for name, level, purpose in sorted(wanted, key=lambda each: each[:2])  # so that `write` comes last
        if name not in _BEYOND_A_WORKFLOW
    }


def workflow_text(features: Iterable[Feature], config: Config, uses: str, minute: int) -> str:
    topics, stages = config.policy.topics, "stages" not in config.switched_off
    has_topics = bool(topics.teams or topics.issue)
    types = ["opened", "reopened", "ready_for_review", "review_request_removed"]
    types += ["synchronize", "converted_to_draft", "closed"] * stages + ["labeled"] * has_topics
    permissions = permissions_for(features, config).items()
    is_pinned = len(uses.rpartition("@")[2]) == 40
    return _TEMPLATE.format(
        types=", ".join(types),
        issues="\n  issues:\n    types: [opened, labeled]" * has_topics,
        minute=minute,
        permissions="\n".join(f"      {name}: {level} # {purpose}" for name, (level, purpose) in permissions),
        uses=uses if is_pinned else f"{uses} # zizmor: ignore[unpinned-uses] a commit's hash is safer than this",
    )
