"""A page as an HTTP response: one stylesheet, no script, and headers that hold browsers to that."""

import base64
import hashlib
import hmac
import re
from functools import cache
from typing import Any

from aiohttp import web
from markupsafe import Markup

from bot.pages.rendering import render


def page(template: str, /, *, status: int = 200, forms_go_to: str = "'self'", **values: Any) -> web.Response:
    style, digest = _stylesheet()
    headers = {
        "Content-Security-Policy": f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; "
        f"form-action {forms_go_to}; frame-ancestors 'none'; base-uri 'none'",
        "Cache-Control": "no-store",
        "Referrer-Policy": "strict-origin",
        "X-Content-Type-Options": "nosniff",
    }
    html = render(template, style=style, **values)
    body = html.encode(errors="replace")
    return web.Response(status=status, body=body, content_type="text/html", charset="utf-8", headers=headers)


def message(status: int, heading: str, text: str) -> web.Response:
    return page("message.html", status=status, heading=heading, text=text)


@cache
def _stylesheet() -> tuple[Markup, str]:
    sheets = (render(name) for name in ("page.css", "report_style.html"))
    style = re.sub("</?style>", "", "\n".join(sheets))
    return Markup(style), base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()


def is_same(given: str, secret: str) -> bool:
    """Compares a token from a request in constant time."""
    return given.isascii() and hmac.compare_digest(given, secret)
