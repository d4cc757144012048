import bz2
import gzip
from email.message import EmailMessage

import pytest

from bot.errors import BadInput
from bot.history.mail.diff import parse_diff, paths_without_diff
from bot.history.mail.patch import patch_in, read_patch
from bot.history.mail.replies import approves, is_substantive, says_applied
from bot.history.mail.senders import sender_of
from bot.history.mail.subject import parse_subject
from tests.history.mail.letters import ANN, diff, letter, mail, patch

LIST = "Ann Lee via Dev <dev@l.example>"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[RFC PATCH V2 1/3] x", (2, 1, 3)),
        ("[list] [PATCH 1/3 v2] x", (2, 1, 3)),
        ("Re: [PATCHv4][36/46] x", (4, 36, 46)),
        ("[PATCH 0 of 2] x", (None, 0, 2)),
        ("[PATCH v6.1 1/2] x", (None, 1, 2)),
        ("PING^2: [PATCH ipv6] x", (None, None, None)),
    ],
)
def test_subject_tags_come_in_any_order(text, expected):
    subject = parse_subject(text)
    assert (subject.title, (subject.revision, subject.part, subject.total)) == ("x", expected)


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"sender": "ann at a.example (Ann Lee)"}, ("Ann Lee", "ann@a.example")),
        ({"sender": "=?iso-8859-1?q?Ren=E9?= =?utf-8?b?IExlZQ==?= <r@a.example>"}, ("René Lee", "r@a.example")),
        ({"sender": '"Ann Lee (Pump Inc)" <ann@a.example>'}, ("Ann Lee", "ann@a.example")),
        ({"sender": "Ann Lee <an...@a.example>"}, ("Ann Lee", "")),
        ({"sender": LIST, "X_Original_From": ANN}, ("Ann Lee", "ann@a.example")),
        ({"sender": LIST, "Reply_To": "dev@l.example", "Cc": f"z@z.example, {ANN}"}, ("Ann Lee", "ann@a.example")),
        ({"sender": "'Ann Lee' via dev <dev@l.example>", "Reply_To": "ann@a.example"}, ("Ann Lee", "ann@a.example")),
        ({"sender": "Ann Lee via <dev@l.example>", "body": f"Signed-off-by: {ANN}"}, ("Ann Lee", "ann@a.example")),
        ({"sender": LIST, "Cc": "(" * 5000}, ("Ann Lee", "")),
        ({"sender": LIST, "Reply_To": "Dev <dev@l.example>"}, ("Ann Lee", "")),
    ],
)
def test_the_sender_is_a_person_and_never_the_list(headers, expected):
    assert sender_of(mail(letter("a", "x", **headers))) == expected


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("diff --git a/run b/run\nold mode 100644\nnew mode 100755\n", ["run"]),
        ("diff --git a/a b.png b/a b.png\nGIT binary patch\n", ["a b.png"]),
        ('diff --git "a/caf\\303\\251" "b/caf\\303\\251"\n', ["café"]),
        ("diff --git gcc/a.c gcc/a.c\n--- gcc/a.c\n+++ gcc/a.c\n@@ -1 +1 @@\n", ["gcc/a.c"]),
        ("diff --git i/gcc/a.c w/gcc/a.c\n", ["gcc/a.c"]),
        ("diff --git a/long/path.c\nb/long/path.c\n--- a/long/path.c\n+++ b/long/path.c\n@@ -1 +1 @@", ["long/path.c"]),
        ("--- a/gone.c\n+++ /dev/null\n@@ -1 +0,0 @@\n", ["gone.c"]),
        ("--- pump.orig/src/a.c\t2020-01-01\n+++ pump/src/a.c\t2020-01-02\n@@ -1 +1 @@\n", ["src/a.c"]),
        (f"Index: src/a.c\n{'=' * 67}\nRCS file: x\n--- a.c\t1.1\n+++ a.c\n@@ -1 +1 @@\n", ["src/a.c"]),
        (f"*** src/a.c\tMon\n--- src/a.c\tTue\n{'*' * 15}\n", ["src/a.c"]),
        ("> diff --git a/quoted.c b/quoted.c\n", []),
    ],
)
def test_paths_come_from_every_kind_of_diff(text, files):
    assert parse_diff(text).files == files


