import re
import subprocess
from datetime import timedelta

from bot.history.change import Change
from bot.history.jsonl import write_history
from tests.world import START, plain_history


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_an_error_is_one_line_with_the_file_the_place_and_the_nearest_key(usher, tmp_path):
    write(tmp_path, {".github/usher.yml": "reviewers:\n  nevr: ada\n"})
    for words in (
        ["check-config"],
        ["check-config", ".github/usher.yml"],
        ["suggest", "a", "--checkout", ".", "--history", "/dev/null"],
    ):
        result = usher(*words)
        assert result.returncode == 2
        assert result.stderr == "usher: .github/usher.yml, line 2, reviewers.nevr: unknown key; did you mean `never`?\n"


def test_inactive_owners_are_listed_with_replacements(usher, tmp_path):
    at = START - timedelta(days=400)
    old = Change(number=900, created_at=at, merged_at=at, files=["docs/intro.md"], reviewers=["retired"])
    write_history(tmp_path / "history.jsonl", [old, *plain_history(START)])
    config = "reviewers: {codeowners: ci/WHO}"
    write(tmp_path, {".github/usher.yml": config, "ci/WHO": "/ci/ @lin\n/docs/ @retired\n", "docs/intro.md": ""})
    result = usher("check-config", "--history", "history.jsonl")
    assert result.returncode == 0
    _, finding = result.stdout.splitlines()
    assert finding.startswith("ci/WHO, line 2: retired was last active on 2029-")
    assert "consider mei" in finding


def test_suggest_obeys_the_checkouts_config_as_it_changes(usher, tmp_path):
    write_history(tmp_path / "history.jsonl", plain_history(START))
    for config, expected in [
        ("reviewers: {max: 1}", ["ada"]),
        ("reviewers: {max: 1, never: '@ADA'}", ["lin"]),
        ("ignore: {paths: src/}", []),
    ]:
        write(tmp_path, {".github/usher.yml": config})
        result = usher("suggest", "src/parser/lexer.py", "--history", "history.jsonl", "--checkout", ".")
        assert [line.split()[0] for line in result.stdout.splitlines()] == expected


def test_another_bots_files_bring_a_pointer_to_the_page_for_switching(usher, tmp_path):
    assert "switching" not in usher("check-config").stderr
    write(tmp_path, {"triagebot.toml": "[assign]", ".github/workflows/label.yaml": "- uses: actions/labeler@v5"})
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    for result in (usher("check-config"), usher("init")):
        assert result.returncode == 0
        said = result.stdout + result.stderr
        assert "actions/labeler (.github/workflows/label.yaml), triagebot (triagebot.toml). docs/switching.md" in said


def test_every_mistake_is_reported_at_once(usher, tmp_path):
    write(tmp_path, {".github/usher.yml": "stagse: on\nreviewers:\n  nevr: ada\n  max: many\n  min: 1\nwelcom: on\n"})
    assert re.findall(r"line (\d), ([\w.]+):", usher("check-config").stderr) == [
        ("1", "stagse"),
        ("3", "reviewers.nevr"),
        ("4", "reviewers.max"),
        ("6", "welcom"),
    ]
