"""Fetching a new App's credentials, and saving them in a file that only its owner can read."""

import base64
import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import msgspec
from gidgethub import GitHubException

from bot.clock import Clock
from bot.environment import Environment
from bot.errors import BadInput, Later
from bot.github.app import GitHubApp, jwt_signer
from bot.github.transport import Transport, Unavailable

_NEEDS_NO_QUOTES = re.compile(r"[\w+/=.-]+", re.ASCII)


class NewApp(msgspec.Struct, kw_only=True):
    id: int
    slug: str
    html_url: str
    pem: str
    webhook_secret: str | None = None

    def __repr__(self) -> str:
        # The default repr would show the key and the webhook secret.
        return f"NewApp({self.slug})"


class _Refusal(msgspec.Struct):
    message: str


async def exchange_code(transport: Transport, api_url: str, code: str) -> NewApp:
    """Exchanges the manifest flow's code for the App's credentials. It works only once."""
    headers = {"user-agent": "pr-usher", "accept": "application/vnd.github+json"}
    status, _, body = await transport("POST", f"{api_url}/app-manifests/{quote(code, '')}/conversions", headers, b"")
    if status == 404:
        raise BadInput("GitHub does not know this code. It lasts an hour, and works once")
    if status != 201:
        reason = ""
        with suppress(msgspec.DecodeError):
            reason = f": {msgspec.json.decode(body, type=_Refusal).message[:300].rstrip('.')}"
        raise Unavailable(f"GitHub answered {status}{reason}")
    try:
        return msgspec.json.decode(body, type=NewApp)
    except msgspec.DecodeError as error:
        raise Unavailable(f"GitHub's answer was unreadable: {error}") from None


def environment_for(app: NewApp, api_url: str) -> Environment:
    """The new App's variables. No value needs quotes, which a shell removes but `docker --env-file` keeps."""
    given = app.webhook_secret or ""
    return Environment(
        gh_app_id=str(app.id),
        gh_private_key=base64.b64encode(app.pem.encode()).decode(),
        gh_secret=given if _NEEDS_NO_QUOTES.fullmatch(given) else secrets.token_hex(32),
        gh_api_url=api_url,
        usher_password=secrets.token_hex(16),
    )


async def set_webhook_secret(transport: Transport, environment: Environment) -> bool:
    try:
        github = GitHubApp(transport, environment.gh_api_url, Clock(), jwt_signer(environment))
        await github.patch("/app/hook/config", data={"secret": environment.gh_secret, "content_type": "json"})
    except (BadInput, GitHubException, Unavailable, Later):
        return False
    return True


def check_can_create(path: Path) -> None:
    """Raises BadInput unless a new file can be created there. Call it before the App is created."""
    if os.path.lexists(path):
        raise BadInput(f"{path}: exists, and is never overwritten. Name another file with --output")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise BadInput(f"{path}: cannot be written: {error.strerror}") from None


def save(environment: Environment, path: Path) -> Path:
    """Writes the variables and returns the file's path: `path`, or a new name beside it if `path` now exists."""
    names = "GH_APP_ID", "GH_PRIVATE_KEY", "GH_SECRET", "GH_API_URL", "USHER_PASSWORD"
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        descriptor, other = tempfile.mkstemp(prefix=f"{path.name}.", dir=path.parent)
        path = path.with_name(Path(other).name)
    try:
        with os.fdopen(descriptor, "w") as file:
            file.writelines(f"{name}={getattr(environment, name.lower())}\n" for name in names)
            file.flush()
            os.fsync(descriptor)
    except OSError:
        path.unlink()
        raise
    return path
