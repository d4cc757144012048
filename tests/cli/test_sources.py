import pytest

from bot.errors import BadInput
from bot.history.jsonl import write_history
from bot.local import cache
from bot.local.learning import learn_from
from bot.local.sources import HistorySource
from bot.ranking.model import rank
from bot.ranking.proposal import Proposal
from tests.history.clones import LIN, NOOR, Repository, git


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    repository = Repository(tmp_path / "project")
    for number in range(1, 4):
        repository.commit(f"Fix (#{number})", ["a.c"], committer=LIN)
    repository.write()
    return repository


def learn(repository):
    return learn_from(HistorySource(git=repository.path))


def ranking(experience):
    return rank(experience, Proposal(at=experience.newest, files=["a.c"]))


def test_new_commits_give_what_learning_afresh_would(repository, monkeypatch, tmp_path):
    learn(repository)
    repository.commit("More (#4)", ["a.c"], committer=NOOR).write()
    caught_up = learn(repository)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    assert len(caught_up.experience) == 4 and ranking(caught_up.experience) == ranking(learn(repository).experience)
    assert caught_up.history.addresses["noor aziz"] == NOOR


def test_rewritten_history_and_a_new_mailmap_are_noticed(repository):
    learn(repository)
    git(repository.path, "update-ref", "refs/heads/main", "main~1")
    assert learn(repository).experience.review_count("Lin Wei") == 2
    (repository.path / ".mailmap").write_text("Lin Chen <lin@x.example>\n")
    assert learn(repository).experience.review_count("Lin Chen") == 2


def test_an_edited_history_file_is_learned_again(repository, tmp_path):
    changes, file = HistorySource(git=repository.path).changes(), tmp_path / "h.jsonl"
    for reviewer in ("kim", "joe"):
        changes[0].reviewers = [reviewer]
        write_history(file, changes)
        assert learn_from(HistorySource(file)).experience.review_count(reviewer) == 1


def test_a_damaged_or_unwritable_cache_is_harmless(repository, tmp_path, monkeypatch):
    expected = ranking(learn(repository).experience)
    for file in (tmp_path / "cache" / "usher").rglob("*.*"):
        file.write_bytes(file.read_bytes().replace(b"Lin", b"Nil"))
    assert ranking(learn(repository).experience) == expected
    monkeypatch.setenv("XDG_CACHE_HOME", str(file))
    assert ranking(learn(repository).experience) == expected


def test_a_cache_that_cannot_be_opened_is_started_again(repository, tmp_path):
    cache.remember("key", 1)
    (tmp_path / "cache" / "usher" / "cache.db").write_text("Not a database")
    assert cache.recall("key") is None
    cache.remember("key", 2)
    assert cache.recall("key") == 2


def test_what_another_version_cached_is_not_recalled(repository, monkeypatch):
    cache.remember("key", 1)
    assert cache.recall("key") == 1
    monkeypatch.setattr(cache, "__version__", "99")
    assert cache.recall("key") is None


def test_two_sources_at_once_are_refused(tmp_path):
    with pytest.raises(BadInput, match="only one source"):
        HistorySource(tmp_path, tmp_path)
