"""Every feature, in the order in which they run and in which their sections first appear."""

from importlib import import_module

_MODULES = (
    "help",
    "availability",
    "learning",
    "labels",
    "welcome",
    "wrong_base",
    "cc_lines",
    "reassign",
    "hand_over",
    "reviewers",
    "always",
    "assignees",
    "topics",
    "config_errors",
    "holding_back",
    "links",
    "stages",
    "reminders",
    "queue",
    "board",
    "merge",
    "rerun",
)

FEATURES = tuple(import_module(f"handlers.{name}").feature for name in _MODULES)
