"""A git clone, bare or not. Commands get no shell and no network, and revisions are resolved to hashes first."""

import os
import re
import subprocess
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from bot.errors import BadInput
from bot.history.identity import Contact

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_REMOTES = ("refs/remotes/upstream/", "refs/remotes/origin/")
# A partial clone would otherwise fetch what it lacks, one commit at a time.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0", "GIT_FLUSH": "0"}


class Clone:
    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise BadInput(f"{path}: no such folder; give the path of a git clone")
        self.path = path
        output = self.run("rev-parse", "--is-inside-work-tree", "--git-common-dir", "--show-cdup").split("\n")
        self.git_dir = (path / output[1]).resolve()
        self.work_tree = (path / output[2]).resolve() if output[0] == "true" else None

    def stream(self, *args: str, given: bytes = b"") -> Iterator[bytes]:
        # Inside a hook, GIT_DIR would override the folder that was asked for.
        environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
        with (
            TemporaryFile() as errors,
            _file_holding(given) as given_file,
            subprocess.Popen(
                ["git", "-c", "core.fsmonitor=false", *args],
                cwd=self.path,
                env=environment | _OFFLINE,
                stdin=given_file,
                stdout=subprocess.PIPE,
                stderr=errors,
            ) as git,
        ):
            assert git.stdout
            yield from iter(partial(git.stdout.read, 1 << 15), b"")
            if git.wait():
                errors.seek(0)
                lines = errors.read().decode(errors="replace").splitlines() or ["git failed"]
                cause = next((line for line in lines if line.startswith("fatal: ")), lines[-1])
                raise BadInput(f"{self.path.resolve()}: {cause.removeprefix('fatal: ')}")

    def run(self, *args: str) -> str:
        return b"".join(self.stream(*args)).decode("utf-8-sig", errors="replace")

    def ask(self, *args: str) -> str:
        """Run git and return its stripped output, or "" if it fails."""
        try:
            return self.run(*args).strip()
        except BadInput:
            return ""

    @cached_property
    def config(self) -> dict[str, str]:
        entries = (entry.partition("\n") for entry in self.run("config", "--list", "-z").split("\0"))
        return {key: value for key, _, value in entries}

    @property
    def shallow_boundary(self) -> list[str]:
        """The oldest commits of a shallow clone. They seem to add every file."""
        return _text_if_present(self.git_dir / "shallow").split()

    @property
    def partial_filter(self) -> str:
        return next((value for key, value in self.config.items() if key.endswith(".partialclonefilter")), "")

    @property
    def user(self) -> Contact:
        return Contact(self.config.get("user.name", ""), self.config.get("user.email", ""))

    @property
    def remote_url(self) -> str:
        """The address of the project's own remote, which in a fork's clone is `upstream`."""
        return self.config.get("remote.upstream.url") or self.config.get("remote.origin.url", "")

    @property
    def host_account(self) -> str:
        """The account that hosts the project, in lower case: OWNER, if the remote's address ends in OWNER/NAME."""
        return ["", *re.split("[:/]", self.remote_url.rstrip("/"))][-2].lower()

    @cached_property
    def mailmap(self) -> str:
        own = _text_if_present(self.work_tree / ".mailmap") if self.work_tree else ""
        blob = self.config.get("mailmap.blob", "" if own else "HEAD:.mailmap")
        file = self.config.get("mailmap.file")
        stored = self.ask("cat-file", "blob", "--end-of-options", blob) if blob else ""
        configured = _text_if_present((self.work_tree or self.git_dir) / Path(file).expanduser()) if file else ""
        return "\n".join((own, stored, configured))

    def commit(self, revision: str = "HEAD") -> str | None:
        """The revision's hash. None if there is no such commit, as in an empty repository."""
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}") or None

    def default_branch(self, *, besides_current: bool = False) -> str | None:
        """The newest commit among the copies of the default branch: ours, origin's and upstream's."""
        if self.work_tree is None:
            return self.commit()
        prefixes = ("refs/heads/", *_REMOTES)
        fields = "%(refname) %(symref) %(committerdate:unix) %(objectname) %(if)%(HEAD)%(then)current%(end)"
        rows = (line.split(" ") for line in self.run("for-each-ref", f"--format={fields}", *prefixes).split("\n")[:-1])
        refs = {name: details for name, *details in rows}
        declared = [refs[f"{remote}HEAD"][0].removeprefix(remote) for remote in _REMOTES if f"{remote}HEAD" in refs]
        for name in (*declared, *_USUAL_DEFAULTS, self.config.get("init.defaultbranch", "")):
            if copies := [refs[prefix + name] for prefix in prefixes if prefix + name in refs]:
                tips = [(int(at), tip) for _, at, tip, current in copies if not (current and besides_current)]
                return max(tips, key=lambda tip: tip[0])[1] if tips else self.commit()
        return self.commit()

    def default_branch_name(self) -> str:
        """The default branch's name: what a remote declares, or else a usual name that exists here, or else HEAD's."""
        declared = (self.ask("symbolic-ref", "--quiet", f"{remote}HEAD").removeprefix(remote) for remote in _REMOTES)
        usual = (name for name in _USUAL_DEFAULTS if self.commit(f"refs/heads/{name}"))
        return next(filter(None, (*declared, *usual)), "") or self.ask("symbolic-ref", "--short", "HEAD") or "main"

    def branch_work(self, base: str | None) -> tuple[list[str], str]:
        """The paths changed since leaving `base`, committed or not, and the first commit's subject."""
        if self.work_tree is None:
            raise BadInput(f"{self.path}: a bare clone has no current branch; name the paths that change")
        fork = base and self.ask("merge-base", base, "HEAD")
        if base and not fork:
            raise BadInput(
                f"{self.path}: this branch shares no commit with the default one; name the paths that change"
            )
        since = [fork] if fork else ["--cached"]
        changed = self.run("diff", "--name-only", "--no-renames", "--no-relative", "-z", *since, "--")
        new = self.run("ls-files", "--others", "--exclude-standard", "--full-name", "-z", ":/")
        subjects = (
            self.run("log", "--no-show-signature", "--no-merges", "--format=%s", f"{fork}..", "--") if fork else ""
        )
        return sorted(set((changed + new).split("\0")) - {""}), subjects.strip().rpartition("\n")[2]

    def tracked_paths(self) -> list[str]:
        return self.run("ls-files", "-z").split("\0")[:-1]


def _file_holding(content: bytes) -> IO[bytes]:
    file = TemporaryFile()  # noqa: SIM115 (the caller closes it)
    file.write(content)
    file.seek(0)
    return file


def _text_if_present(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
