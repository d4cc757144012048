"""Rendering a page: escaped templates, one stylesheet, no script, and headers that hold browsers to that."""

import base64
import hashlib
import re
from datetime import datetime
from functools import cache
from typing import Any

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markdown_it import MarkdownIt
from markupsafe import Markup

_UNITS = {"day": 86_400, "hour": 3600, "minute": 60}


def page(template: str, /, *, status: int = 200, forms_go_to: str = "'self'", **values: Any) -> web.Response:
    style, digest = _stylesheet()
    headers = {
        "Content-Security-Policy": f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; "
        f"form-action {forms_go_to}; frame-ancestors 'none'; base-uri 'none'",
        "Cache-Control": "no-store",
        "Referrer-Policy": "strict-origin",
        "X-Content-Type-Options": "nosniff",
    }
    html = _templates().get_template(template).render(style=style, **values)
    body = html.encode(errors="replace")
    return web.Response(status=status, body=body, content_type="text/html", charset="utf-8", headers=headers)


def message(status: int, heading: str, text: str) -> web.Response:
    return page("message.html", status=status, heading=heading, text=text)


def with_code_spans(text: str) -> Markup:
    """Of all Markdown, only code spans are honoured. The rest stays text."""
    return Markup(_markdown().renderInline(text))


@cache
def _markdown() -> MarkdownIt:
    return MarkdownIt("zero").enable("backticks")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("bot.web"), autoescape=True, undefined=StrictUndefined, auto_reload=False
    )
    templates.filters |= {"code_spans": with_code_spans, "from_now": _from_now, "count_of": count_of}
    return templates


@cache
def _stylesheet() -> tuple[Markup, str]:
    sheets = (_templates().get_template(name).render() for name in ("page.css", "report_style.html"))
    style = re.sub("</?style>", "", "\n".join(sheets))
    return Markup(style), base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@pass_context
def _from_now(context: Context, moment: datetime) -> str:
    seconds = (context["now"] - moment).total_seconds()
    for unit, length in _UNITS.items():
        if count := int(abs(seconds) // length):
            return f"{count_of(count, unit)} ago" if seconds > 0 else f"in {count_of(count, unit)}"
    return "just now" if seconds >= 0 else "within a minute"
