"""The one template environment, and its filters."""

import math
from datetime import datetime
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.history.change import shown_number
from bot.terminal import count_of, duration

_UNITS = {"day": 86_400, "hour": 3600, "minute": 60}


def render(template: str, /, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def with_code_spans(text: str) -> Markup:
    """Renders the text's Markdown code spans as HTML. All other Markdown stays plain text."""
    return Markup(_markdown().renderInline(text))


@cache
def _markdown() -> MarkdownIt:
    return MarkdownIt("zero").enable("backticks")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("bot.pages"), autoescape=True, undefined=StrictUndefined, auto_reload=False
    )
    templates.filters |= {"code_spans": with_code_spans, "from_now": _from_now, "count_of": count_of}
    templates.filters |= {"duration": duration, "shown_number": shown_number, "log": math.log}
    return templates


@pass_context
def _from_now(context: Context, moment: datetime) -> str:
    seconds = (context["now"] - moment).total_seconds()
    for unit, length in _UNITS.items():
        if count := int(abs(seconds) // length):
            return f"{count_of(count, unit)} ago" if seconds > 0 else f"in {count_of(count, unit)}"
    return "just now" if seconds >= 0 else "within a minute"
