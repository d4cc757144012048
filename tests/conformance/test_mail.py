"""The mail importer on real archives: Apache TVM and Maven, GCC, linux-btrfs, and patchwork's and b4's fixtures."""

import os
from pathlib import Path

import pytest

from bot.evaluation.backtest import backtest
from bot.history.jsonl import read_history
from bot.history.mail.archives import read_file
from bot.history.mail.patch import read_patch
from bot.history.mail.series import Threads
from tests.history.mail.letters import digest_of, learned

pytestmark = pytest.mark.trained

SHARED = Path(os.environ["SHARED"]).resolve()
MAIL = SHARED / "mail"


@pytest.fixture
def imported(usher, tmp_path):
    def run(*words):
        done = usher("import", "mail", *words, "--output", "history.jsonl")
        assert done.returncode == 0, done.stderr
        assert "unreadable" not in done.stderr
        return read_history(tmp_path / "history.jsonl")

    return run


def test_the_four_tvm_threads(imported):
    changes = {change.number: change for change in imported(SHARED / "threads", "--only", "tvm")}
    assert {number: (each.author, each.merged_by, each.reviewers) for number, each in changes.items()} == {
        15624: ("LeshengJin", "junrushao", ["junrushao"]),
        4768: ("hlu1", "tqchen", ["tqchen"]),
        4649: ("tqchen", "tqchen", []),
        5014: ("lhutton1", "masahi", ["masahi"]),
    }
    assert (changes[5014].commenters, changes[5014].cced) == (["comaniac"], ["zhiics", "mbaret"])
    assert "tvm-bot" not in changes[15624].people()


def test_the_gcc_thread(imported):
    [change] = imported(*SHARED.glob("threads/004*"))
    assert (change.author, change.files) == ("Tobias Burnus", ["gcc-12/changes.html"])
    assert [person for person in change.reviewers if "Stubbs" in person] == ["Andrew Stubbs"]


def test_all_the_mail_imports_at_once(imported):
    assert len(imported(MAIL)) > 900


def test_every_file_imports_alone():
    files = [path for path in MAIL.rglob("*") if path.is_file()]
    assert len(files) > 70
    for path in files:
        mails = list(read_file(path))
        assert mails and all(mails), path
        assert all(change.created_at <= change.merged_at for change in learned(*mails)), path


def test_two_copies_of_a_month_give_the_same_changes(imported):
    copies = sorted(MAIL.glob("maven-dev-2017-11-*"))
    one, other = map(imported, copies)
    assert one == other == imported(*copies) != []
    one, other = (learned(*read_file(path)) for path in copies)  # every repository
    assert one == other != []


@pytest.mark.parametrize("path", sorted(MAIL.glob("b4/trailers-followup-*")), ids=lambda path: path.stem)
def test_b4s_follow_ups_credit_real_people(path):
    changes = learned(*read_file(path))
    assert changes
    assert all("mailto" not in mailbox for change in changes for mailbox in change.addresses.values())


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("base-cover-letter", [2]),
        ("base-deep-threaded", [2]),
        ("base-no-references-no-cover", [2]),
        ("base-out-of-order", [2]),
        ("bugs-multiple-references", [4]),
        ("mercurial-cover-letter", [2]),
        ("revision-basic", [2, 2]),
        ("revision-threaded-to-cover", [2, 2]),
        ("revision-threaded-to-patch", [2, 2]),
        ("revision-unlabeled", [2, 2]),
    ],
)
def test_patchworks_series_are_told_apart(name, sizes):
    posts = digest_of(*read_file(MAIL / "patchwork" / "series" / f"{name}.mbox")).posts
    assert [len(series.patches) for series in Threads(posts).series] == sizes


@pytest.mark.parametrize("number", [7, 8, 9, 11, 19, 21, 22, 25, 26, 27])
def test_patchworks_odd_diffs_give_paths(number):
    files = read_patch(next(MAIL.glob(f"patchwork/mail/{number:04}-*"))).files
    assert files
    assert not any(file.startswith(("a/", "b/", "/")) for file in files)


def test_a_backtest_on_linux_btrfs_beats_the_busiest_reviewer_and_recent_authors(imported):
    ours, *rivals = backtest(imported(MAIL / "linux-btrfs-2025H1.mbox.gz")).scores.values()
    print(ours, *rivals, sep="\n")
    assert len(rivals) == 2
    # One long series moves Top-1 by three points here, and on that figure the busiest reviewer draws level.
    assert all(ours.top1 >= rival.top1 and ours.top3 > rival.top3 and ours.mrr > rival.mrr for rival in rivals)
