"""POST /webhook: verify, store, answer 202."""

import hmac
import re
from urllib.parse import parse_qsl

import msgspec
import structlog
from aiohttp import web

from bot.jobs.intake import accept
from bot.jobs.services import Services
from bot.metrics import DELIVERIES
from bot.store.database import DatabaseDown
from bot.web.uploads import TooLarge, Uploads

_GUID = re.compile(r"[\w.-]{1,100}", re.ASCII)
_SIGNATURE = re.compile(r"sha256=([0-9a-f]{64})")

log = structlog.get_logger()


async def receive(services: Services, uploads: Uploads, request: web.Request) -> web.Response:
    # We check the signature ourselves, because gidgethub would accept SHA-1 and would parse the whole payload, of which
    # we need little.
    if not (signature := _SIGNATURE.fullmatch(request.headers.get("x-hub-signature-256", ""))):
        return _refuse(401, "X-Hub-Signature-256 is missing or malformed. Is the App's webhook secret set?")
    try:
        body = await uploads.read(request)
    except TooLarge:
        return _refuse(413, "The payload is over 25 MB.")
    except (TimeoutError, ConnectionError):
        return _refuse(408, "The payload did not arrive in time.")
    expected = hmac.digest(services.environment.gh_secret.encode(), body, "sha256")
    if not hmac.compare_digest(expected, bytes.fromhex(signature[1])):
        return _refuse(401, "The signature does not match. Is GH_SECRET the App's webhook secret?")
    event, guid = request.headers.get("x-github-event"), request.headers.get("x-github-delivery", "")
    if not event or not _GUID.fullmatch(guid):
        return _refuse(400, "X-GitHub-Event or X-GitHub-Delivery is missing or malformed.")
    if body.startswith(b"payload="):
        body = dict(parse_qsl(body.decode("latin-1"), encoding="latin-1")).get("payload", "").encode("latin-1")
    try:
        outcome = await accept(services, event, guid, body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        return _refuse(400, f"The body is not a payload: {error}")
    except DatabaseDown:
        services.listening.checked_at = None
        log.error("the database is down, so a delivery was refused", guid=guid)
        return _refuse(503, "The database is down. Usher will ask for this delivery again.")
    DELIVERIES.labels(outcome).inc()
    return web.Response(status=202, text=outcome)


def _refuse(status: int, cause: str) -> web.Response:
    DELIVERIES.labels("refused").inc()
    return web.Response(status=status, text=cause)
