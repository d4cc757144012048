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
        "ACK, but let's hear what the others think",
    ],
    Meaning.APPROVES_IF: ["LGTM modulo the typo", "ACK once CI passes", "r=me with the nits fixed", "Otherwise LGTM"],
    Meaning.ASKS: [
        "Please rebase",
        "Needs a rebase :)",
        "NACK",
        "Could you split this?",
        "/lgtm cancel",
        "CI is failing",
    ],
    Meaning.REMARKS: [
        "Why is this a list?",
        "This breaks the Windows build.",
        "Bitte einen Test ergänzen",
        "请添加测试",
    ],
    Meaning.INFORMS: ["There is an upstream issue for this too: https://example.org/?id=1"],
    Meaning.NOTHING: [
        "Concept ACK",
        "Thanks for the patch!",
        "cc @lin",
        "r? @lin",
        "I'll review this next week.",
        "Any update?",
        "/usher pass",
        "> LGTM",
        "`LGTM`",
    ],
}


@pytest.mark.parametrize(("text", "meaning"), [(text, key) for key, texts in MEANINGS.items() for text in texts])
def test_what_a_reviewer_means(text, meaning):
    assert reviewers_remark(text).meaning is meaning


@pytest.mark.parametrize("text", ["I can't ACK this yet.", "Not LGTM", "I would ACK a smaller one.", "Is that an ACK?"])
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
    ],
)
def test_what_an_author_means(text, reply):
    assert authors_reply(text) is reply
