"""The dashboard's try-it box: whom the history points to for some paths and a title. It asks GitHub nothing."""

from typing import NamedTuple

from bot.config.loading import Source, load_config
from bot.config.policy import Ignore, Reviewers
from bot.dispatch.markup import code
from bot.errors import BadInput
from bot.github.remote import MOST_FILES
from bot.jobs.services import Services
from bot.ranking.model import rank
from bot.ranking.proposal import Proposal
from bot.reviewers.choice import choose, eligible
from bot.reviewers.reasons import explain
from bot.store import preferences
from bot.store.preferences import AWAY_UNTIL, OPTED_OUT
from bot.store.repositories import StoredRepository
from bot.text.references import numbers_in

MOST_SHOWN = 8
LONGEST_LINE = 4096


class Ranked(NamedTuple):
    person: str
    probability: float
    reason: str  # Markdown
    is_asked: bool
    passed_over: str  # why, if so


def typed_paths(text: str) -> list[str]:
    """One a line, as `git diff --name-only` or a file manager gives them."""
    lines = (line.strip("\ufeff \t\"'").replace("\\", "/").removeprefix("./").lstrip("/") for line in text.splitlines())
    return list(dict.fromkeys(filter(None, lines)))


async def unavailable(services: Services, repository: StoredRepository) -> dict[int, str]:
    """By account id, why each of these people is not pinged now."""
    said = await services.database.read_much(preferences.named, repository.account_id, [AWAY_UNTIL, OPTED_OUT])
    binding = [each for each in said if each.rules_out_pings(services.clock.now())]
    opted_out = {each.person_id: "opted out" for each in binding if each.name == OPTED_OUT}
    return {each.person_id: "away" for each in binding} | opted_out


async def try_out(
    services: Services, repository: StoredRepository, paths: list[str], title: str, author: str
) -> list[Ranked]:
    if not paths and not title:
        raise BadInput("Give some paths, a title, or both.")
    if len(paths) > MOST_FILES or max(map(len, (*paths, title, author))) > LONGEST_LINE:
        raise BadInput(f"Give at most {MOST_FILES:,} paths, one a line, of at most {LONGEST_LINE:,} characters.")
    config = load_config([Source(*each) for each in repository.good_config.items()], {}, services.features)
    settings, history = config.settings(Reviewers), await services.histories.of(repository)
    absent, now = await unavailable(services, repository), services.clock.now()

    def why_not(person: str) -> str:
        return "never named" if person.lower() in settings.never else absent.get(history.ids.get(person.lower(), 0), "")

    def decide() -> list[Ranked]:
        experience, files = history.experience, config.settings(Ignore).counted(paths)
        if paths and not files:
            raise BadInput("The config ignores all of these paths, so nobody would be suggested.")
        who = author.removeprefix("@") or None
        proposal = Proposal(at=now, files=files, title=title, author=who, refers_to=numbers_in(title))
        ranked = eligible(experience, proposal, rank(experience, proposal), settings.inactive_days)
        asked = choose([each for each in ranked if not why_not(each.person)], limit=settings.max)
        return [
            Ranked(*each, explain(experience, proposal, each.person).render(code), each in asked, why_not(each.person))
            for place, each in enumerate(ranked)
            if place < MOST_SHOWN or each in asked
        ]

    return await services.histories.think(decide)
