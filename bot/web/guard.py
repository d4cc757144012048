"""USHER_PASSWORD in front of a page: HTTP Basic, a brake on guessing, and forms that other sites cannot send."""

import base64
import hmac

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.clock import Clock
from bot.environment import Environment
from bot.pages.responses import is_same, message
from bot.web.guesses import WINDOW, Guesses

LARGEST_FORM = 1_000_000  # bytes
_COOKIE = "usher_known"


class Guard:
    """Requires the password for a handler, and the form token for a POST.

    A browser that once gave the password gets a cookie, which exempts it from the limits on its address.
    """

    def __init__(self, environment: Environment, clock: Clock) -> None:
        self._password = environment.usher_password.encode(errors="surrogateescape")
        self._guesses = Guesses(clock, environment.platform)
        # The form token and the cookie are derived, so that every process agrees on them. The key includes the webhook
        # secret, so that neither value helps to guess the password.
        key = b"dashboard\0" + environment.gh_secret.encode() + b"\0" + self._password
        self.form_token, self._cookie = (hmac.digest(key, use, "sha256").hex() for use in (b"form", b"cookie"))

    def around(self, handler: Handler) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            is_known = is_same(request.cookies.get(_COOKIE, ""), self._cookie)
            refusal = self._check_password(request, is_known)
            if refusal is None and request.method == "POST":
                refusal = await self._check_form(request)
            response = await handler(request) if refusal is None else refusal
            if refusal is None and not is_known:
                response.set_cookie(_COOKIE, self._cookie, max_age=365 * 86_400, httponly=True, samesite="Lax")
            return response

        return guarded

    def _check_password(self, request: web.Request, is_known: bool) -> web.Response | None:
        if not self._password:
            return message(404, "Usher is running", "The dashboard and metrics are off until `USHER_PASSWORD` is set.")
        given = _password_in(request.headers.get("Authorization", ""))
        if given is not None:
            if not is_known and self._guesses.are_too_many(request):
                refusal = message(429, "Too many wrong passwords", "Try again in a minute.")
                refusal.headers["Retry-After"] = f"{WINDOW.seconds}"
                return refusal
            # Digests are compared, so that not even the password's length shows in the time taken.
            if hmac.compare_digest(*(hmac.digest(b"", each, "sha256") for each in (given, self._password))):
                return None
            self._guesses.add(request, given)
        refusal = message(401, "A password is needed", "Give any user name, and the value of `USHER_PASSWORD`.")
        refusal.headers["WWW-Authenticate"] = 'Basic realm="Usher", charset="UTF-8"'
        return refusal

    async def _check_form(self, request: web.Request) -> web.Response | None:
        """Returns a refusal unless the form is readable, small enough and has our token.

        A browser sends the password with another site's form too, but that site cannot read the token.
        """
        if request.content_length is None or request.content_length > LARGEST_FORM:
            return message(413, "That form is too large", f"It needs a length of at most {LARGEST_FORM:,} bytes.")
        try:
            token = str((await request.post()).get("token", ""))
        except (ValueError, LookupError):
            return message(400, "That form is unreadable", "Reload the page, and send it again.")
        if not is_same(token, self.form_token):
            return message(403, "That form did not come from this dashboard", "Reload the page, and send it again.")
        return None


def _password_in(authorization: str) -> bytes | None:
    scheme, _, credentials = authorization.partition(" ")
    try:
        return base64.b64decode(credentials).partition(b":")[2] if scheme.lower() == "basic" else None
    except ValueError:
        return None
