"""A repository's config: its own file over the organisation's, and the last good version of one that is broken."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from bot.config.checking import IS_ON, Mistake, clean_sections, layered
from bot.config.policy import USUALLY_AT_ONCE, Ignore, Policy, Reviewers, Topics
from bot.errors import BadInput
from bot.yamlfile import YamlFile

CONFIG_PATHS = (".github/usher.yml", ".github/usher.yaml")
ORGANISATIONS = "the organisation's "  # starts the name of its file
LARGEST_CONFIG = 100_000  # characters

S = TypeVar("S", bound=Struct)


@dataclass(frozen=True, eq=False)
class Schema:
    """The class of each section, by key."""

    sections: Mapping[str, type[Struct]]
    off_by_default: frozenset[str]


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


@dataclass(frozen=True, eq=False)
class Config:
    schema: Schema
    sections: dict[type[Struct], Struct]
    switched_off: set[str]
    good_texts: dict[str, str]  # by source: what to fall back on next time
    problems: list[Problem]
    may_ping: bool
    has_own_max: bool

    def settings(self, kind: type[S]) -> S:
        found = self.sections[kind]
        assert isinstance(found, kind)
        return found

    @cached_property
    def policy(self) -> Policy:
        topics = Topics(max=0) if "topics" in self.switched_off else self.settings(Topics)
        suggests = "reviewers" not in self.switched_off
        reviewers = self.settings(Reviewers)
        most_at_once = reviewers.max if self.has_own_max else USUALLY_AT_ONCE
        return Policy(reviewers, self.settings(Ignore), topics, suggests, self.may_ping, most_at_once)


def check(source: Source, schema: Schema) -> dict[str, Any]:
    """The file's settings, tidied. Raises BrokenConfig."""
    try:
        if len(source.text) > LARGEST_CONFIG:
            raise BadInput(f"{source.name}: too large; the limit is {LARGEST_CONFIG:,} characters")
        file = YamlFile(source.text, source.name)
        sections = clean_sections(file.content, schema.sections)
        if (board := sections.get("board")) and board[IS_ON] and not board.get("issue"):
            raise Mistake(("board",), "expected the number of an issue, as in `board: {issue: 123}`")
        if source.name.startswith(ORGANISATIONS):
            sections.pop("board", None)  # that number would be some unrelated issue in each repository
        return sections
    except BadInput as error:
        raise BrokenConfig(Problem(str(error), str(error))) from None
    except Mistake as mistake:
        place = f"{source.name}, line {file.line(mistake.path)}"
        key = ".".join(step[:60] for step in mistake.path if isinstance(step, str) and step.isprintable())
        in_full = f"{place}, {key}: {mistake.cause}" if key else f"{place}: {mistake.cause}"
        raise BrokenConfig(Problem(f"{place}: {mistake.cause}", in_full)) from None


def load_config(sources: list[Source], good_texts: Mapping[str, str], schema: Schema) -> Config:
    """The config in these files. Later ones override earlier ones, and a broken one gives way to its good text."""
    return _load(tuple((source, good_texts.get(source.name)) for source in sources), schema)


@lru_cache(maxsize=512)
def _load(sources: tuple[tuple[Source, str | None], ...], schema: Schema) -> Config:
    written: dict[str, Any] = {}
    good_texts: dict[str, str] = {}
    problems: list[Problem] = []
    for source, last_good in sources:
        for text in dict.fromkeys([source.text, source.text if last_good is None else last_good]):
            try:
                written = layered(written, check(source._replace(text=text), schema))
            except BrokenConfig as error:
                problems += [error.problem] if text == source.text else []
            else:
                good_texts[source.name] = text
                break
    is_on = {key: key not in schema.off_by_default for key in (*schema.sections, *schema.off_by_default)}
    return Config(
        schema=schema,
        sections={kind: msgspec.convert(written.get(key, {}), kind) for key, kind in schema.sections.items()},
        switched_off={key for key, default in is_on.items() if not written.get(key, {}).get(IS_ON, default)},
        good_texts=good_texts,
        problems=problems,
        # A file that was never readable may hold the very list of people who must not be pinged.
        may_ping=len(good_texts) == len(sources),
        has_own_max="max" in written.get("reviewers", {}),
    )


def organisation_source(text: str) -> Source:
    return Source(ORGANISATIONS + CONFIG_PATHS[0], text)
