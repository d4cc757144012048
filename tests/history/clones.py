"""Made-up git repositories, written through `git fast-import` because that is quick."""

import subprocess

ADA, LIN, NOOR = "Ada Byron <ada@x.example>", "Lin Wei <lin@x.example>", "Noor Aziz <noor@x.example>"
GITHUB = "GitHub <noreply@github.com>"
START = 1_600_000_000


def git(folder, *words, stdin=None):
    command = ["git", "-c", "protocol.file.allow=always", "-C", str(folder), *map(str, words)]
    return subprocess.run(command, input=stdin, check=True, capture_output=True).stdout.decode()


class Repository:
    def __init__(self, path):
        self.path = path
        self._script = []
        self._tips = {}
        self._edits = {}
        path.mkdir(parents=True, exist_ok=True)
        git(path, "init", "--quiet", "--initial-branch=main", "--template=")

    def commit(self, message, files=(), *, author=ADA, committer=None, branch="main", merge=(), moves=None, at=None):
        """`files` are paths, or paths with their text. A new branch starts from main."""
        mark = len(self._script) + 1
        when = f"{START + mark * 3600 if at is None else at} +0000"
        texts = files if isinstance(files, dict) else {name: f"{name} {mark}\n" for name in files}
        edits = [f"R {_quoted(old)} {_quoted(new)}\n" for old, new in (moves or {}).items()]
        edits += [f"M 644 inline {_quoted(name)}\n{_data(text)}" for name, text in texts.items()]
        edits += [edit for other in merge for edit in self._edits.pop(other, [])]
        parent = self._tips.get(branch) or self._tips.get("main")
        self._script.append(
            f"commit refs/heads/{branch}\nmark :{mark}\nauthor {author} {when}\n"
            f"committer {committer or author} {when}\n{_data(message)}"
            + (f"from :{parent}\n" if parent else "")
            + "".join(f"merge :{self._tips[other]}\n" for other in merge)
            + "".join(edits)
        )
        self._tips[branch] = mark
        self._edits.setdefault(branch, []).extend(edits)
        return self

    def write(self, checkout=False):
        git(self.path, "fast-import", "--quiet", "--force", stdin="\n".join(self._script).encode())
        if checkout:
            git(self.path, "reset", "--quiet", "--hard")
        return self.path


def _data(text):
    return f"data {len(text.encode())}\n{text}\n"


def _quoted(path):
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
