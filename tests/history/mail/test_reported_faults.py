"""Faults that users of other mail tools have reported."""

from datetime import UTC, datetime
from email.message import EmailMessage

import pytest

from bot.history.identity import Contact
from bot.history.mail.archives import read_file
from bot.history.mail.diff import parse_diff
from bot.history.mail.patch import patch_in
from bot.history.mail.series import Threads
from bot.history.mail.subject import parse_subject
from bot.history.trailers import parse_contacts, trailers
from tests.history.mail.letters import ANN, BOB, CYD, diff, digest_of, learned, letter, mail, mbox, patch, reply


def test_rewritten_senders_stay_two_people_with_their_own_addresses():
    [change] = learned(
        patch("p", sender="Ann via Dev <dev@l.example>", Reply_To="Ann <ann@a.example>"),
        reply("p", "LGTM.", sender="Bob via Dev <dev@l.example>", Reply_To="Bob <bob@b.example>"),
    )
    assert (change.author, change.reviewers) == ("Ann", ["Bob"])
    assert change.addresses == {"Ann": "Ann <ann@a.example>", "Bob": "Bob <bob@b.example>"}


def test_a_comment_after_the_parent_does_not_hide_it():
    assert mail(letter("b", "Re: x", In_Reply_To="<a@x> (message from Ann <ann@a.example>)")).ancestors == ["a@x"]


def test_a_part_needs_no_space_before_it():
    subject = parse_subject("[PATCH1/8] foo")
    assert (subject.part, subject.total, subject.title) == (1, 8, "foo")


def test_a_comma_separates_the_revision_from_the_part():
    subject = parse_subject("[PATCH v6,19/24] foo")
    assert (subject.revision, subject.part, subject.total) == (6, 19, 24)


def test_a_comma_in_a_name_leaves_one_person():
    [(_, value)] = trailers("Reported-by: Doe, Jan <j@x.example>")
    assert parse_contacts(value) == (Contact("Doe, Jan", "j@x.example"),)
    [change] = learned(patch("p"), reply("p", "Acked-by: Doe, Jan <j@x.example>", sender="Doe, Jan <j@x.example>"))
    assert change.addresses[change.reviewers[0]] == "Jan Doe <j@x.example>"
    assert len(change.reviewers) == 1


def test_the_authors_diff_in_a_reply_is_a_revision_and_a_reviewers_is_a_review():
    [change] = learned(
        patch("p", files=["a.c"]),
        reply("p", diff("suggested.c"), id="r"),
        reply("r", "Like this?\n" + diff("a.c", "b.c"), sender=ANN, hour=2),
    )
    assert (change.files, change.reviewers) == (["a.c", "b.c"], ["Bob Ray"])


def test_an_attached_patch_is_a_message_and_a_diff():
    message = EmailMessage()
    message["From"], message["Subject"] = BOB, "[PATCH] Seal"
    message.set_content("Sent for Cyd.")
    enclosed = patch("inner", sender=CYD, message="It leaked.\n--- not/a/path\n+++ nor/this")
    message.add_attachment(f"From {'a' * 40} Mon Sep 17 00:00:00 2001\n{enclosed}", subtype="x-patch")
    found = patch_in(mail(message.as_string()))
    assert (found.files, found.author.name) == (["pump/valve.c"], "Cyd Oak")
    assert "It leaked." in found.message
    assert found.diff.startswith("diff --git")


def test_patches_take_the_revision_of_their_cover_letter():
    parts = [patch(f"p{n}", f"[{n}/4] step {n}", parent="c") for n in range(1, 5)]
    [series] = Threads(digest_of(letter("c", "[net-next,v3,0/4] steps"), *parts).posts).series
    assert (series.revision, len(series.patches)) == (3, 4)


def test_a_tag_on_the_cover_letter_counts_for_every_patch():
    parts = [patch(f"p{n}", f"[PATCH {n}/3] step {n}", parent="c") for n in (1, 2, 3)]
    changes = learned(letter("c", "[PATCH 0/3] steps"), *parts, reply("c", f"Acked-by: {BOB}"))
    assert [change.reviewers for change in changes] == [["Bob Ray"]] * 3


def test_an_unquoted_from_line_does_not_split_a_mail(tmp_path):
    (tmp_path / "m").write_text(mbox(letter("a", "x", "Well.\n\nFrom my point of view\nNote: it is fine")))
    [only] = read_file(tmp_path / "m")
    assert "From my point of view\nNote" in only.text


@pytest.mark.parametrize(
    ("date", "expected"),
    [
        ("Thu, 14 Aug 2008 02:07:59 +0200 CEST", datetime(2008, 8, 14, 0, 7, 59, tzinfo=UTC)),
        ("Fri, 24 May 2002 00.24.50 +0200", datetime(2002, 5, 23, 22, 24, 50, tzinfo=UTC)),
        ("Fri, 24 May 2002 10:00:00 -0000", datetime(2002, 5, 24, 10, tzinfo=UTC)),
        ("2002-05-24 12:00:00 +0200", datetime(2002, 5, 24, 10, tzinfo=UTC)),
        ("the day after the storm", None),
    ],
)
def test_an_odd_date_never_stops_anything(date, expected):
    assert mail(letter("a", "x", Date=date)).at == expected


def test_a_file_with_no_separator_is_one_message(tmp_path):
    (tmp_path / "m").write_text(letter("a", "x", ">From here on\n" + mbox(letter("b", "pasted"))))
    [only] = read_file(tmp_path / "m")
    assert only.text.startswith(">From here on")


def test_a_new_file_in_crlf_mail_has_its_own_path():
    text = "--- /dev/null\n+++ b/x.c\n@@ -0,0 +1 @@\n+new\n"
    assert patch_in(mail(letter("p", "[PATCH] x", text).replace("\n", "\r\n"))).files == ["x.c"]
    assert parse_diff(text.replace("\n", "\r\n")).files == ["x.c"]
