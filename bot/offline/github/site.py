"""The offline GitHub's one page: a pull request as plain text."""

from aiohttp import web

from bot.offline.github.state import State


class Site:
    def __init__(self, github: State) -> None:
        self._github = github

    def routes(self) -> list[web.RouteDef]:
        return [web.get(r"/{owner}/{name}/pull/{number:\d+}", self._pull), web.get("/favicon.ico", self._no_icon)]

    async def _no_icon(self, request: web.Request) -> web.Response:
        return web.Response(status=204)

    async def _pull(self, request: web.Request) -> web.Response:
        place = request.match_info
        repository = self._github.names.get(f"{place['owner']}/{place['name']}".lower())
        if not (pull := repository and repository.pulls.get(int(place["number"]))):
            raise web.HTTPNotFound
        comments = (f"{each.author and each.author.login} wrote:\n{each.body}" for each in pull.comments)
        return web.Response(text="\n\n".join([f"The offline GitHub. #{pull.number}: {pull.title}", *comments]))
