"""Kubernetes' OWNERS files, which a folder inherits from its parents, and the OWNERS_ALIASES that they share."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from bot.errors import BadInput
from bot.owners.patterns import MAX_PATTERN_LENGTH, Regex
from bot.owners.rules import Chain, Rule, StepLimit, cached_parser
from bot.switches import switch_in
from bot.yamlfile import MAX_CHARACTERS, MAX_VALUES, KeyPath, YamlFile

OWNERS = "OWNERS"
ALIASES = "OWNERS_ALIASES"

_EVERYTHING = ".*"


class OwnersFile:
    """A parsed OWNERS or OWNERS_ALIASES file. Keys that Usher does not use, such as `labels`, are ignored."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.problems: list[str] = []
        self.filters: list[tuple[str, Rule]] = []
        self.aliases: dict[str, tuple[str, ...]] = {}
        self.inherits = True
        try:
            self._read(YamlFile(text, name))
        except BadInput as error:
            self.problems.append(str(error))

    def _read(self, file: YamlFile) -> None:
        def mapping(value: Any, *path: str) -> dict[str, Any]:
            if value is not None and not isinstance(value, dict):
                self._report(file, path, "expected keys with values, as in Kubernetes' owner files")
            return value if isinstance(value, dict) else {}

        top = mapping(file.content)
        self.inherits = not switch_in(mapping(top.get("options"), "options").get("no_parent_owners"))
        aliases = mapping(top.get("aliases"), "aliases")
        self.aliases = {
            alias.lower().removeprefix("@"): self._names(file, aliases, ("aliases",), alias) for alias in aliases
        }
        self._add(file, top, (), _EVERYTHING)
        for expression, section in mapping(top.get("filters"), "filters").items():
            self._add(file, mapping(section, "filters", expression), ("filters", expression), expression)

    def _add(self, file: YamlFile, section: dict[str, Any], path: KeyPath, expression: str) -> None:
        owners = self._names(file, section, path, "reviewers")
        owners += (approvers := self._names(file, section, path, "approvers"))
        emeritus = self._names(file, section, path, "emeritus_approvers", "emeritus_reviewers")
        required = self._names(file, section, path, "required_reviewers")
        if owners or emeritus or required:
            line = file.line(path or list(section)[:1])
            self.filters.append((expression, Rule(self.name, line, owners + required, emeritus, required, approvers)))

    def _names(self, file: YamlFile, section: dict[str, Any], path: KeyPath, *keys: str) -> tuple[str, ...]:
        names = []
        for key in keys:
            entries = section.get(key)
            for index, entry in enumerate(entries if isinstance(entries, list) else [entries]):
                if isinstance(entry, str):
                    names += [name.removeprefix("@") for name in entry.lower().replace(",", " ").split()]
                elif entry is not None:
                    self._report(file, (*path, key, index), "expected a name or a list of names")
        return tuple(filter(None, names))

    def _report(self, file: YamlFile, path: KeyPath, cause: str) -> None:
        self.problems.append(f"{self.name}, line {file.line(path)}: {cause}")


_read = cached_parser(OwnersFile)


def folders_above(path: str) -> Iterator[str]:
    """The folders that hold a path, nearest first, each with its closing slash, ending with "" for the root."""
    end = len(path)
    while end >= 0:
        end = path.rfind("/", 0, end)
        yield path[: end + 1]


def names_in(name: str, files: Mapping[str, str]) -> set[str]:
    """Everyone whom one file gives as an owner, or as a member of an alias."""
    file = _read(name, files[name])
    owners = {owner for _, rule in file.filters for owner in rule.owners}
    return owners.union(*file.aliases.values()) - _read(ALIASES, files.get(ALIASES, "")).aliases.keys()


def chains(
    paths: Iterable[str], files: Mapping[str, str], limit: StepLimit, problems: list[str]
) -> Iterator[tuple[str, Chain]]:
    @cache
    def read(name: str) -> OwnersFile:
        text = files.get(name, "")
        # The parser refuses a longer file without reading it, so such a file must not use up the other files' steps.
        if len(text) <= MAX_CHARACTERS:
            limit.spend(len(text) / 10 + 5 * min(MAX_VALUES, sum(map(text.count, "\n\r,:[{"))))
        file = _read(name, text)
        problems.extend(file.problems)
        return file

    def expand(names: tuple[str, ...]) -> tuple[str, ...]:
        members = [read(ALIASES).aliases.get(name, (name,)) for name in dict.fromkeys(names)]
        limit.spend(sum(map(len, members)) / 10)
        return tuple(member for group in members for member in group)

    @cache
    def filters_in(name: str) -> list[tuple[Regex | None, Rule]]:
        filters = []
        for expression, rule in read(name).filters:
            try:
                regex = None if expression == _EVERYTHING else _compile(expression, limit)
                lists = rule.owners, rule.emeritus, rule.required, rule.approvers
                filters.append((regex, Rule(name, rule.line, *map(expand, lists))))
            except ValueError as error:
                problems.append(f"{name}, line {rule.line}: skipped; {error}")
        return filters

    for path in paths if any(name.endswith(OWNERS) for name in files) else ():
        chain = []
        for folder in folders_above(path):
            limit.spend(1)
            if (name := folder + OWNERS) in files:
                below = path[len(folder) :]
                rules = [rule for regex, rule in filters_in(name) if regex is None or limit.search(regex, below)]
                chain.append(tuple(rules))
                if not read(name).inherits:
                    break
        if any(chain):
            yield path, tuple(filter(None, chain))


def _compile(expression: str, limit: StepLimit) -> Regex:
    if len(expression) > MAX_PATTERN_LENGTH:
        raise ValueError(f"a filter cannot be longer than {MAX_PATTERN_LENGTH} characters")
    try:
        regex = Regex(expression)
    except ValueError:
        # Finding that an expression is too large takes as long as compiling the largest that is allowed.
        limit.spend(20_000)
        raise
    # Each Unicode class, such as \pL, is built from a table, even if nothing of it remains in the program.
    limit.spend(40 + len(expression) + regex.size + 500 * expression.lower().count("\\p"))
    return regex
