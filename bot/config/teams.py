"""Teams in a config: which it names, and the same config with their members in their place."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, get_args, get_origin

import msgspec

from bot.config.checking import fields_of
from bot.config.fields import Person
from bot.config.loading import Config

MOST_TEAMS = 50


@lru_cache(maxsize=512)
def teams_in(config: Config) -> list[str]:
    """The teams that the config names, with those in `reviewers.never` first."""
    named = list(config.policy.reviewers.never)

    def collect(people: list[str]) -> list[str]:
        named.extend(people)
        return people

    _with_people_changed(config, collect)
    return [name for name in dict.fromkeys(named) if "/" in name]


def with_members(config: Config, members: Mapping[str, list[str]]) -> Config:
    """The config with each team replaced by its members. A team not in `members` stays, and so names nobody."""

    def expand(people: list[str]) -> list[str]:
        return list(dict.fromkeys(login for name in people for login in members.get(name) or [name]))

    return _with_people_changed(config, expand)


def _with_people_changed(config: Config, change: Callable[[list[str]], list[str]]) -> Config:
    def changed(value: Any, kind: Any) -> Any:
        if isinstance(value, msgspec.Struct):
            fields = fields_of(type(value)).items()
            return type(value)(**{key: changed(getattr(value, key), field) for key, field in fields})
        kind = kind if get_origin(kind) in (list, dict) else next(iter(get_args(kind)), kind)  # unwraps `Annotated`
        if isinstance(value, dict):
            return {key: changed(each, get_args(kind)[1]) for key, each in value.items()}
        return change(value) if kind == list[Person] else value

    return replace(config, sections={kind: changed(section, kind) for kind, section in config.sections.items()})
