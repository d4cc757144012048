"""A webhook delivery, signed as GitHub signs it."""

import hmac
import uuid
from dataclasses import dataclass, field
from typing import Any

import msgspec


@dataclass
class Delivery:
    event: str
    payload: dict[str, Any]
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))

    def signed(self, secret: str) -> tuple[dict[str, str], bytes]:
        body = msgspec.json.encode(self.payload)
        headers = {
            "content-type": "application/json",
            "x-github-event": self.event,
            "x-github-delivery": self.guid,
            "x-hub-signature-256": f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}",
        }
        return headers, body
