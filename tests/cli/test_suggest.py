import json

import pytest

from bot.config.policy import Policy
from bot.errors import BadInput
from bot.local.checkout import read_files, repository_paths
from bot.local.choosing import choose, ranking_time
from bot.local.learning import learn_from
from bot.local.sources import HistorySource
from bot.local.stale_owners import stale_owners
from bot.ranking.proposal import Proposal
from tests.history.clones import ADA, LIN, NOOR, START, Repository, git


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    repository = Repository(tmp_path / "project")
    repository.commit("Start", ["net/old.c"], author="Old Hand <old@x.example>", at=START - 10**8)
    for number in range(1, 13):
        repository.commit(
            f"Change (#{number})", [["net/a.c"], ["docs/a.md"]][number % 2], committer=[LIN, NOOR][number % 2]
        )
    repository.write(checkout=True)
    return repository


def names(result):
    assert result.returncode == 0, result.stderr
    answer = json.loads(result.stdout)
    return [reviewer["name"] for reviewer in (*answer["reviewers"], *answer["later"])]


def test_paths_count_from_where_the_user_stands_and_an_old_history_says_its_date(usher, repository):
    result = usher("suggest", "a.c", cwd=repository.path / "net")
    assert result.stdout.startswith("Lin Wei") and "reviewed 6 of the last" in result.stdout
    assert "As of 2020-09-14" in result.stderr


def test_with_no_paths_the_branch_is_answered_for_and_not_learned_from(usher, repository):
    for _ in range(9):
        repository.commit("Draft\n\nReviewed-by: Kim Ito <kim@x.example>", ["docs/a.md"], branch="topic", author=LIN)
    git(repository.write(), "checkout", "--quiet", "topic")
    git(repository.path, "config", "user.email", "lin@x.example")
    (repository.path / "CODEOWNERS").write_text("CODEOWNERS @newcomer\n")
    named = names(usher("suggest", "--json", cwd=repository.path / "net"))
    assert named[0] == "Noor Aziz" and "newcomer" in named and not {"Kim Ito", "Lin Wei"} & set(named)


def test_a_patch_gives_the_paths_and_the_author(usher, repository, tmp_path):
    repository.commit("Reword", ["docs/a.md"], branch="topic", author=LIN).write()
    (tmp_path / "p.patch").write_text(git(repository.path, "format-patch", "--stdout", "main..topic"))
    named = names(usher("suggest", "--patch", "p.patch", "--git", repository.path, "--json"))
    assert named[0] == "Noor Aziz" and "Lin Wei" not in named


def test_an_empty_repository_is_answered_from_its_owner_file(usher, tmp_path):
    path = Repository(tmp_path / "new").path
    (path / "CODEOWNERS").write_text("* @ada\n")
    assert names(usher("suggest", "--json", cwd=path)) == ["ada"]


def test_a_log_without_reviewers_falls_back_to_authorship_and_says_so(usher, tmp_path):
    path = Repository(tmp_path / "solo").commit("One", ["a"], author=ADA).commit("Two", ["a"], author=LIN).write()
    result = usher("suggest", "a", "--git", path, "--author", "LIN@x.example", "--json")
    assert names(result) == ["Ada Byron"] and "authorship" in result.stderr


def test_an_owners_address_finds_its_person_and_emeritus_owners_are_never_named(repository):
    (repository.path / "CODEOWNERS").write_text("*.txt ada@x.example stranger@x.example\n")
    (repository.path / "OWNERS").write_text("emeritus_approvers: [lin, noor]\n")
    learned = learn_from(HistorySource(git=repository.path))
    proposal = Proposal(at=ranking_time(learned.experience), files=["x.txt"])
    choice = choose(learned, proposal, repository.path, Policy())
    [(person, _, _)] = choice.reviewers
    assert (person, choice.reason(person).render()) == ("Ada Byron", "is listed as an owner of these files")


def test_a_folder_stands_for_its_files_and_nothing_outside_the_checkout_counts(repository, monkeypatch, tmp_path):
    monkeypatch.chdir(repository.path / "net")
    typed = [".", "../docs", repository.path.as_posix() + "/new.c"]
    assert repository_paths(typed, repository.path) == ["net/a.c", "net/old.c", "docs/a.md", "new.c"]
    with pytest.raises(BadInput, match="outside the repository"):
        repository_paths(["../../x"], repository.path)
    (tmp_path / "OWNERS").write_text("reviewers: [a]")
    assert read_files(repository.path, ["../OWNERS", "x" * 999]) == {}


def test_an_inactive_owner_is_listed_with_replacements_and_an_unknown_one_is_uncertain(repository):
    repository.commit("Long ago", ["net/b.c"], author="Gone <1+gone@users.noreply.github.com>", at=START - 10**8)
    repository.commit("Today", ["b"], author="Here <2+here@users.noreply.github.com>").write()
    learned = learn_from(HistorySource(git=repository.path))
    files = {"CODEOWNERS": "/net/ @Gone @here @org/team\n/docs/ @typo\n"}
    gone, typo = stale_owners(files, ["net/a.c", "docs/a.md"], learned, Policy())
    assert str(gone).startswith("CODEOWNERS, line 1: gone was last active on 2017-07-14; consider Lin Wei")
    assert gone.is_certain and not typo.is_certain  # it could be the login of someone whom the log knows by name


def test_a_fallback_reviewer_who_has_left_is_shown_as_passed_over(usher, repository):
    (repository.path / ".github").mkdir()
    (repository.path / ".github/usher.yml").write_text("reviewers: {fallback: [oldhand]}\n")
    (repository.path / ".mailmap").write_text("Old Hand <7+oldhand@users.noreply.github.com> <old@x.example>\n")
    answer = json.loads(usher("suggest", "--json", "docs/a.md", cwd=repository.path).stdout)
    assert ("oldhand", "has not been active lately") in [(one["login"], one["reason"]) for one in answer["passed_over"]]
    assert "oldhand" not in [one["login"] for one in answer["reviewers"] + answer["later"]]
