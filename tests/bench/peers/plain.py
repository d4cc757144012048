"""The same job as probot.js, by a plain aiohttp and gidgethub bot that works inside the request."""

import os

import aiohttp
import yaml
from aiohttp import web
from gidgethub import apps, sansio
from gidgethub.aiohttp import GitHubAPI

SESSION = web.AppKey("session", aiohttp.ClientSession)
tokens = {}


async def receive(request):
    event = sansio.Event.from_http(request.headers, await request.read(), secret=os.environ["GH_SECRET"])
    if event.data["action"] != "opened" or os.environ.get("IDLE"):
        return web.Response()
    github = GitHubAPI(request.app[SESSION], "peer", base_url=os.environ["GH_API_URL"])
    if (installation := event.data["installation"]["id"]) not in tokens:
        app = {"app_id": os.environ["GH_APP_ID"], "private_key": os.environ["GH_PRIVATE_KEY"]}
        tokens[installation] = await apps.get_installation_access_token(github, installation_id=installation, **app)
    github.oauth_token = tokens[installation]["token"]
    where, number = f"/repos/{event.data['repository']['full_name']}", event.data["pull_request"]["number"]
    config = yaml.safe_load(await github.getitem(f"{where}/contents/.github/usher.yml"))
    files = [each async for each in github.getiter(f"{where}/pulls/{number}/files?per_page=100")]
    comments = [each async for each in github.getiter(f"{where}/issues/{number}/comments?per_page=100")]
    if not any(comment["body"].startswith("<!--peer-->") for comment in comments):
        body = f"<!--peer-->{config['welcome']['message']} {len(files)}"
        await github.post(f"{where}/issues/{number}/comments", data={"body": body})
    return web.Response()


async def session(app):
    async with aiohttp.ClientSession() as app[SESSION]:
        yield


if __name__ == "__main__":
    server = web.Application()
    server.cleanup_ctx.append(session)
    server.router.add_post("/webhook", receive)
    web.run_app(server, host=os.environ["HOST"], port=int(os.environ["PORT"]), access_log=None, print=None)
