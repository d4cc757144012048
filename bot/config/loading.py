"""A repository's config: its own file over the organisation's, and the last good version of one that is broken."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import msgspec

from bot.config.policy import Ignore, Reviewers
from bot.dispatch.settings import IS_ON, Mistake, Settings, clean_sections, layered
from bot.errors import BadInput
from bot.yamlfile import YamlFile

if TYPE_CHECKING:
    from bot.dispatch.feature import Feature

CONFIG_PATHS = (".github/usher.yml", ".github/usher.yaml")
LARGEST_CONFIG = 100_000  # characters

S = TypeVar("S", bound=Settings)


class Source(NamedTuple):
    name: str
    text: str


class Problem(NamedTuple):
    public: str  # quotes nothing from the file
    in_full: str


class BrokenConfig(BadInput):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.in_full)
        self.problem = problem


@dataclass(frozen=True)
class Config:
    sections: dict[type[Settings], Settings]
    switched_off: set[str]
    good_texts: dict[str, str]  # by source: what to fall back on next time
    problems: list[Problem]
    may_ping: bool

    def settings(self, kind: type[S]) -> S:
        found = self.sections[kind]
        assert isinstance(found, kind)
        return found


def sections_of(features: "tuple[Feature, ...]") -> dict[str, type[Settings]]:
    declared = {feature.name: feature.settings for feature in features if feature.settings}
    return declared | {"reviewers": Reviewers, "ignore": Ignore}


def check(source: Source, features: "tuple[Feature, ...]") -> dict[str, Any]:
    """The file's settings, tidied. Raises BrokenConfig."""
    try:
        if len(source.text) > LARGEST_CONFIG:
            raise BadInput(f"{source.name}: too large; the limit is {LARGEST_CONFIG:,} characters")
        file = YamlFile(source.text, source.name)
        return clean_sections(file.content, sections_of(features))
    except BadInput as error:
        raise BrokenConfig(Problem(str(error), str(error))) from None
    except Mistake as mistake:
        place = f"{source.name}, line {file.line(mistake.path)}"
        key = ".".join(step[:60] for step in mistake.path if isinstance(step, str) and step.isprintable())
        in_full = f"{place}, {key}: {mistake.cause}" if key else f"{place}: {mistake.cause}"
        raise BrokenConfig(Problem(f"{place}: {mistake.cause}", in_full)) from None


def load_config(sources: list[Source], good_texts: Mapping[str, str], features: "tuple[Feature, ...]") -> Config:
    """Later sources override earlier ones."""
    return _load(tuple((source, good_texts.get(source.name)) for source in sources), features)


@lru_cache(maxsize=512)
def _load(sources: tuple[tuple[Source, str | None], ...], features: "tuple[Feature, ...]") -> Config:
    written: dict[str, Any] = {}
    good_texts: dict[str, str] = {}
    problems: list[Problem] = []
    for source, last_good in sources:
        for text in dict.fromkeys([source.text, source.text if last_good is None else last_good]):
            try:
                written = layered(written, check(source._replace(text=text), features))
            except BrokenConfig as error:
                problems += [error.problem] if text == source.text else []
            else:
                good_texts[source.name] = text
                break
    return Config(
        sections={kind: msgspec.convert(written.get(key, {}), kind) for key, kind in sections_of(features).items()},
        switched_off={f.name for f in features if not written.get(f.name, {}).get(IS_ON, not f.off_by_default)},
        good_texts=good_texts,
        problems=problems,
        # A file that was never readable may hold the very list of people who must not be pinged.
        may_ping=len(good_texts) == len(sources),
    )
