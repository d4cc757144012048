import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.owners.ownership import find_owners, owner_files
from bot.owners.patterns import PathPattern


def by_codeowners(text, *paths):
    return find_owners(paths, {"CODEOWNERS": text})


def test_the_last_matching_line_wins_and_a_line_without_owners_clears():
    text = "* @all\n/apps/ @a\n/apps/github\n*.md @docs\n"
    found = by_codeowners(text, "apps/x", "apps/github/y", "apps/z.md", "main.c")
    assert found.shares == {"a": 0.25, "docs": 0.25, "all": 0.25}


def test_a_star_stays_in_its_folder_and_a_comment_names_no_owner():
    assert by_codeowners("docs/* @a", "docs/x/y.py").shares == {}
    assert by_codeowners("docs/ @a # note @b", "docs/x/y.py").shares == {"a": 1}


def test_teams_and_addresses_are_never_taken_for_logins():
    found = by_codeowners("*.go dev@example.com @Org/Go-Team @Ada", "a.go")
    assert (found.shares, found.teams, found.emails) == ({"ada": 1}, {"org/go-team": 1}, {"dev@example.com": 1})


@pytest.mark.parametrize("text", ["\ufeff*.c @ada\r\n", "\n  *.c\t@ADA  @ada \n\n", "# c\n*.c @Ada#why"])
def test_codeowners_as_people_save_it_gives_the_clean_result(text):
    found = by_codeowners(text, "a.c")
    assert (found.shares, found.problems) == ({"ada": 1}, [])


@pytest.mark.parametrize("line", ["* secret", "* @secret, @b", "!a.c @secret", "\\#a @secret", "*** @secret"])
def test_an_invalid_line_is_skipped_and_reported_without_its_content(line):
    found = by_codeowners(f"* @ada\n\n{line}\n", "a.c")
    [problem] = found.problems
    assert found.shares == {"ada": 1}
    assert problem.startswith("CODEOWNERS, line 3: ") and "secret" not in problem


def test_the_first_codeowners_found_is_the_only_one_used():
    files = {"docs/CODEOWNERS": "* @c", "CODEOWNERS": "* @b", ".github/CODEOWNERS": "# none", "ci/OWNERS": "* @d"}
    assert find_owners(["a"], files).shares == {}
    elsewhere = find_owners(["ci/a"], files, codeowners="/ci/OWNERS")
    assert (elsewhere.shares, elsewhere.problems) == ({"d": 1}, [])


def test_codeowners_over_three_megabytes_is_ignored():
    found = by_codeowners("* @ada\n#" + "é" * 1_600_000, "a")
    assert found.shares == {} and "3 MB" in found.problems[0]


@pytest.mark.parametrize("pattern", ["/pkg/m{}/", "/pkg/m{}/**/*.py", "**/pkg/m{}/src/", "*_v{}.py"])
def test_thousands_of_rules_and_paths_are_all_matched(pattern):
    text = "".join(f"{pattern.format(n)} @u{n}\n" for n in range(5000))
    found = by_codeowners(text, *(f"pkg/m{n}/src/a_v{n}.py" for n in range(3000)))
    assert (len(found.shares), found.problems) == (3000, [])


def test_patterns_that_defeat_the_index_are_cut_short_and_reported():
    found = by_codeowners("".join(f"*a*{n}*b* @u\n" for n in range(3000)), *(f"{'a' * 200}{n}" for n in range(3000)))
    assert "too costly" in found.problems[0]


segment = st.sampled_from(["a", "b", "ab", "a.b", "*", "**", "a*", "*b", "?", "*.b", "\\a", "a\\*b", ""])
pattern = st.lists(segment, min_size=1, max_size=4).map("/".join).filter(bool)
path = st.lists(st.sampled_from(["a", "b", "ab", "a.b", "a*b"]), min_size=1, max_size=4).map("/".join)


@given(st.lists(pattern, max_size=8), path)
def test_the_index_agrees_with_trying_every_line(patterns, path):
    text = "".join(f"{pattern} @u{line}\n" for line, pattern in enumerate(patterns))
    matching = [f"u{line}" for line, pattern in enumerate(patterns) if PathPattern(pattern).matches(path)]
    assert list(by_codeowners(text, path).shares) == matching[-1:]


