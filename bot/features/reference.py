"""Help, the config's JSON Schema and the reference page, all derived from what the features declare."""

import inspect
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec

from bot.config.checking import fields_of
from bot.config.fields import Login, Person
from bot.config.loading import Config, load_config
from bot.dispatch.feature import WHO_MAY, Command, Feature, needs_of, schema_of


def command_table(commands: Iterable[Command], config: Config) -> str:
    rows = [(f"`/usher {each.usage}`", each.summary, WHO_MAY[each.allowed(config)]) for each in commands]
    return _table(("Command", "What it does", "For"), rows)


def json_schema(features: tuple[Feature, ...]) -> dict[str, Any]:
    switch = {"enum": [True, False, "on", "off", None]}
    sections = {
        key: {"description": _summary(kind), "anyOf": [_schema(kind), switch]}
        for key, kind in schema_of(features).sections.items()
    }
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": ".github/usher.yml"} | _object(sections)


def reference_page(features: tuple[Feature, ...]) -> str:
    off = {feature.name for feature in features if feature.off_by_default}
    parts = [
        "# Reference",
        "<!-- `make reference` writes this page from the features' declarations. -->",
        "## Commands",
        command_table(
            (each for feature in features for each in feature.commands), load_config([], {}, schema_of(features))
        ),
        "## Settings",
        "These go in `.github/usher.yml`. [Configuring a repository](config.md) has examples and the rules.",
    ]
    for key, kind in schema_of(features).sections.items():
        parts += [f"### `{key}`", _summary(kind) + (" Off unless present." if key in off else "")]
        if rows := list(_setting_rows(kind, "")):
            parts.append(_table(("Key", "Takes", "Default", "Meaning"), rows))
    needs = [
        (need.name, need.purpose, _codes(f"{k}: {v}" for k, v in need.permissions.items()), _codes(need.events))
        for need in needs_of(features)
    ]
    parts += ["## Permissions and events", _table(("Choice", "For", "Permissions", "Events"), needs)]
    return "\n\n".join(parts) + "\n"


def _summary(kind: type[msgspec.Struct]) -> str:
    return " ".join((inspect.getdoc(kind) or "").split())


def _unwrapped(kind: Any) -> tuple[Any, msgspec.Meta]:
    """Splits an `Annotated` type into the plain type and its last annotation, which is the one from `about`."""
    return (get_args(kind)[0], get_args(kind)[-1]) if get_origin(kind) is Annotated else (kind, msgspec.Meta())


def _is_section(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, msgspec.Struct)


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": ["object", "null"], "properties": properties, "additionalProperties": False}


def _schema(kind: Any) -> dict[str, Any]:
    base, note = _unwrapped(kind)
    described = {"description": note.description} if note.description else {}
    if kind in (Login, Person):
        # An editor's YAML parser reads the login 007 as a number, and the login "no" as a boolean.
        return {"type": ["string", "number", "boolean"]}
    if _is_section(base):
        return _object({key: _schema(field) for key, field in fields_of(base).items()})
    if get_origin(base) is list:
        item = _schema(get_args(base)[0])
        return described | {"anyOf": [{"type": ["array", "null"], "items": item}, item]}
    if get_origin(base) is dict:
        return described | {"type": ["object", "null"], "additionalProperties": _schema(get_args(base)[1])}
    return msgspec.json.schema(kind)


def _setting_rows(kind: type[msgspec.Struct], prefix: str) -> Iterator[tuple[str, ...]]:
    for key, field in fields_of(kind).items():
        base, note = _unwrapped(field)
        default = getattr(kind(), key)
        values = default if isinstance(default, list) else [default] if default or default is False else []
        shown = _codes(str(value).lower() if isinstance(value, bool) else str(value) for value in values)
        yield f"`{prefix}{key}`", _takes(field), shown, note.description or ""
        if get_origin(base) is dict and _is_section(inner := get_args(base)[1]):
            yield from _setting_rows(inner, f"{prefix}{key}.NAME.")


def _takes(kind: Any) -> str:
    base, note = _unwrapped(kind)
    if get_origin(base) is Literal:
        return _codes(get_args(base))
    if get_origin(base) is list:
        return f"list of {(_unwrapped(get_args(base)[0])[1].title or 'text').replace(' or ', 's or ')}s"
    if get_origin(base) is dict:
        key, value = get_args(base)
        return f"{_unwrapped(key)[1].title or 'name'} → {'settings' if _is_section(value) else _takes(value)}"
    if note.ge is not None and note.le is not None:
        return f"{note.ge:,} to {note.le:,}"
    return {str: "text", bool: "`true`, `false`"}.get(base, "a number")


def _codes(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)
