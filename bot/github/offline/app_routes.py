"""The offline GitHub's routes for the App itself, which take its JWT."""

from datetime import timedelta
from typing import Any

from bot.github.offline.model import stamp
from bot.github.offline.routes import Call, Rejected, Routes

routes = Routes()


@routes.add("GET", "/app")
def app(call: Call) -> Any:
    return {"id": 1, "slug": call.github.slug}


@routes.add("GET", "{repo}/installation")
def installation_of(call: Call) -> Any:
    if not (installation := call.repository.installation) or installation.id not in call.github.installations:
        raise Rejected(404, "Not Found")
    return {"id": installation.id}


@routes.add("POST", "/app/installations/{id}/access_tokens", 201)
def new_token(call: Call) -> Any:
    github = call.github
    if not (installation := github.installations.get(int(call.parts["id"]))):
        raise Rejected(404, "Not Found")
    if installation.suspended:
        raise Rejected(403, "This installation has been suspended")
    token, expires_at = f"ghs_1_offline.{github.new_id()}-token", github.clock.now() + timedelta(hours=1)
    github.tokens[token] = installation, expires_at
    return {"token": token, "expires_at": stamp(expires_at), "permissions": installation.permissions}


@routes.add("GET", "/app/hook/deliveries")
def deliveries(call: Call) -> Any:
    attempts = [
        {"id": number, "guid": each.delivery.guid, "event": each.delivery.event, "delivered_at": stamp(each.at)}
        | {"status": "OK" if each.succeeded else "Invalid HTTP Response: 503"}
        for number, each in enumerate(call.github.attempts, 1)
        if not (each.succeeded and call.query.get("status") == "failure")
    ]
    return call.page(attempts[::-1])


@routes.add("POST", "/app/hook/deliveries/{id}/attempts", 202)
def redeliver(call: Call) -> Any:
    call.github.to_redeliver.append(call.github.attempts[int(call.parts["id"]) - 1].delivery)
    return {}
