"""Made-up clones in the shapes of real ones, whose logs could mislead."""

import html
import json
import re

import pytest

from bot.history.git.clone import Clone
from bot.local.clone_history import read_clone
from tests.history.clones import ADA, GITHUB, LIN, NOOR, START, Repository, git

DAY = 86400


def merge_pull(repository, number, author, merger, subject=None):
    repository.commit("Work", [f"src/{number % 3}.rs"], author=author, branch=f"pull{number}")
    repository.commit(subject or f"Work (#{number})", author=merger, committer=GITHUB, merge=[f"pull{number}"])


def changes_of(repository):
    return read_clone(clone := Clone(repository.write()), clone.commit(), None)


def text_of(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", "", page.read_text())).split())


@pytest.mark.parametrize(
    ("merger", "writes", "is_a_person"),
    [("ferrisbot", False, False), ("mergeminder", False, False), ("lanternbot", True, True), ("talbot", False, True)],
)
def test_a_machine_is_known_by_only_merging(tmp_path, merger, writes, is_a_person):
    repository, account = Repository(tmp_path).commit("Start", ["a"]), f"{merger} <7+{merger}@users.noreply.github.com>"
    for number in range(1, 6):
        merge_pull(repository, number, ADA, account, f"Merge pull request #{number} from ada/work")
    if writes:
        repository.commit("My own work", ["b"], author=account)
    assert any(merger in change.reviewers for change in changes_of(repository)) == is_a_person


async def test_a_merge_queues_account_is_never_asked_on_github(world):
    world.repository.collaborators[world.github.user("ferrisbot")] = "write"
    for _ in range(4):
        await world.merge(await world.open(files=["new/thing.rs"]), "ferrisbot")
    for _ in range(2):  # as learned merge by merge, and as learned afresh
        assert "ferrisbot" not in world.said(await world.open(files=["new/thing.rs"]))[0]
        await world.restart()


@pytest.fixture
def squashed(tmp_path):
    """Reviews that ended years ago, and one stray commit that names a reviewer."""
    repository = Repository(tmp_path / "clone")
    for number in range(1, 161):
        is_old, author = number <= 60, (ADA, LIN, NOOR)[number % 3]
        trailer = f"\n\nReviewed-by: {NOOR if author == LIN else LIN}" if is_old or number == 150 else ""
        at = START + number * DAY + (0 if is_old else 1000 * DAY)
        subject = f"Work (#{number})" if number < 160 else "Pushed straight"
        repository.commit(subject + trailer, ["src/a.c"], author=author, committer=GITHUB, at=at)
    return repository.write(checkout=True)


def test_with_too_little_to_score_only_the_samples_are_ranked(usher, squashed, tmp_path):
    done = usher("backtest", "--git", squashed, "--html", "report.html")
    assert done.stdout.startswith("Too little to score") and "Only the latest" not in done.stdout
    assert text_of(tmp_path / "report.html").count("No review is recorded") >= 10


def test_stale_reviews_give_no_headline_and_the_page_has_all_that_the_terminal_has(usher, squashed, tmp_path):
    lines = usher("backtest", "--git", squashed, "--last", 140, "--html", "report.html").stdout.splitlines()
    page = text_of(tmp_path / "report.html")
    assert lines[0].startswith("Too little to score. In the history's last year, 1 of 100 changes by people name a")
    assert lines[-1].startswith("Next: `usher backtest --github`") and not any("%" in line for line in lines)
    assert [line for line in (*lines[:3], lines[-1]) if line.replace("`", "") not in page] == []
    assert "go by authorship" in page and "latest 140" in page
    assert "Top-1" not in page and "depend on one reviewer" not in page
    assert page.count("No review is recorded") >= 10
    assert f"{git(squashed, 'rev-parse', 'HEAD')[:8]} Pushed straight" in page


def test_a_reason_is_recent_and_suggest_says_that_it_goes_by_authorship(usher, squashed):
    done = usher("suggest", "src/a.c", cwd=squashed)
    assert all(" wrote " in line and "years" not in line for line in done.stdout.splitlines())
    assert done.stdout and "go by authorship. `usher suggest --github`" in done.stderr


def test_a_shallow_clone_is_named_on_the_page(usher, squashed, tmp_path):
    git(tmp_path, "clone", "-q", "--depth=30", f"file://{squashed}", "shallow")
    done = usher("backtest", "--git", "shallow", "--html", "report.html")
    assert "git fetch --unshallow" in done.stdout and "git fetch --unshallow" in text_of(tmp_path / "report.html")


@pytest.mark.parametrize(("reviewed_every", "is_claimed"), [(1, True), (4, False)])
def test_a_directory_depends_on_one_reviewer_only_if_most_of_its_changes_show_it(
    usher, tmp_path, reviewed_every, is_claimed
):
    repository = Repository(tmp_path / "clone")
    for number in range(100):
        repository.commit("Work" + f"\n\nReviewed-by: {LIN}" * (number % reviewed_every == 0), ["src/a.c"])
    assert (
        bool(json.loads(usher("backtest", "--git", repository.write(), "--json").stdout)["sole_reviewers"])
        == is_claimed
    )


@pytest.fixture
def two_names(tmp_path):
    """Noor Aziz commits under her name, and is credited as nmaziz."""
    owners = {"CODEOWNERS": "* @AdaByron @nmaziz @lw-dev\n"}
    repository = Repository(tmp_path / "clone").commit("Start", owners)
    for number in range(60):
        author = (ADA, LIN, NOOR)[number % 3]
        repository.commit(f"Work\n\nReviewed By: {'adabyron' if author == NOOR else 'nmaziz'}", ["a.c"], author=author)
    return repository.write(checkout=True)


def test_a_login_that_may_be_the_authors_is_passed_over_and_the_hint_works(usher, two_names):
    done = usher("suggest", "a.c", "--author", NOOR, cwd=two_names)
    assert "nmaziz" not in done.stdout and "nmaziz may be the author" in done.stderr
    line = re.search(r"`(Noor Aziz <.*)`", usher("backtest", cwd=two_names).stdout)[1]
    (two_names / ".mailmap").write_text(line.replace("THEIR ADDRESS", "noor@x.example"))
    assert ".mailmap" not in usher("backtest", cwd=two_names).stdout
    assert "nmaziz" not in usher("suggest", "a.c", "--author", NOOR, cwd=two_names).stdout


def test_check_config_claims_nothing_of_an_owner_whom_the_log_may_know_by_name(usher, two_names):
    done = usher("check-config", cwd=two_names)
    assert "Owner files: nothing to report" in done.stdout
    assert "cannot tell if these are active: lw-dev." in done.stderr


def test_json_gives_no_name_as_a_login(usher, squashed):
    [first, *_] = json.loads(usher("suggest", "src/a.c", "--json", cwd=squashed).stdout)["reviewers"]
    assert first["login"] is None and " " in first["name"]


def test_a_name_and_the_login_that_spells_it_are_one_person(tmp_path):
    repository = Repository(tmp_path).commit("One", ["a"]).commit("Two", ["a"], author="ada-byron <other@y.example>")
    assert len({change.author for change in changes_of(repository)}) == 1


def test_the_projects_organisation_is_no_person_even_in_a_forks_clone(tmp_path):
    repository = Repository(tmp_path).commit("Start", ["a"])
    for number in range(1, 9):
        author, fork = (ADA, "lanternworks") if number < 7 else (LIN, "zq9")
        merge_pull(repository, number, author, ADA, f"Merge pull request #{number} from {fork}/work")
    git(tmp_path, "remote", "add", "origin", "https://github.com/someone/lantern")
    assert {change.author for change in changes_of(repository)} == {"Ada Byron", "zq9"}


def test_a_clone_that_lacks_a_blob_is_read_without_renames(tmp_path):
    text = "".join(f"line {number}\n" for number in range(50))
    repository = (
        Repository(tmp_path).commit("Add", {"a.c": text}).commit("Move", {"b.c": f"{text}more"}, moves={"a.c": "b.c"})
    )
    path = repository.commit("More", ["c.c"]).write()
    blob = git(path, "rev-parse", "HEAD~2:a.c").strip()
    (path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    changes = read_clone(clone := Clone(path), clone.commit(), None)
    assert [change.files for change in changes] == [["a.c"], ["a.c", "b.c"], ["c.c"]]