TREE = {
    "OWNERS_ALIASES": "aliases:\n  Net-Team: [Ada, 007]\n",
    "OWNERS": "approvers: [root]\nemeritus_approvers: [old, moved]\n",
    "net/OWNERS": "reviewers:\n- net-team\n- @no\n- moved\napprovers: lin\nlabels: [sig/net]\n",
    "api/OWNERS": "options:\n  no_parent_owners: true\nfilters:\n  '.*': {reviewers: [noor]}\n"
    "  '^v1/.*\\.go$': {required_reviewers: [kim]}\n",
}


def test_a_folder_has_its_own_owners_and_those_above_at_half_weight():
    found = find_owners(["net/tcp/a.go"], TREE)
    assert found.shares == {"ada": 1, "007": 1, "no": 1, "lin": 1, "moved": 1, "root": 0.5}
    assert (found.emeritus, found.problems) == ({"old"}, [])


def test_filters_match_below_their_folder_and_inheritance_can_be_cut():
    found = find_owners(["api/v1/a.go", "api/README"], TREE)
    assert (found.shares, found.required) == ({"noor": 1, "kim": 0.5}, {"kim"})


def test_an_emeritus_owner_is_dropped_whatever_else_names_them():
    found = find_owners(["a"], {"OWNERS": "reviewers: [old, ada]\nemeritus_approvers: Old", "CODEOWNERS": "* @old"})
    assert (found.shares, found.emeritus) == ({"ada": 1}, {"old"})


@pytest.mark.parametrize(
    "text", ["#\nreviewers: [secret", "#\nreviewers: {secret: 1}", "filters:\n  '(?=secret)': {reviewers: [a]}"]
)
def test_a_broken_owners_file_is_reported_and_its_parents_still_count(text):
    found = find_owners(["x/a"], {"OWNERS": "reviewers: [ada]", "x/OWNERS": text})
    [problem] = found.problems
    assert found.shares == {"ada": 1}
    assert problem.startswith("x/OWNERS, line 2: ") and "secret" not in problem


def test_a_filter_made_to_backtrack_gets_its_answer():
    found = find_owners(["a" * 200 + "!"], {"OWNERS": "filters:\n  '^(a+)+$': {reviewers: [ada]}"})
    assert (found.shares, found.problems) == ({}, [])


def test_the_files_to_read_are_bounded_and_keep_the_busiest_folders():
    places = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", "OWNERS_ALIASES", "OWNERS"]
    assert owner_files(["a/b/c.go"]) == [*places, "a/OWNERS", "a/b/OWNERS"]
    many = owner_files([f"d{n}/x" for n in range(3000)] + ["z/1", "z/2"], "ci/OWNERS")
    assert many[:4] == ["ci/OWNERS", "OWNERS_ALIASES", "OWNERS", "z/OWNERS"] and len(many) == 62


scraps = [
    "reviewers:",
    "filters:",
    "aliases:",
    "options:",
    "\n",
    "  ",
    " ",
    "- ",
    "[",
    "]",
    "@",
    "a",
    "*",
    "/",
    "\\",
    "#",
]


@given(
    st.dictionaries(st.sampled_from([*TREE, "CODEOWNERS"]), st.lists(st.sampled_from(scraps)).map("".join)), st.text()
)
def test_any_files_give_shares_between_zero_and_one(files, path):
    assert all(0 < share <= 1 for share in find_owners([path, "net/a"], files).shares.values())


@pytest.mark.parametrize("ending", ["", "\n"])
@pytest.mark.parametrize(("lines", "shares"), [(300_000, {"ada": 1}), (300_001, {})])
def test_the_last_line_of_codeowners_counts_however_it_ends(lines, shares, ending):
    assert find_owners(["a"], {"CODEOWNERS": "\n" * (lines - 1) + "* @ada" + ending}).shares == shares


@pytest.mark.parametrize("values", [100_000, 1_000_000])
def test_an_owners_file_that_is_too_large_is_named_and_its_parent_still_counts(values):
    found = find_owners(["src/a"], {"OWNERS": "reviewers: ada", "src/OWNERS": f"labels: [{'a,' * values}]"})
    [problem] = found.problems
    assert found.shares == {"ada": 1} and problem.startswith("src/OWNERS") and "too large" in problem
