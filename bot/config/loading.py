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
from bot.yamlfile import KeyPath, YamlFile

CONFIG_PATHS = (".github/usher.yml", ".github/usher.yaml")
ORGANISATIONS = "the organisation's "  # starts the name under which the organisation's file is shown
LARGEST_CONFIG = 100_000  # characters
MOST_MISTAKES = 20  # reported for one file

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

    @property
    def problem_lines(self) -> list[str]:
        """The problems in full, with one error on each line."""
        return [line for problem in self.problems for line in problem.in_full.splitlines()]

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
        sections, mistakes = _clean_all(file.content, schema)
        if (board := sections.get("board")) and board[IS_ON] and not board.get("issue") and not mistakes:
            mistakes = [Mistake(("board",), "expected the number of an issue, as in `board: {issue: 123}`")]
    except BadInput as error:
        raise BrokenConfig(Problem(str(error), str(error))) from None
    if mistakes:
        problems = [
            _in_words(each, source.name, file) for each in sorted(mistakes, key=lambda each: file.line(each.path))
        ]
        raise BrokenConfig(Problem(problems[0].public, "\n".join(each.in_full for each in problems)))
    if source.name.startswith(ORGANISATIONS):
        # An organisation cannot set the board, since its issue number would be an unrelated issue in each repository.
        sections.pop("board", None)
    return sections


def _clean_all(written: Any, schema: Schema) -> tuple[dict[str, Any], list[Mistake]]:
    """The sections, and the mistakes in them. After each mistake its key is dropped, to find the next mistake."""
    mistakes: list[Mistake] = []
    while len(mistakes) < MOST_MISTAKES:
        try:
            return clean_sections(written, schema.sections), mistakes
        except Mistake as mistake:
            mistakes.append(mistake)
            written = _without(written, mistake.path)
    return {}, mistakes


def _without(written: Any, path: KeyPath) -> Any:
    """A copy without the last key on the path. For an item of a list, that is the list's key."""
    if not (path and isinstance(written, dict)):
        return None
    key, *rest = path
    if rest and isinstance(written.get(key), dict):
        return written | {key: _without(written[key], tuple(rest))}
    return {other: value for other, value in written.items() if other != key}


def _in_words(mistake: Mistake, name: str, file: YamlFile) -> Problem:
    place = f"{name}, line {file.line(mistake.path)}"
    key = ".".join(step[:60] for step in mistake.path if isinstance(step, str) and step.isprintable())
    return Problem(
        f"{place}: {mistake.cause}", f"{place}, {key}: {mistake.cause}" if key else f"{place}: {mistake.cause}"
    )


def load_config(sources: list[Source], good_texts: Mapping[str, str], schema: Schema) -> Config:
    """The config in these files. Later files override earlier ones, and a broken file's last good text is used."""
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
