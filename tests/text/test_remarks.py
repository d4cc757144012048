import pytest

from bot.text.remarks import Meaning, Reply, authors_reply, reviewers_remark

MEANINGS = {
    Meaning.APPROVES: [
        "LGTM",
        "lgtm, thanks!",
        "/lgtm",
        "/approve",
        "@bors r+",
        "r=me",
        "re-ACK 1234abc",
        "Concept ACK.\n\ntACK 1234abc",
        "Looks good to me. One optional nit: could you sort these?",
        "Ship it",
        "ACK once CI passes",
        "r=me if the tests are green",
        "@bors r=lin",
        "ACK, but let's hear what the others think",
    ],
    Meaning.APPROVES_IF: [
        "LGTM modulo the typo",
        "ACK once the test is added",
        "LGTM. Could you squash the commits?",
        "r=me with the nits fixed",
        "Otherwise LGTM",
        "utACK\n\nBut needs rebase.",
        "Looks good to me. Please squash.",
    ],
    Meaning.ASKS: [
        "Please rebase",
        "Needs a rebase :)",
        "NACK",
        "Could you split this?",
        "CI is failing",
    ],
    Meaning.WITHDRAWS: ["/lgtm cancel", "/approve cancel", "@bors r-", "I take back my approval.", "Retracting my ACK"],
    Meaning.DOUBTS: [
        "Why is this a list?",
        "This breaks the Windows build.",
        "I tried it again, and still got the crash.",
        "It doesn't work on my machine.",
    ],
    Meaning.PROPOSES: ["Maybe a set would be better.", "Bitte einen Test ergänzen", "请添加测试"],
    Meaning.SUGGESTS: ["nit: a shorter name?", "Optional: consider a set."],
    Meaning.INFORMS: [
        "There is an upstream issue for this too: https://example.org/?id=1",
        "CI: https://example.org/7",
    ],
    Meaning.NOTHING: [
        "Concept ACK",
        "Thanks for the patch!",
        "cc @lin",
        "r? @lin",
        "I'll review this next week.",
        "Any update?",
        "Could anyone else take a look?",
        "This needs a second reviewer.",
        "/usher pass",
        "The CI failure is unrelated.",
        "Ah, I see.",
        "!buildbot Windows",
        "This needs an ACK from lin before merging.",
        "> LGTM",
        "`LGTM`",
    ],
}


@pytest.mark.parametrize(("text", "meaning"), [(text, key) for key, texts in MEANINGS.items() for text in texts])
def test_what_a_reviewer_means(text, meaning):
    assert reviewers_remark(text).meaning is meaning


@pytest.mark.parametrize(
    "text", ["I can't ACK this yet.", "Not LGTM", "I would ACK a smaller one.", "Is that an ACK?", "The docs part LGTM"]
)
def test_talk_of_an_approval_is_none(text):
    assert reviewers_remark(text).meaning is not Meaning.APPROVES


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("Good point, I’ll fix that tomorrow.", Reply.PROMISES),
        ("Will do", Reply.PROMISES),
        ("Working on it.", Reply.PROMISES),
        ("Will do if I have to push again", Reply.OTHER),
        ("I'll address that in a follow-up.", Reply.OTHER),
        ("Fixed, PTAL", Reply.HANDS_BACK),
        ("Thanks, fixed", Reply.HANDS_BACK),
        ("Thanks for the review! That is intended.", Reply.OTHER),
        ("Thanks for the review!", Reply.NONE),
        ("/retest", Reply.NONE),
        ("Not done yet, sorry", Reply.NONE),
        ("I'm on holiday until the 20th", Reply.NONE),
    ],
)
def test_what_an_author_means(text, reply):
    assert authors_reply(text) is reply


@pytest.mark.parametrize(
    ("text", "is_wanted"),
    [
        ("LGTM, but this needs a second reviewer before merging.", True),
        ("ACK. I'd like another pair of eyes on the locking.", True),
        ("Someone who knows the parser should take a look.", True),
        ("LGTM, no need for a second review.", False),
        ("I'll do another review tomorrow.", False),
    ],
)
def test_a_wish_for_another_review(text, is_wanted):
    assert reviewers_remark(text).wants_another_review == is_wanted
    assert reviewers_remark(text).meaning in (Meaning.APPROVES, Meaning.NOTHING)
