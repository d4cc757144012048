"""Reads the workflow that `usher init` writes, and action.yml, as GitHub Actions would."""

import re
from functools import cache
from pathlib import Path

import yaml

from bot.action.workflow import workflow_text
from bot.config.loading import Source, load_config
from bot.dispatch.feature import schema_of
from handlers import FEATURES

CONFIG_PATH = ".github/usher.yml"
# The first release wrote this into people's repositories, where it stays in use.
RELEASED_GROUP = "usher-${{ github.event.pull_request.number || github.event.issue.number || 'sweep' }}"

_ACTION_FILE = Path(__file__).parents[2] / "action.yml"
_EVENTS_THAT_MAY_SAVE = ("push", "schedule", "workflow_dispatch")
_DEFAULT_TYPES = {"pull_request_target": ["opened", "reopened", "synchronize"]}
_TOKEN = re.compile(r"'[^']*'|github(?:\.[\w-]+)+|&&|\|\||!(?!=)")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not "}


class Workflow:
    def __init__(self, config_text, has_released_groups):
        content = _workflow_for(config_text)
        [self._job] = content["jobs"].values()
        self._triggers = content[True]  # YAML reads the key `on` as a boolean
        concurrency = content.get("concurrency") or self._job.get("concurrency") or {}
        self._group = RELEASED_GROUP if has_released_groups else concurrency.get("group")
        self.permissions = {name.replace("-", "_"): level for name, level in self._job["permissions"].items()}

    def starts_a_run(self, name, payload):
        if name not in self._triggers:
            return False
        trigger = self._triggers[name]
        filters = trigger if isinstance(trigger, dict) else {}
        types = filters.get("types", _DEFAULT_TYPES.get(name))
        if types and payload["action"] not in types:
            return False
        if "branches" in filters and payload["ref"].removeprefix("refs/heads/") not in filters["branches"]:
            return False
        return bool(_evaluate(self._job.get("if", "true"), name, payload))

    def group_of(self, name, payload):
        """The run's concurrency group, or None if the workflow has none."""
        if not self._group:
            return None
        return re.sub(r"\$\{\{.*?\}\}", lambda found: str(_evaluate(found[0], name, payload)), self._group)

    def saves_the_cache(self, name, payload, has_failed):
        condition = _condition_for_saving()
        # A step whose condition names no status runs only if the earlier steps succeeded.
        if has_failed and not re.search(r"always\(|cancelled\(|failure\(", condition):
            return False
        return name in _EVENTS_THAT_MAY_SAVE and bool(_evaluate(condition, name, payload, has_failed))


@cache
def _workflow_for(config_text):
    sources = [Source(CONFIG_PATH, config_text)] if config_text else []
    config = load_config(sources, {}, schema_of(FEATURES))
    return yaml.safe_load(workflow_text(FEATURES, config, "made-up/usher@v1", 17))


@cache
def _condition_for_saving():
    steps = yaml.safe_load(_ACTION_FILE.read_text())["runs"]["steps"]
    [step] = [each for each in steps if each.get("uses", "").startswith("actions/cache/save")]
    return step.get("if", "true")


def _evaluate(expression, name, payload, has_failed=False):
    def look_up(path):
        value = {"github": {"event_name": name, "event": payload}}
        for key in path.split("."):
            value = (value or {}).get(key)
        return value

    names = {
        "look_up": look_up,
        "contains": lambda text, part: part.lower() in (text or "").lower(),
        "startsWith": lambda text, part: (text or "").lower().startswith(part.lower()),
        "always": lambda: True,
        "cancelled": lambda: False,
        "failure": lambda: has_failed,
        "success": lambda: not has_failed,
        "true": True,
        "false": False,
        "null": None,
    }
    return eval(_as_python(expression), {"__builtins__": {}}, names)


@cache
def _as_python(expression):
    """The expressions in these two files differ from Python's only in their operators and their dotted names."""

    def translate(token):
        if token[0].startswith("github"):
            return f"look_up({token[0]!r})"
        return _OPERATORS.get(token[0], token[0])

    bare = expression.strip().removeprefix("${{").removesuffix("}}")
    return compile(f"({_TOKEN.sub(translate, bare)})", "<workflow>", "eval")
