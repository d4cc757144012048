"""A deployment's settings, read from environment variables."""

import base64
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import msgspec

from bot.errors import BadInput
from bot.switches import switch_in

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

# Platforms that lose their files on a restart, by a variable that each sets.
_EPHEMERAL_PLATFORMS = {
    "DYNO": "Heroku",
    "RENDER": "Render",
    "FLY_APP_NAME": "Fly.io",
    "RAILWAY_PROJECT_ID": "Railway",
    "DOKKU_APP_TYPE": "Dokku",
    "K_SERVICE": "Cloud Run",
}


class Environment(msgspec.Struct, kw_only=True, frozen=True, rename=str.upper):
    gh_app_id: str = ""
    gh_private_key: str = ""
    gh_secret: str = ""
    gh_api_url: str = "https://api.github.com"
    database_url: str = "sqlite:///usher.db"
    host: str = "0.0.0.0"
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 8080
    usher_password: str = ""
    usher_pace_writes: bool = True
    usher_history_limit: Annotated[int, msgspec.Meta(ge=0)] = 2000
    platform: str = ""  # set where the platform is known to wipe its disk

    def __repr__(self) -> str:
        return "Environment(...)"  # it holds secrets

    def require(self, *names: str) -> None:
        if missing := [name for name in names if not getattr(self, name.lower())]:
            raise BadInput(f"{', '.join(missing)}: not set. `usher setup` creates the App and saves the values")

    def private_key(self) -> "RSAPrivateKey":
        from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        self.require("GH_APP_ID", "GH_PRIVATE_KEY")
        try:
            key = load_pem_private_key(_pem(self.gh_private_key), password=None)
        except (ValueError, TypeError):
            key = None
        if not isinstance(key, RSAPrivateKey):
            raise BadInput("GH_PRIVATE_KEY: not an RSA key as PEM text, as base64 of it, or as the path of a PEM file")
        return key

    def require_lasting_database(self) -> None:
        if not self.platform or not self.database_url.startswith("sqlite"):
            return
        file = Path(self.database_url.partition(":///")[2]).absolute()
        if not any(os.path.ismount(folder) for folder in file.parents[:-1] if folder != Path("/tmp")):
            raise BadInput(
                f"DATABASE_URL: {self.platform} wipes its disk, and people's opt-outs would be lost with an SQLite "
                "file. Point it at PostgreSQL, or at a file on a mounted volume"
            )


def read_environment(variables: Mapping[str, str] = os.environ) -> Environment:
    given = {name: value.strip() for name, value in variables.items() if value.strip()}
    given["PLATFORM"] = next((platform for name, platform in _EPHEMERAL_PLATFORMS.items() if name in given), "")
    if (is_paced := switch_in(given.get("USHER_PACE_WRITES"))) is not None:
        given["USHER_PACE_WRITES"] = str(is_paced)
    try:
        environment = msgspec.convert(given, Environment, strict=False)
    except msgspec.ValidationError as error:
        cause, _, name = str(error).partition(" - at `$.")
        raise BadInput(f"{name.rstrip('`')}: {cause}") from None
    address = urlsplit(environment.gh_api_url)
    if address.scheme not in ("http", "https") or not address.netloc:
        raise BadInput("GH_API_URL: expected an address such as https://HOST/api/v3")
    return msgspec.structs.replace(environment, gh_api_url=environment.gh_api_url.rstrip("/"))


def _pem(value: str) -> bytes:
    if "-----BEGIN" in value:
        return value.strip("\"'").replace("\\r", "").replace("\\n", "\n").encode()
    if os.path.isfile(path := os.path.expanduser(value)):  # noqa: PTH111, PTH113 (Path raises on a long name)
        return Path(path).read_bytes()
    return base64.b64decode(value)
