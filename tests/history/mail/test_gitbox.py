import pytest

from tests.history.mail.letters import at, digest_of, learned, letter, notice

OPENED = notice(
    "ann opened a new pull request, {}:", "   Follows #5 and https://github.com/other/x/pull/6.\n   cc @dee"
)
MERGED = notice("bob merged PR {}:", hour=9)
OLD_INLINE = " ##########\n File path: src/a.c\n ##########\n @@ -1 +1 @@\n +cc @code\n\n Review comment:\n   Why?"
NEW_INLINE = "##########\nsrc/a.c:\n##########\n@@ -1 +1 @@\n+cc @code\n\nReview Comment:\n   Why?"
GENERATIONS = {
    "A": ("[GitHub] {action} {title}", "{action} {title}", "commented on issue", OLD_INLINE),
    "B": ("[GitHub] [pump] {action} {title}", "{action} {title}", "commented on issue", OLD_INLINE),
    "C": ("[GitHub] [pump] {action} {title}", "{action}", "commented on pull request", OLD_INLINE.replace("\n ", "\n")),
    "D": ("[GitHub] [pump] {action} {title}", "{action}", "commented on PR", NEW_INLINE),
    "E": ("Re: [PR] {title} [pump]", "{action}", "commented on PR", NEW_INLINE),
    "custom": ("[PR] {title} (pump)", "{action}", "commented on PR", NEW_INLINE),
}


@pytest.mark.parametrize("generation", GENERATIONS)
def test_every_generation_gives_the_same_change(generation):
    subject, body, commented, inline = GENERATIONS[generation]
    is_old = "File path" in inline
    events = [
        (f"ann opened a new pull request{'' if is_old else ','}", "   @dee, please review"),
        (f"eve {commented}", "   Is this released?"),
        (f"pump-bot {commented}", "   cc @nobody"),
        (f"cyd commented on {'a change in pull request' if is_old else 'code in PR'}", inline),
        (f"bob merged {'pull request' if is_old else 'PR'}", ""),
    ]
    mails = []
    for hour, (action, text) in enumerate(events):
        words = {"action": f"{action} #7:", "title": "[Core] Seal"}
        mails.append(notice(body.format(**words), text, hour, subject=subject.format(**words)))
    [change] = learned(*mails)
    assert (change.number, change.title, change.author, change.merged_by) == (7, "[Core] Seal", "ann", "bob")
    assert (change.reviewers, change.commenters, change.cced) == (["bob", "cyd"], ["eve"], ["dee"])
    assert (change.files, change.created_at, change.merged_at) == (["src/a.c"], at(0), at(4))
    assert (change.reviewed_at, change.approvers) == ({"cyd": at(3)}, None)  # an inline comment approves nothing


def test_the_mirror_before_gitbox_shows_a_merge_by_its_robots_close():
    def mirrored(hour, action, text=""):
        body = f"Github user {action}:\n\n    https://github.com/apache/pump/pull/7\n\n{text}\n\n---\n"
        return letter(hour, "[GitHub] pump pull request #7: Seal the...", body, hour=hour)

    [change] = learned(
        mirrored(0, "ann opened a pull request", "    Seal the valve\n\n    It leaked."),
        mirrored(
            1, "cyd commented on a diff in the pull request", "    --- Diff: a.c ---\n    --- End diff --\n    No"
        ),
        mirrored(2, "asfgit closed the pull request at"),
    )
    assert (change.title, change.reviewers, change.files, change.merged_by) == (
        "Seal the valve",
        ["cyd"],
        ["a.c"],
        None,
    )


def test_the_relay_has_its_action_in_the_subject():
    def relayed(hour, action, text):
        body = f"{text}\n\n[ Full content available at: https://github.com/apache/pump/pull/7 ]"
        return letter(hour, f"[GitHub] [pump] {action} pull request #7: Seal", body, hour=hour)

    [change] = learned(
        relayed(0, "ann opened", "x"), relayed(1, "bob commented on", "LGTM"), relayed(2, "bob closed", "")
    )
    assert (change.title, change.author, change.reviewers) == ("Seal", "ann", ["bob"])


def test_a_self_merge_is_no_review():
    [change] = learned(OPENED, notice("Ann merged PR {}:", hour=1))
    assert (change.merged_by, change.reviewers) == ("Ann", [])


def test_references_to_other_repositories_are_left_out():
    assert learned(OPENED, MERGED)[0].refers_to == [5]


def test_a_close_is_no_merge_whatever_its_boilerplate_says():
    assert not learned(OPENED, notice("bob closed pull request {}: Seal", "This is a PR merged from a fork.", hour=1))


def test_a_close_after_saying_merged_is_a_merge():
    pushed = notice("bob commented on PR {}:", "   Merged to main, thanks!", hour=1)
    [change] = learned(OPENED, pushed, notice("bob closed pull request {}: Seal", hour=2))
    assert (change.merged_by, change.merged_at) == ("bob", at(2))


def test_a_reopening_keeps_the_first_time_even_under_the_same_message_id():
    reopened = OPENED.replace("00:00:00", "05:00:00")
    assert len(digest_of(OPENED, reopened, OPENED).notices["pump"]) == 2
    assert learned(MERGED, reopened, OPENED)[0].created_at == at(0)


def test_leaving_the_incubator_does_not_split_a_pull_request():
    [change] = learned(notice("ann opened a new pull request {}:", repository="apache/incubator-pump"), MERGED)
    assert change.author == "ann"


def test_issues_edits_and_copies_in_other_mail_are_no_evidence():
    digest = digest_of(
        notice("eve commented on issue {}:", kind="issues"),
        notice("eve edited a comment on pull request {}:", hour=1),
        notice("ASF GitHub Bot commented on PUMP-1:\n\n\n\neve merged PR {}:", hour=2),
    )
    assert not digest.notices


def test_mail_with_no_date_is_dated_by_its_first_hop():
    hops = "Received: by archive; Fri, 1 Mar 2024 09:00:09 +0000\nReceived: by list; Fri, 1 Mar 2024 09:00:00 +0000\n"
    assert learned(OPENED, hops + MERGED.replace("Date:", "X-Was:"))[0].merged_at == at(9)
