"""What the server benchmarks share: a real project's rows, real-sized deliveries, and a sender that costs little."""

import asyncio
import hmac
import json
import re
import uuid
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from bot.history.jsonl import read_history
from bot.offline.github.webhooks import pull_json, repository_json


def kafka(shared, count, now):
    """A history that ends now, and the rows that came after it, to open as pull requests."""
    rows = read_history(shared / "histories" / "kafka.jsonl.gz")[-count - 1000 :]
    past = sorted(rows[:count], key=lambda row: row.merged_at)
    shift = now - timedelta(hours=1) - past[-1].merged_at
    past = [
        replace(row, number=number, created_at=row.created_at + shift, merged_at=row.merged_at + shift)
        for number, row in enumerate(past, 1)
    ]
    return past, [row for row in rows[count:] if row.author and len(row.files) <= 100]


class FullPayloads:
    """A real 24 KB `pull_request` payload, with a made-up pull request's details put in."""

    def __init__(self, shared):
        self._real = json.loads((shared / "webhooks/pull_request/opened.payload.json").read_text())

    def of(self, pull, action="opened"):
        real, repository = self._real, pull.repository
        own = {key: value for key, value in pull_json(pull).items() if key not in ("head", "base")}
        return real | {
            "action": action,
            "number": pull.number,
            "pull_request": real["pull_request"] | own,
            "repository": real["repository"] | repository_json(repository),
            "installation": {"id": repository.installation.id},
        }


def http_request(event, payload, secret):
    body = msgspec.json.encode(payload)
    head = (
        f"POST /webhook HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
        f"content-length: {len(body)}\r\nx-github-event: {event}\r\nx-github-delivery: {uuid.uuid4()}\r\n"
        f"x-hub-signature-256: sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}\r\n\r\n"
    )
    return head.encode() + body


async def send_all(address, requests, connections=32):
    """Each connection sends its next request when the last is answered. Any answer but 2xx is an error."""
    requests, server = iter(requests), urlsplit(address)

    async def send():
        reader, writer = await asyncio.open_connection(server.hostname, server.port)
        for request in requests:
            writer.write(request)
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            assert head.startswith(b"http/1.1 2"), head
            length = re.search(rb"content-length: (\d+)", head)
            await (reader.readexactly(int(length[1])) if length else reader.readuntil(b"0\r\n\r\n"))
        writer.close()

    await asyncio.wait_for(asyncio.gather(*(send() for _ in range(connections))), 600)


def megabytes(pid, field="VmHWM"):
    """Peak resident memory, or with VmRSS what is resident now."""
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
