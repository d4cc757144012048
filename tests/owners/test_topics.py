import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.owners.topics import read_team_issue, topics_of


def teams(*texts):
    found = {}
    for entry in read_team_issue(tuple(("writer", text) for text in texts)):
        found.setdefault(entry.topic, []).append(entry.login)
    return found


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["- relay: @a @b"], {"relay": ["a", "b"]}),
        (["- meta schedule @a"], {"meta schedule": ["a"]}),
        (["* relay: @a"], {"relay": ["a"]}),
        (["- relay: @a, @b"], {"relay": ["a", "b"]}),
        (["- relay:@a"], {"relay": ["a"]}),
        (["- Relay: @a", "relay: @B"], {"relay": ["a", "b"]}),
        (["- relay: @a", "relay @b"], {"relay": ["a", "b"]}),
        (["", "thanks @a"], {}),
        (["- @a\n- nobody yet:"], {}),
        (["\ufeff- **relay**: @a\r\n- ir: @org/team @b\r\n"], {"relay": ["a"], "ir": ["b"]}),
        (["```\n- example: @a\n```", "> relay: @b"], {}),
        (["- mail: me@a.example @a"], {"mail: me@a.example": ["a"]}),
    ],
)
def test_a_team_issue_is_read_as_people_write_it(texts, expected):
    assert teams(*texts) == expected


@pytest.mark.parametrize(
    ("title", "topics"), [("[A, B] x", ["a", "b"]), ("[A][b ] x[0]", ["a", "b", "0"]), ("[] [[a]", ["a"]), ("none", [])]
)
def test_tags_of_a_title(title, topics):
    assert topics_of(title, []) == topics


@given(
    st.lists(st.sampled_from(["- ", "@a", ":", " ", "\n", "topic", "`", "/", "&#64;"]) | st.text(max_size=2)).map(
        "".join
    )
)
def test_any_text_gives_tidy_entries(text):
    for topic, logins in teams(text).items():
        assert topic == topic.strip().lower() != ""
        assert all(login and "@" not in login for login in logins)
