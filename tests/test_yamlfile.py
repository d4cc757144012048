import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.errors import BadInput
from bot.yamlfile import YamlFile, load_yaml

LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
ALIAS_TOWER = "a0: &a0 x\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 50))


@pytest.mark.parametrize(
    ("text", "content"),
    [
        ("a: [1234, 007, no, on, 1e3, 2020-01-01]", {"a": ["1234", "007", "no", "on", "1e3", "2020-01-01"]}),
        ("a:\nb: ~\nc: null\nd: 'null'\ne: ''", {"a": None, "b": None, "c": None, "d": "null", "e": ""}),
        ("\ufeffa: b\r\nc: |\r\n  d\r\n", {"a": "b", "c": "d\n"}),
        ("a:\n\xa0\xa0b:\xa0[c,\xa0d]\n\xa0 e:\n  -\xa0f\xa0!", {"a": {"b": ["c", "d"], "e": ["f\xa0!"]}}),
        ("# nothing\n\n", None),
        ("---\na: b\n---\n", {"a": "b"}),
        (
            "a: @ada\nb: [@lin, @org/x]\nc:\n- @noor\n@d: hi @e",
            {"a": "@ada", "b": ["@lin", "@org/x"], "c": ["@noor"], "@d": "hi @e"},
        ),
        ("a: &core {x: 1, y: 2}\nb: {<<: *core, y: 3}", {"a": {"x": "1", "y": "2"}, "b": {"x": "1", "y": "3"}}),
    ],
)
def test_a_file_as_people_type_it_gives_the_clean_result(text, content):
    assert load_yaml(text, "f.yml") == content


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("secret: 1\nb: 2\nsecret: 3", "line 3: this key is already set on line 1"),
        ("a: 1\nb: *secret", "line 2: an alias with no anchor"),
        ("a:\n- *.secret", "line 2: not valid YAML .*put quotes"),
        ("a: &secret [*secret]", "line 1: an alias with no anchor"),
        ("a:\n\tsecret: 1", "line 2: .*not tabs"),
        ("```yaml\na: secret\n```", "line 1: .*backticks"),
        ("a: !!python/name:secret x", "line 1: YAML tags"),
        ("a: 1\nb: [secret\n", "line 2: not valid YAML"),
        ("a: 1\nsecret\nb: 2\n", "line 2: not valid YAML"),
        ("a: 1\nb: secret\0", "line 2: a control character"),
        ("a: 1\n---\nsecret: 2", "line 2: a second document"),
        ("[secret]: 1", "line 1: a key must be plain text"),
        pytest.param("[" * 100_000, "nest", id="deep"),
        pytest.param(ALIAS_TOWER, "nested too deeply", id="deep through aliases"),
        pytest.param(LAUGHS, "aliases expand too far", id="aliases"),
        pytest.param("#" * 600_000, "too large", id="large"),
    ],
)
def test_an_error_names_the_line_and_quotes_nothing(text, cause):
    with pytest.raises(BadInput, match=rf"^f\.yml.*{cause}") as refusal:
        load_yaml(text, "f.yml")
    assert "secret" not in str(refusal.value)


def test_a_key_path_leads_to_its_line_or_its_parents():
    text = "# note\nreviewers:\n  max: 3\n  never:\n    - ada\n    - lin\n"
    paths = [("reviewers",), ("reviewers", "never", 1), ("reviewers", "never", 9), ("absent",)]
    assert [YamlFile(text, "").line(path) for path in paths] == [2, 6, 4, 1]


words = st.text(st.characters(codec="ascii"), max_size=8).filter(lambda word: word != "<<")


@given(st.recursive(st.none() | words, lambda inner: st.lists(inner) | st.dictionaries(words, inner), max_leaves=8))
def test_json_of_text_reads_back_as_itself(content):
    assert load_yaml(json.dumps(content), "f.yml") == content


@given(
    st.lists(
        st.sampled_from([*"a:-[]{},@#'\"|>?!%\t\r\n \\\ud800\x85", ": ", "&a ", "*a", "<<", "---", '"\\ud800"'])
    ).map("".join)
)
def test_any_text_is_read_or_refused(text):
    with suppress(BadInput):
        assert isinstance(load_yaml(text, "f.yml"), dict | list | str | None)


def test_nesting_past_the_parsers_own_limit_names_ours():
    with pytest.raises(BadInput, match="line 1: nested too deeply; the limit is 20 levels"):
        load_yaml("a: " + "[" * 5000, "f")
