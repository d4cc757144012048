"""The offline GitHub's routes for the App itself, which take its JWT."""

from datetime import timedelta
from typing import Any

from bot.offline.github.model import stamp
from bot.offline.github.routes import Call, Rejected, Routes
from bot.offline.github.webhooks import user_json

routes = Routes()


@routes.add("GET", "/app")
def app(call: Call) -> Any:
    known = call.github.app
    owner = {"login": known.owner, "type": "User" if known.owner == "you" else "Organization"}
    return {"id": 1, "slug": call.github.slug, "owner": owner, "permissions": known.permissions, "events": known.events}


@routes.add("GET", "/app/hook/config")
def hook_config(call: Call) -> Any:
    if not (hook := call.github.app.hook):
        raise Rejected(404, "Not Found")
    return hook | ({"secret": "********"} if "secret" in hook else {})


@routes.add("PATCH", "/app/hook/config")
def change_hook_config(call: Call) -> Any:
    call.github.app.hook |= call.body
    return hook_config(call)


@routes.add("GET", "/app/installations")
def installations(call: Call) -> Any:
    listed = [
        {
            "id": each.id,
            "account": user_json(each.account),
            "permissions": each.permissions,
            "repository_selection": "all" if each.has_every_repository else "selected",
            "suspended_at": stamp(call.github.clock.now()) if each.suspended else None,
        }
        for each in call.github.installations.values()
        if not each.login  # the others stand for workflows' and people's tokens
    ]
    return call.page(listed)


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
        | {"status": "OK" if each.succeeded else f"Invalid HTTP Response: {each.failure_status}"}
        | {"repository_id": (each.delivery.payload.get("repository") or {}).get("id")}
        | {"status_code": 202 if each.succeeded else each.failure_status}
        for number, each in enumerate(call.github.attempts, 1)
        if not (each.succeeded and call.query.get("status") == "failure")
    ]
    return call.page(attempts[::-1])


@routes.add("POST", "/app/hook/deliveries/{id}/attempts", 202)
def redeliver(call: Call) -> Any:
    call.github.to_redeliver.append(call.github.attempts[int(call.parts["id"]) - 1].delivery)
    return {}
