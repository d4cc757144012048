"""Who owns some paths, according to a repository's owner files. Pure: the caller fetches the files."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice

import msgspec

from bot.history.accounts import is_login
from bot.owners import kubernetes
from bot.owners.codeowners import LOCATIONS, read_codeowners
from bot.owners.rules import Chain, StepLimit, TooMuchWork

MAX_OWNERS_FILES = 60
_STEPS = 400_000
_MOST_PROBLEMS = 20
_MOST_AREAS = 100
_DEEPEST_FOLDER = 20
# A folder's own owners know it better than inherited ones.
_INHERITED_WEIGHT = 0.5
_TEAM = re.compile(r"[\w-]+/[\w.-]+", re.ASCII)


class Ownership(msgspec.Struct, kw_only=True):
    """The owners of some paths.

    Names are in lower case, without @. A share is the fraction of the paths that someone owns, above 0 and up to 1.
    """

    shares: dict[str, float] = {}
    teams: dict[str, float] = {}
    emails: dict[str, float] = {}
    emeritus: set[str] = set()  # never to be pinged
    required: set[str] = set()
    problems: list[str] = []  # each names a file, a line and a cause, and quotes nothing


def owner_files(paths: Iterable[str], codeowners: str | None = None, limit: int | None = MAX_OWNERS_FILES) -> list[str]:
    """The files worth reading. Past `limit` OWNERS files, those that govern the most paths are kept."""
    folders: Counter[str] = Counter()
    for folder, count in Counter("/".join(path.split("/", _DEEPEST_FOLDER)[:-1]) for path in paths).items():
        folders.update(dict.fromkeys(kubernetes.folders_above(f"{folder}/" if folder else ""), count))
    busiest = sorted(folders, key=lambda folder: (-folders[folder], folder.count("/"), folder))[:limit]
    wanted = [*_locations(codeowners), kubernetes.ALIASES, *(folder + kubernetes.OWNERS for folder in busiest)]
    return list(dict.fromkeys(wanted))


def find_owners(paths: Iterable[str], files: Mapping[str, str], codeowners: str | None = None) -> Ownership:
    """The paths' owners. `files` holds the `owner_files` that exist; `codeowners` is a custom CODEOWNERS path."""
    paths = list(dict.fromkeys(paths))
    found = Ownership()
    shares: dict[str, float] = {}
    for name, chains in governing_rules(paths, files, codeowners, found.problems, _STEPS):
        owned: dict[str, float] = {}
        retired: set[str] = set()
        counts: Counter[Chain] = Counter()
        try:
            counts.update(chain for _, chain in chains)
        except TooMuchWork:
            found.problems.insert(0, f"{name}: too costly to match against these paths, so some have no owners")
        try:
            _tally(counts, owned, retired, found.required, StepLimit(_STEPS / 2))
        except TooMuchWork:
            found.problems.insert(0, f"{name}: too many owners for these paths, so some are left out")
        found.emeritus |= retired - owned.keys()
        shares |= {owner: max(count / len(paths), shares.get(owner, 0)) for owner, count in owned.items()}
    _sort_owners(shares, found)
    found.required &= found.shares.keys()
    found.problems = list(islice(dict.fromkeys(found.problems), _MOST_PROBLEMS))
    return found


def areas_to_approve(
    paths: list[str], files: Mapping[str, str], codeowners: str | None, *, by_code_owners: bool
) -> dict[frozenset[str], str]:
    """Each group of which one member must approve, with a path that is theirs: code owners, or OWNERS approvers."""
    areas: dict[frozenset[str], str] = {}
    for name, chains in governing_rules(paths, files, codeowners, [], _STEPS):
        first_paths: dict[Chain, str] = {}
        with suppress(TooMuchWork):  # `find_owners` reports it
            for path, chain in chains if by_code_owners == (name != kubernetes.OWNERS) else ():
                first_paths.setdefault(chain, path)
        for chain, path in islice(first_paths.items(), _MOST_AREAS):
            lists = (rule.owners if by_code_owners else rule.approvers for rules in chain for rule in rules)
            if group := frozenset().union(*lists):
                areas.setdefault(group, path)
    return areas


def whole_file(name: str, files: Mapping[str, str], codeowners: str | None = None) -> Ownership:
    """All the owners and problems in one of the files, whichever paths they are about."""
    if name == _location(files, codeowners):
        names, problems = (file := read_codeowners(name, files[name])).names, file.problems
    elif name in files and name.endswith((kubernetes.OWNERS, kubernetes.ALIASES)) and not name.endswith("CODEOWNERS"):
        names, problems = kubernetes.names_in(name, files), []
        with suppress(TooMuchWork):
            own = {each: files[each] for each in (name, kubernetes.ALIASES) if each in files}
            list(kubernetes.chains([name], own, StepLimit(_STEPS / 10), problems))
    else:
        return Ownership()
    found = Ownership(problems=[each for each in dict.fromkeys(problems) if each.startswith(name)][:_MOST_PROBLEMS])
    _sort_owners(dict.fromkeys(names, 1.0), found)
    return found


def _sort_owners(shares: dict[str, float], found: Ownership) -> None:
    for owner, share in shares.items():
        if "@" in owner:
            found.emails[owner] = share
        elif _TEAM.fullmatch(owner):
            found.teams[owner] = share
        elif is_login(owner) and owner not in found.emeritus:
            found.shares[owner] = share


def governing_rules(
    paths: list[str], files: Mapping[str, str], codeowners: str | None, problems: list[str], steps: float
) -> Iterator[tuple[str, Iterator[tuple[str, Chain]]]]:
    """For each kind of owner file, its name and an iterator of each path's rules, which may raise TooMuchWork."""
    if location := _location(files, codeowners):
        file = read_codeowners(location, files[location])
        problems += file.problems
        yield location, file.chains(paths, StepLimit(steps))
    others = {name: text for name, text in files.items() if name != location and not name.endswith("CODEOWNERS")}
    yield kubernetes.OWNERS, kubernetes.chains(paths, others, StepLimit(steps), problems)


def _location(files: Mapping[str, str], codeowners: str | None) -> str | None:
    """The CODEOWNERS file that counts."""
    return next((location for location in _locations(codeowners) if location in files), None)


def _locations(codeowners: str | None) -> tuple[str, ...]:
    return (codeowners.removeprefix("./").lstrip("/"),) if codeowners else LOCATIONS


def _tally(
    counts: Counter[Chain], owned: dict[str, float], retired: set[str], required: set[str], limit: StepLimit
) -> None:
    for chain, count in counts.items():
        limit.spend(sum(1 + len(rule.owners) + len(rule.emeritus) for rules in chain for rule in rules) / 3)
        # The nearest file that names someone decides whether they own the path or have retired from it.
        weights: dict[str, float] = {}
        weight = 1.0
        for rules in chain:
            for rule in rules:
                retired.update(rule.emeritus)
                required.update(rule.required)
                weights.update({person: 0 for person in rule.emeritus if person not in weights})
            weights.update({owner: weight for rule in rules for owner in rule.owners if owner not in weights})
            if any(rule.owners for rule in rules):
                weight *= _INHERITED_WEIGHT
        owned.update({owner: owned.get(owner, 0) + share * count for owner, share in weights.items() if share})