def test_a_rename_gives_the_new_path():
    found = parse_diff("diff --git a/old b/new\nsimilarity index 100%\nrename from old\nrename to new\n")
    assert (found.files, found.renames) == (["new"], {"old": "new"})


def test_changelog_entries_stand_in_for_a_missing_diff():
    text = "gcc/ChangeLog:\n\n\t* tree.cc (fold): Fix.\n\nlibgomp/\n\t* team.c: Likewise.\n"
    assert paths_without_diff("x", text) == ["gcc/tree.cc", "libgomp/team.c"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress])
def test_an_attachment_is_judged_by_its_content(pack):
    message = EmailMessage()
    message["From"] = ANN
    message.set_content("See the attachment.")
    message.add_attachment(pack(diff("a.c").encode()), "application", "octet-stream")
    assert patch_in(mail(message.as_string())).files == ["a.c"]


def test_half_a_surrogate_pair_is_replaced():
    assert mail(letter("a", "=?utf-7?q?+2AA-?=")).header("subject") == "?"


@pytest.mark.parametrize(("encoding", "body"), [("base64", "Y2Fm6Q=="), ("Quoted-Printable", "ca=\nf=E9")])
def test_transfer_encodings_and_charsets_are_undone(encoding, body):
    text = letter("a", "x", body, Content_Type="text/plain; charset=latin1", Content_Transfer_Encoding=encoding)
    assert mail(text).text.strip() == "café"


@pytest.mark.parametrize(
    "words", ["OK.", "Ok for trunk with that change.", "Fine once that lands.", "it's good to go", "This looks good."]
)
def test_these_words_approve(words):
    assert approves(words)


@pytest.mark.parametrize("words", ["OK?", "OK for trunk?", "Not OK.", "OK, yes I see it now", "It doesn't look good."])
def test_these_words_do_not_approve(words):
    assert not approves(words)


def test_applying_is_told_from_talk_of_it():
    assert all(map(says_applied, ["Pushed.", "I have committed this", "Fixed a typo and applied to next."]))
    assert not any(map(says_applied, ["This should be split and merged into 2.", "It can be\nmerged as it is."]))


def test_a_few_words_are_a_review_only_under_code():
    assert is_substantive("Needs a lock here", "\n> +count++;\nNeeds a lock here")
    assert not is_substantive("Nice to hear", "\n> It works now.\nNice to hear")


def test_a_cover_letter_takes_the_files_of_its_own_series_only(tmp_path):
    files = {
        "v2-0000-cover-letter.patch": letter("c", "[PATCH v2 0/2] Steps", "Interdiff:\n" + diff("interdiff.c")),
        "v2-0001-one.patch": patch("a", "[PATCH v2 1/2] one", ["a.c"]),
        "v2-0002-two.patch": patch("b", "[PATCH v2 2/2] two", ["b.c"]),
        "v2-0003-stale.patch": patch("s", "[PATCH v2 3/3] stale", ["stale.c"]),
        "0001-one.patch": patch("o", "[PATCH 1/2] one", ["older.c"]),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    cover = read_patch(tmp_path / "v2-0000-cover-letter.patch")
    assert (cover.title, cover.author.name, cover.files) == ("Steps", "Ann Lee", ["a.c", "b.c"])
    assert read_patch(tmp_path / "v2-0001-one.patch").files == ["a.c"]


def test_a_bare_diff_is_a_patch_and_prose_is_not(tmp_path):
    (tmp_path / "bare").write_text(diff("a.c"))
    (tmp_path / "prose").write_text("Dear all\n")
    assert read_patch(tmp_path / "bare").files == ["a.c"]
    with pytest.raises(BadInput, match="prose: not a patch"):
        read_patch(tmp_path / "prose")
