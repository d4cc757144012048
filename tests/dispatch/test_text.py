"""Markup, the sticky comment's format, and periods."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.dispatch.feature import Refusal
from bot.dispatch.markup import code, plain
from bot.features.periods import LONGEST, end_of
from bot.text import sticky

NOW = datetime(2030, 3, 4, 12, tzinfo=UTC)
HOSTILE = st.lists(
    st.sampled_from(["`", "@a", "#1", "\n\n", "<b>", "\\", "<!--usher:x-->", "[a](b)"]) | st.text(max_size=3)
)


@given(HOSTILE.map("".join))
def test_quoted_text_is_one_code_span_and_holds_no_marker(text):
    [inline] = MarkdownIt().parseInline(code(text))
    assert [token.type for token in inline.children] == ["code_inline"]
    assert sticky.key_of(code(text)) is None


@pytest.mark.parametrize("name", ["www.example.com", "GH-12", "x-gh-1", "deadbeef", "_a_", "a\n"])
def test_a_name_that_github_would_link_or_style_is_quoted(name):
    assert plain(name).startswith("`")


@given(
    st.dictionaries(
        st.from_regex(r"[a-z][a-z-]{1,5}", fullmatch=True), st.from_regex(r"a[ab \n*-]{0,20}b", fullmatch=True)
    )
)
def test_sections_survive_a_round_trip_in_order(sections):
    parts = {sticky.GREETING: "Hello\n\nthere"} | sections
    assert list(sticky.parse(sticky.render(parts)).items()) == list(parts.items())


def test_the_first_format_of_the_comment_still_opens():
    body = (
        "<!---bot-comment-->\n\nThanks!\n\n<!--bot-comment-ccs-start-->\n * cc @a\n   why<!--bot-comment-ccs-end-->"
        "<!--bot-comment-links-start-->\n * x<!--bot-comment-links-end-->\n\n"
        "<sub>Usher · `/usher help` · `/usher optout` stops mentions of you</sub>\n\n<!--usher:sticky-->"
    )
    assert sticky.parse(body) == {"": "Thanks!", "ccs": "cc @a\nwhy", "links": "x"}
    assert sticky.key_of(body) == sticky.STICKY


@pytest.mark.parametrize(
    ("words", "end"),
    [
        ("2W", "2030-03-18 12"),
        ("for a week", "2030-03-11 12"),
        ("12h", "2030-03-05 00"),
        ("until 2030-04-05", "2030-04-06 00"),
        ("until 2030/4/5", "2030-04-06 00"),
        ("Until 5 April 2030", "2030-04-06 00"),
        ("till 25.12.2030", "2030-12-26 00"),
        ("until Jan 5th", "2031-01-06 00"),
        ("until friday", "2030-03-09 00"),
    ],
)
def test_lengths_and_dates(words, end):
    assert f"{end_of(words, NOW):%Y-%m-%d %H}" == end


@pytest.mark.parametrize(
    "words",
    [
        "",
        "3",
        "until May",
        "until May 2030",
        "until March 3",
        "0d",
        "9999y",
        "until 04/05/2030",
        "until 2029-01-01",
        "until 9999-12-31",
    ],
)
def test_what_is_unclear_past_or_too_far_is_refused(words):
    with pytest.raises(Refusal):
        end_of(words, NOW)


@given(
    st.lists(
        st.sampled_from(["until ", "2030", "-", "/", ":", " ", "29", "feb", "w", "99999999", "e9"])
        | st.text(max_size=2)
    )
)
def test_any_words_give_a_near_future_or_a_refusal(pieces):
    try:
        assert NOW < end_of("".join(pieces), NOW) <= NOW + LONGEST
    except Refusal as refusal:
        assert "@" not in str(refusal)
