import pytest

from tests.history.mail.letters import ANN, BOB, CYD, at, diff, learned, letter, patch, reply

TITLE = "pump: seal the valve"


def series(total, tag="PATCH", name="p", **more):
    parts = [patch(f"{name}{n}", f"[{tag} {n}/{total}] step {n}", parent=name, **more) for n in range(1, total + 1)]
    return [letter(name, f"[{tag} 0/{total}] steps", **more), *parts]


def test_a_reviewed_patch_is_known_from_its_last_review():
    thanks = reply("p", "Thanks to you both, this helped me a lot.", sender=ANN, hour=9)
    [change] = learned(patch("p"), reply("p"), reply("p", "OK for trunk.", sender=CYD, hour=5), thanks)
    assert (change.title, change.author, change.files) == (TITLE, "Ann Lee", ["pump/valve.c"])
    assert (change.reviewers, change.created_at, change.merged_at) == (["Bob Ray", "Cyd Oak"], at(0), at(5))
    assert change.reviewed_at == {"Bob Ray": at(1), "Cyd Oak": at(5)}
    assert change.approvers == ["Bob Ray", "Cyd Oak"]


@pytest.mark.parametrize(
    "answer",
    [
        reply("p", f"> Reviewed-by: {CYD}\n> OK for the trunk\n\nThanks,\nBob"),
        reply("p", "If all is OK, I plan to commit this tomorrow. OK?", sender=ANN),
        reply("p", "Gentle ping, could somebody have a look at this one?"),
        reply("p", "This fails to build on three of our machines.", sender="kernel test robot <lkp@i.example>"),
        reply("p", "I am out of the office until the end of May.", Auto_Submitted="auto-replied"),
        reply("p", f"Thanks\n\n-----Original Message-----\nReviewed-by: {CYD}"),
    ],
    ids=["quoted", "author", "ping", "robot", "holiday", "outlook"],
)
def test_these_replies_are_no_review(answer):
    assert not learned(patch("p"), answer)


def test_a_tester_is_a_commenter_and_whoever_applies_is_the_merger():
    [change] = learned(patch("p"), reply("p", f"Tested-by: {CYD}", sender=CYD), reply("p", "Applied, thanks."))
    assert (change.reviewers, change.merged_by, change.commenters) == (["Bob Ray"], "Bob Ray", ["Cyd Oak"])


def test_one_person_under_several_addresses_is_reached_where_they_last_wrote_from():
    tag = "LGTM\nReviewed-by: Bob Ray <bob@typo.example>"
    [change] = learned(patch("p"), reply("p"), reply("p", tag, sender='"Ray, Bob" <ray@work.example>', hour=2))
    assert change.reviewers == ["Bob Ray"]
    assert change.addresses["Bob Ray"] == "Bob Ray <ray@work.example>"


def test_a_mailmap_joins_what_names_cannot():
    mails = patch("p"), reply("p"), reply("p", sender="Bobby <old@b.example>", hour=2)
    assert learned(*mails, mailmap=f"{BOB} <old@b.example>")[0].reviewers == ["Bob Ray"]


def test_a_noreply_address_gives_no_account_id():
    assert not learned(patch("p"), reply("p", sender="Bob Ray <1+bob@users.noreply.github.com>"))[0].ids


def test_the_author_is_in_the_body_and_the_sender_is_no_reviewer():
    sent = patch("p", sender=CYD, message=f"From: {ANN}\n\nIt leaked.")
    [change] = learned(sent, reply("p"), reply("p", "We will send another one next week.", sender=CYD))
    assert (change.author, change.reviewers) == ("Ann Lee", ["Bob Ray"])


@pytest.mark.parametrize(
    "subject", [f"[PATCH v2] {TITLE}", f"[RESEND] {TITLE}", "[PATCH v2] pump: seal the inlet valve"]
)
def test_revisions_are_one_change_that_opened_before_any_review(subject):
    first = [patch("v1"), reply("v1")]
    second = [patch("v2", subject, message=f"Reviewed-by: {BOB}", hour=24), reply("v2", sender=CYD, hour=25)]
    [change] = learned(*first, *second)
    assert (change.reviewers, change.created_at, change.merged_at) == (["Bob Ray", "Cyd Oak"], at(0), at(25))
    assert change.number == learned(*first)[0].number == learned(*second[::-1], *first)[0].number
    assert 10**9 < change.number < 2**53


