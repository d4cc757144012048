import gzip
from datetime import UTC, datetime

import pytest

from bot.errors import BadInput
from bot.history.mail import mbox as mbox_module
from bot.history.mail.archives import read_archive
from tests.history.clones import git
from tests.history.mail.letters import FOOTER, commit, learned, letter, mbox

ONE, TWO, THREE = (letter(id, id, ">From afar") for id in ("one", "two", "three"))


def read(path):
    return list(read_archive(path, lambda file: None))


def subjects(path):
    return [mail and mail.header("subject") for mail in read(path)]


@pytest.mark.parametrize(
    "saved",
    [bytes, gzip.compress, lambda raw: b"\xef\xbb\xbf\n" + raw, lambda raw: raw.replace(b"\n", b"\r\n")],
    ids=["plain", "gzip", "bom", "crlf"],
)
def test_an_mbox_is_known_by_its_content_and_unquoted_once(tmp_path, saved):
    (tmp_path / "any").write_bytes(saved(mbox(ONE, letter("b", "b", ">>From afar")).encode()))
    assert [mail.text.strip() for mail in read(tmp_path / "any")] == ["From afar", ">From afar"]


def test_gits_separator_splits_its_own_output_but_not_a_mail_that_pastes_it(tmp_path):
    from_git = "".join(f"From {'0' * 40} Mon Sep 17 00:00:00 2001\n{each}" for each in (ONE, TWO))
    (tmp_path / "git").write_text(from_git)
    (tmp_path / "list").write_text(mbox(letter("a", "pasted", from_git)))
    assert (subjects(tmp_path / "git"), subjects(tmp_path / "list")) == (["one", "two"], ["pasted"])


def test_a_message_over_the_limit_is_unreadable_and_the_next_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(mbox_module, "MAX_MESSAGE_BYTES", 1000)
    (tmp_path / "m").write_text(mbox(ONE, letter("big", "big", "x" * 600_000), TWO))
    assert subjects(tmp_path / "m") == ["one", None, "two"]


def test_a_maildir_gives_cur_and_new_but_not_tmp(tmp_path):
    for folder, text in (("cur", ONE), ("new", TWO), ("tmp", THREE)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "1:2,S").write_text(text)
    assert subjects(tmp_path) == ["one", "two"]


def test_public_inbox_2_is_read_through_its_history_and_epochs_without_removed_mail(tmp_path):
    commit(tmp_path / "0", "one", {"m": ONE})
    commit(tmp_path / "0", "two", {"m": TWO})
    commit(tmp_path / "1", "three", {"m": THREE})
    commit(tmp_path / "1", "spam", {"m": None, "d": TWO})
    for epoch in "01":
        git(tmp_path, "clone", "--mirror", epoch, f"inbox/git/{epoch}.git")
    assert subjects(tmp_path / "0") == ["one", "two"]
    assert subjects(tmp_path / "inbox") == ["one", "three"]
    git(tmp_path, "clone", "--depth=1", f"file://{tmp_path}/0", "shallow")
    with pytest.raises(BadInput, match="unshallow"):
        read(tmp_path / "shallow")


def test_public_inbox_1_gives_its_newest_tree(tmp_path):
    commit(tmp_path, "add", {f"aa/{'1' * 38}": ONE, f"bb/{'2' * 38}": TWO})
    commit(tmp_path, "remove", {f"aa/{'1' * 38}": None})
    assert subjects(tmp_path) == ["two"]


def test_an_ordinary_clone_is_refused(tmp_path):
    commit(tmp_path, "code", {"main.c": ""})
    with pytest.raises(BadInput, match="not a public-inbox"):
        read(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\x89PNG\r\n",
        b"name: pump\nfrom: here\n",
        b"From the desk of Ann\n",
        gzip.compress(b"From x", mtime=0)[:-4],
    ],
)
def test_what_is_not_mail_is_refused_by_name(tmp_path, content):
    (tmp_path / "notes.txt").write_bytes(content)
    with pytest.raises(BadInput, match=r"notes\.txt"):
        read(tmp_path / "notes.txt")


@pytest.mark.parametrize("gap", ["\n", "\n\n"], ids=["squeezed", "spaced"])
def test_apaches_view_dates_every_mail_by_the_first(tmp_path, gap):
    url = "URL: https://github.com/apache/pump/pull/7"
    blocks = [
        "Posted to dev@pump.example by GitBox <gi...@apache.org> on 2021/05/06 07:08:09 UTC",
        "[GitHub] [pump] ann opened a new pull request #7:\n[Core] Seal the valve",
        f"ann opened a new pull request #7:\n{url}\ncc @cyd{FOOTER.rstrip()}",
        "[GitHub] [pump] bob merged pull request #7:\n[Core] Seal the valve",
        f"Posted by GitBox <gi...@apache.org>.\nbob merged pull request #7:\n{url}{FOOTER}",
    ]
    (tmp_path / "page").write_text(gap.join(blocks))
    mails = read(tmp_path / "page")
    [change] = learned(*mails)
    assert all(mail.header("subject").endswith("#7: [Core] Seal the valve") for mail in mails)
    assert (change.author, change.merged_by, change.cced) == ("ann", "bob", ["cyd"])
    assert change.merged_at == datetime(2021, 5, 6, 7, 8, 9, tzinfo=UTC)


PAGE = """From: Bob Ray <bob@b.example>
To: Ann Lee <ann@a.example>,
Cyd Oak <cyd@c.example>
Subject: Re: {subject}
Date: Tue, 5 Mar 2024 10:00:00 +0000 [thread overview]
Message-ID: <b@x> (raw)
In-Reply-To: <a@x>
{quote}
The second paragraph gives the wrong pressure.
next prev parent reply other threads:[~2024-03-05 10:00 UTC|newest]
Thread overview: 4+ messages / expand[flat|nested] mbox.gz Atom feed top
{rows}
Reply instructions:
"""


def test_a_public_inbox_page_gives_the_author_and_reviewers_from_its_overview(tmp_path):
    rows = "2024-03-01 9:00 Ann Lee\n2024-03-02 9:00 ` Ray, Bob\n2024-03-03 9:00 ` Cyd Oak\n"
    rows += "2024-03-05 10:00 ` Bob Ray [this message]"
    (tmp_path / "page").write_text(PAGE.format(subject="[wwwdocs] news/pump.html: seals", quote="> x", rows=rows))
    [change] = learned(*read(tmp_path / "page"))
    assert (change.author, change.reviewers, change.files) == ("Ann Lee", ["Bob Ray", "Cyd Oak"], ["news/pump.html"])
    assert change.addresses["Cyd Oak"] == "Cyd Oak <cyd@c.example>"


def test_a_page_about_one_patch_of_a_series_leaves_out_replies_to_the_others(tmp_path):
    rows = "2024-03-01 9:00 [PATCH 1/3] one Ann Lee\n2024-03-02 9:00 ` Cyd Oak\n"
    rows += "2024-03-01 9:00 ` [PATCH 2/3] two Ann Lee\n2024-03-05 10:00 ` Bob Ray [this message]\n"
    rows += "2024-03-01 9:00 ` [PATCH 3/3] three Ann Lee\n2024-03-02 9:00 ` Dee Fir"
    (tmp_path / "page").write_text(PAGE.format(subject="[PATCH 2/3] two", quote="> diff --git a/b.c b/b.c", rows=rows))
    [change] = learned(*read(tmp_path / "page"))
    assert (change.title, change.reviewers, change.files) == ("two", ["Bob Ray"], ["b.c"])
