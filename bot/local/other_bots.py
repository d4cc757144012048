"""Recognising the files of other bots that route pull requests, so that their users find the page for switching."""

from pathlib import Path

_FILES = {
    "triagebot": ["triagebot.toml"],
    "Prow": ["OWNERS", "OWNERS_ALIASES", ".prow.yaml", ".prow"],
    "auto-assign": [".github/auto_assign.y*ml", ".github/auto-assign.y*ml"],
    "actions/labeler": [".github/labeler.y*ml"],
    "component owners": [".github/component_owners.y*ml"],
    "tvm-bot": [".github/workflows/tvmbot.y*ml", ".github/workflows/cc_bot.y*ml", ".github/CODEOWNERSHIP"],
}
# These actions' config files can have any name, so the workflows are also searched for uses of each action.
_ACTIONS = {
    "auto-assign": "kentaro-m/auto-assign-action@",
    "actions/labeler": "actions/labeler@",
    "component owners": "dyladan/component-owners@",
}


def advice_on_other_bots(root: Path) -> str:
    """A sentence that names the bots whose files a repository has, or nothing."""
    found = {bot: path for bot, patterns in _FILES.items() for pattern in patterns for path in root.glob(pattern)}
    for workflow in filter(Path.is_file, sorted(root.glob(".github/workflows/*.y*ml"))):
        text = workflow.read_text(encoding="utf-8", errors="replace")
        found = {bot: workflow for bot, action in _ACTIONS.items() if action in text} | found
    if not found:
        return ""
    names = ", ".join(f"{bot} ({path.relative_to(root)})" for bot, path in sorted(found.items()))
    return f"This repository seems to use {names}. docs/switching.md in Usher's manual shows what Usher can take over."