def test_a_patch_split_from_an_earlier_revision_cannot_learn_from_its_review():
    split = patch("v2", "[PATCH v2] something else altogether", hour=24)
    assert {change.created_at for change in learned(patch("v1"), reply("v1"), split, reply("v2", hour=25))} == {at(0)}


def test_trailers_that_a_series_carries_are_known_to_none_of_its_patches():
    carried = {"message": f"Reviewed-by: {BOB}", "Cc": BOB}
    changes = learned(*(patch(n, f"[PATCH v2 {n}/2] step {n}", hour=n / 3600, **carried) for n in (1, 2)))
    assert [(change.reviewers, change.cced) for change in changes] == [(["Bob Ray"], [])] * 2
    assert max(change.created_at for change in changes) <= min(change.merged_at for change in changes)


def test_a_title_that_recurs_on_other_files_is_another_change():
    mails = patch("a", "[PATCH] Fix typo", ["a.c"]), patch("b", "[PATCH] Fix typo", ["b.c"], hour=5)
    assert len({change.number for change in learned(*mails, reply("a"), reply("b", hour=6))}) == 2


@pytest.mark.parametrize("tag", ["PATCH AUTOSEL 6.6 1/9", "PATCH 6.1.y", "PATCH v6.1 1/2", "COMMITTED", "GIT PULL"])
def test_backports_and_committed_patches_are_no_changes(tag):
    assert not learned(patch("p", f"[{tag}] x", message=f"Reviewed-by: {BOB}"), reply("p"))


@pytest.mark.parametrize(
    ("parent", "words", "expected"),
    [
        ("p2", "LGTM", [2]),
        ("p2", f"For the whole series:\nReviewed-by: {BOB}", [1, 2, 3, 4, 5, 6]),
        ("p2", "OK. That applies to 2-4.", [2, 3, 4]),
        ("p", "Applied, thanks!\n\n[3/6] step 3\n", [3]),
        ("p", "I wonder whether we need any of this at all.", []),
    ],
)
def test_a_reply_counts_for_the_parts_that_it_means(parent, words, expected):
    assert [change.title for change in learned(*series(6), reply(parent, words))] == [f"step {n}" for n in expected]


def test_a_cover_letter_needs_no_tag():
    assert len(learned(letter("c", "Some sealing"), patch("p", parent="c"), reply("c"))) == 1


def test_a_new_revision_sent_under_the_old_cover_is_another_series():
    second = [each.replace("\n\n", "\nReferences: <p@x>\n\n", 1) for each in series(2, "PATCH v2", "q", hour=5)]
    changes = learned(*series(2), *second, reply("q", hour=6))
    assert [(change.created_at, change.merged_at) for change in changes] == [(at(0), at(6))] * 2


@pytest.mark.parametrize(
    "answer",
    [
        [reply("lost", References="<p@x> <lost@x>")],
        [reply(None, subject=f"Re: [list] [PATCH] {TITLE}")],
        [reply("p", subject=f"[PATCH] {TITLE}")],
        [letter("ping", f"[PING^2] [PATCH] {TITLE}", hour=1), reply("ping", hour=2, subject=f"Re: [PING^2] {TITLE}")],
    ],
    ids=["missing parent", "no threading", "no Re", "ping"],
)
def test_a_review_finds_its_patch(answer):
    [change] = learned(patch("p"), *answer)
    assert (change.reviewers, change.files) == (["Bob Ray"], ["pump/valve.c"])


def test_a_hunk_in_a_discussion_is_no_patch():
    talk = (
        letter("bug", "It leaks", sender=BOB),
        reply("bug", diff("a.c"), sender=ANN, id="try", subject="Re: It leaks"),
    )
    assert not learned(*talk, reply("try", "That made no difference on my machine.", hour=2))


def test_a_date_in_the_future_gives_way_to_the_mail_before():
    assert learned(patch("p"), reply("p", Date="Mon, 1 Jan 2300 00:00:00 +0000"))[0].merged_at == at(0)


def test_headers_that_form_a_loop_end():
    assert not learned(reply("a", id="b"), reply("b", id="a"))
