import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bot.owners.patterns import PathPattern


@pytest.mark.parametrize(
    ("pattern", "matched", "missed"),
    [
        ("*", ["a", "a/b/c"], []),
        ("*.js", ["a.js", "src/x/a.js"], ["a.jsx", "a.JS"]),
        ("docs/*", ["docs/a.md"], ["docs/x/a.md", "src/docs/a.md"]),
        ("/*", ["a.md"], ["docs/a.md"]),
        ("apps/", ["apps/a", "x/apps/y/a"], ["apps", "myapps/a"]),
        ("/docs/", ["docs/a", "docs/x/a"], ["x/docs/a", "Docs/a"]),
        ("**/logs", ["build/logs/a", "a/b/logs/c/d", "logs"], ["a/logs2/b"]),
        ("/apps/github", ["apps/github", "apps/github/y"], ["apps/github2"]),
        ("a/**/b", ["a/b", "a/x/y/b/c"], ["x/a/b", "a/xb"]),
        ("a/**", ["a/b", "a/b/c"], ["a"]),
        ("v?.txt", ["v1.txt", "vé.txt"], ["v.txt", "v/.txt", "v1xtxt"]),
        ("app/[id]/", ["app/[id]/page.tsx"], ["app/i/page.tsx"]),
        ("my\\ file\\*", ["my file*"], ["my file2"]),
        ("", [], ["a"]),
    ],
)
def test_patterns_follow_githubs_rules(pattern, matched, missed):
    assert [path for path in matched + missed if PathPattern(pattern).matches(path)] == matched


def test_a_pattern_made_to_backtrack_gets_its_answer():
    assert not PathPattern("*a" * 400 + "b").matches("a" * 4000)
    assert not PathPattern("**/a/" * 190 + "b").matches("a/" * 2000 + "c")
    assert not PathPattern("?" * 1000).matches("a")


@given(st.text(st.characters(exclude_characters="*?\\/"), min_size=1))
@example("\ud800")
def test_a_plain_name_matches_itself_at_any_depth(name):
    assert PathPattern(name).matches(f"x/{name}")
