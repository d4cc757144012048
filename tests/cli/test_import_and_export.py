from bot.history.jsonl import read_history
from tests.history.clones import LIN, Repository


def test_a_clone_goes_into_the_database_once_and_comes_out_the_same(usher, tmp_path):
    path = Repository(tmp_path / "p").commit("Start", ["a"]).commit("Fix (#1)", ["a"], committer=LIN).write()
    assert "2 new" in usher("import", "git", path, "--repo", "a/b", "--output", "h.gz").stderr
    assert "0 new" in usher("import", "jsonl", "h.gz", "--repo", "a/b").stderr
    (tmp_path / "out").write_text(usher("export", "--repo", "a/b").stdout)
    assert read_history(tmp_path / "out") == read_history(tmp_path / "h.gz")


def test_a_failed_import_leaves_the_old_file(usher, tmp_path):
    (tmp_path / "bad").write_text('{"number": 1}\n')
    (tmp_path / "out").write_text("precious")
    result = usher("import", "jsonl", "bad", "--output", "out")
    assert (result.returncode, (tmp_path / "out").read_text()) == (2, "precious")
    assert result.stderr.startswith("usher: bad, line 1: ")


def test_a_branch_name_is_never_an_option(usher, tmp_path):
    path = Repository(tmp_path / "p").commit("Start", ["a"]).write()
    result = usher("import", "git", path, "--branch=--all", "--output", "out")
    assert result.returncode == 2 and "no branch" in result.stderr


def test_an_import_that_finds_nothing_leaves_the_old_file(usher, tmp_path):
    (tmp_path / "out").write_text("precious")
    (tmp_path / "chat.mbox").write_text("From a@b Mon Sep 17 00:00:00 2001\nFrom: a@example.org\nSubject: hi\n\nhi\n")
    for source in (["mail", "chat.mbox"], ["git", Repository(tmp_path / "p").write()]):
        result = usher("import", *source, "--output", "out")
        assert (result.returncode, (tmp_path / "out").read_text()) == (2, "precious")
        assert "left as it was" in result.stderr
