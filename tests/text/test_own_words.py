"""The one reader of what a person said, and what is read with it. All mail here is made up."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.text.holds import hold_labels_among, is_work_in_progress
from bot.text.markdown import MOST_LINES, MOST_PROSE
from bot.text.mentions import MOST_READ_FOR_ASKS, asked_in, asked_in_thread, mentioned_in, without_mentions
from bot.text.own_words import own_words
from bot.text.references import references

OLD_MAIL_STARTS = [
    "________________________________\nFrom: tomas ***@***.***>\nSent: Friday\nSubject: Re: [a/b] A change (PR #9)",
    "-----Original Message-----",
    "-----Ursprüngliche Nachricht-----\nVon: tomas",
    "------------------ 原始邮件 ------------------",
    "---- Replied Message ----\n| From | ***@***.***> |",
    "From: tomas\nSent: Friday",
    "*De :* tomas\n*Envoyé :* vendredi",
    "Lähettäjä: tomas <t@example.org>\nLähetetty: perjantai",
    "Αποστολέας: tomas\nΘέμα: [a/b] A change (PR #9)",
    "On Friday, tomas wrote:",
    "On Fri, 1 Jan 2027 at 10:00, tomas\n***@***.***> wrote:",
    "Le 01/01/2027 à 10:00, tomas a écrit :",
    "2027年1月1日(金) 10:00 tomas:",
    "Ngày 1 thg 1, 2027 10:00, tomas đã viết:",
    "Пятница, 1 января 2027, 10:00 +03:00 от tomas:",
    "-- \nNoor",
    "Sent from my iPhone",
]


@pytest.mark.parametrize("start", OLD_MAIL_STARTS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_old_mail_and_signatures_are_not_the_senders_words(start, newline):
    said = own_words(f"Please wait.\n\n{start}\n\n/usher merge\ncc @ada".replace("\n", newline))
    assert said.is_mailed
    assert said.lines[0].text == "Please wait."
    assert not any("usher" in line.text or "ada" in line.text for line in said.lines)


def test_with_only_a_footer_to_go_by_just_the_first_paragraph_counts():
    footer = "\n\n—\nReply to this email directly, view it on GitHub, or unsubscribe."
    assert [line.text for line in own_words(f"No.\n\n/usher merge{footer}").lines] == ["No."]
    assert own_words(f"/usher merge{footer}").lines == ()


@pytest.mark.parametrize(
    "before",
    [
        "On Fri, 1 Jan 2027 at 10:00, tomas ***@***.***> wrote:\n\n> Ready?",
        "LGTM\n\n---",
        "Thanks,",
        "Signed-off-by: A <a@example.org>\nReviewed-by: B <b@example.org>",
        "Before: 3 s\nAfter: 2 s",
        "The log of 2027-01-01 10:00:\n```\nFrom: a\nTo: b\n-- \n```",
    ],
)
def test_ordinary_writing_and_an_answer_below_a_quote_are_kept(before):
    assert asked_in(f"{before}\n\ncc @ada") == ("ada",)


@pytest.mark.parametrize(
    "text",
    [
        "[//]: # (cc @ada)",
        '[a]: https://example.org "cc @ada"',
        "![cc @ada](https://example.org/a.png)",
        "![cc @ada][a]\n\n[a]: https://example.org/a.png",
        "[cc @ada](https://example.org)",
        '[a](https://example.org "cc @ada")',
        '<img alt="cc @ada" src="a.png">',
        '<a href="https://example.org">cc @ada</a>',
        "<!-- cc @ada -->",
        "cc @<b></b>ada",
        "cc @<!-- -->ada",
        "[^1]: do cc @ada",
        "https://example.org/?to=@ada",
    ],
)
def test_what_notifies_nobody_is_no_mention_and_no_ask(text):
    assert (mentioned_in(text, is_description=True), asked_in(text, is_description=True)) == (set(), ())


def test_past_fifty_mentions_nobody_is_known_to_be_notified():
    assert len(mentioned_in(" ".join(f"@p{n}" for n in range(50)))) == 50
    assert mentioned_in(" ".join(f"@p{n}" for n in range(51))) == set()


def test_what_is_past_the_budgets_is_not_read():
    assert asked_in("a\n" * (MOST_LINES - 1) + "cc @ada\ncc @lin") == ("ada",)
    assert asked_in(f"cc @ada\n\n{'a' * MOST_PROSE}\n\ncc @lin") == ("ada",)
    assert asked_in(f"```\n{'a' * 3 * MOST_PROSE}\n```\ncc @lin") == ("lin",)
    comments = [f"cc @p{n}\n\n".ljust(MOST_READ_FOR_ASKS // 4, "a") for n in range(6)]
    assert asked_in_thread("cc @ada", comments) == ["ada", "p2", "p3", "p4", "p5"]


@pytest.mark.parametrize(
    ("description", "numbers"),
    [
        ("Fixes #79 and Acme/Widgets#80", [79, 80]),
        ("After https://github.com/acme/widgets/pull/79 and [this](https://github.com/acme/widgets/pull/80)", [79, 80]),
        ("Like https://github.com/other/widgets/pull/79 and other/widgets#79", []),
        ("Like [#79](https://github.com/other/widgets/pull/79)", []),
        ("<!-- Fixes #79 -->\n\n`#79`\n\n> #79\n\n[//]: # (#79)", []),
    ],
)
def test_only_visible_references_to_this_repository_count(description, numbers):
    assert references("A change", description, "acme/widgets") == numbers


@given(
    st.lists(st.sampled_from(["@ada", "@", "[1]", " ", "\n", "\n\n", "(", "*", "a", ".", "/", "_", "-"])).map("".join)
)
def test_outside_code_no_mention_is_left_and_inside_code_all_are(text):
    assert mentioned_in(without_mentions(f"x {text}", "acme")) <= {
        h for h in mentioned_in(f"x {text}") if "/" in h or f"{h}." in text
    }
    assert without_mentions(f"```\n{text}\n```", "acme") == f"```\n{text}\n```"


@pytest.mark.parametrize(
    "title",
    [
        "[WIP] A change",
        "wip: a change",
        "WIP a change",
        "[Relay][wip] A change",
        "[RFC, WIP] A change",
        "A change (work in progress)",
        "A change - WIP",
        "Draft: a change",
        "DO NOT MERGE testing CI",
        "Testing CI, do not merge",
        "[DNM] A change",
        "🚧 A change",
    ],
)
def test_titles_that_say_work_in_progress(title):
    assert is_work_in_progress(title)


@pytest.mark.parametrize(
    "title",
    [
        "Wipe the cache",
        "Draft the release notes",
        "Support WIP titles",
        "Do not merge empty rows",
        "Save as draft",
        "Fix swipe",
        "fix(draft): keep the cursor",
    ],
)
def test_titles_that_only_look_like_it(title):
    assert not is_work_in_progress(title)


def test_hold_labels_match_in_any_spelling_but_only_whole():
    held = ["Do Not Merge", "do_not_merge", "do-not-merge/hold", "status: blocked", "S-blocked", "⛔"]
    assert hold_labels_among([*held, "unblocked", "threshold", "🎉"], ["do-not-merge", "blocked", "hold", "⛔"]) == held
