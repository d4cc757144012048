from bot.history.jsonl import read_history
from tests.history.mail.letters import at, commit, mbox, notice, patch, reply


def pull(number, repository="apache/pump", end="bob merged PR {}:"):
    place = {"number": number, "repository": repository}
    return [notice("ann opened a new pull request, {}:", **place), notice(end, hour=1, **place)]


def test_an_import_ends_with_counts_of_what_it_learned_and_skipped(usher, tmp_path):
    (tmp_path / "list").mkdir()
    (tmp_path / "list/march").write_text(mbox(patch("p"), "X-Junk: 1\n", reply("p"), reply("p"), *pull(7)))
    (tmp_path / "list/README").write_text("Archives of the pump list.")
    done = usher("import", "mail", "list", "--output", "h.jsonl")
    assert (done.returncode, done.stdout) == (0, "")
    assert "Mails read: 6. Pull requests learned: 1. Patches learned: 1." in done.stderr
    assert all(line in done.stderr for line in ("duplicates: 1", "unreadable mails: 1", "README: not mail"))
    assert len(read_history(tmp_path / "h.jsonl")) == 2


def test_a_file_that_is_not_mail_is_refused_by_name_and_nothing_is_written(usher, tmp_path):
    (tmp_path / "good").write_text(mbox(*pull(7)))
    (tmp_path / "sums.csv").write_text("a,b\n1,2\n")
    done = usher("import", "mail", "good", "sums.csv", "--output", "h.jsonl")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "sums.csv: not mail" in done.stderr
    assert not (tmp_path / "h.jsonl").exists()


def test_repositories_are_never_blended(usher, tmp_path):
    (tmp_path / "m").write_text(mbox(*pull(1), *pull(2), *pull(3, "apache/hose")))

    def imported(*options):
        done = usher("import", "mail", "m", "--output", "h.jsonl", *options)
        return [change.number for change in read_history(tmp_path / "h.jsonl")], done.stderr

    numbers, said = imported()
    assert numbers == [1, 2]
    assert "hose (1 merged)" in said
    assert imported("--only", "apache/Hose")[0] == [3]
    assert "pick one with --only" in imported("--repo", "acme/other")[1]


def test_the_result_seeds_a_github_repositorys_history(usher, tmp_path):
    (tmp_path / "m").write_text(mbox(*pull(1), *pull(2), *pull(3, "apache/hose"), patch("p"), reply("p")))
    assert usher("import", "mail", "m", "--repo", "apache/hose").returncode == 0
    assert usher("export", "--repo", "apache/hose", "--output", "h.jsonl").returncode == 0
    pull_number, patch_number = sorted(change.number for change in read_history(tmp_path / "h.jsonl"))
    assert pull_number == 3 < patch_number


def test_a_clone_gives_files_exact_times_and_merges_that_were_mailed_as_closes(usher, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", at(30).isoformat())
    commit(tmp_path / "clone", "Seal (#7)", {"src/a.c": "a"})
    commit(tmp_path / "clone", "Prime\n\nCloses #8", {"src/b.c": "b"})
    closed = "bob closed pull request {}: x"
    (tmp_path / "m").write_text(mbox(*pull(7), *pull(8, end=closed), *pull(9, end=closed)))
    usher("import", "mail", "m", "--git", "clone", "--output", "h.jsonl")
    found = [(each.number, each.files, each.merged_at) for each in read_history(tmp_path / "h.jsonl")]
    assert found == [(7, ["src/a.c"], at(30)), (8, ["src/b.c"], at(30))]


def test_a_clone_gives_identities(usher, tmp_path):
    roster = "users:\n- cn: Robert Ray\n  email: [ray@new.example]\n  inactive_email: [bob@b.example]\n"
    commit(tmp_path / "clone", "x", {"MAINTAINERS.yml": roster, ".mailmap": "Anna Lee <ann@a.example>\n"})
    (tmp_path / "m").write_text(mbox(patch("p"), reply("p")))
    usher("import", "mail", "m", "--git", "clone", "--output", "h.jsonl")
    [change] = read_history(tmp_path / "h.jsonl")
    assert change.addresses == {"Anna Lee": "Anna Lee <ann@a.example>", "Robert Ray": "Robert Ray <ray@new.example>"}
