import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bot.config.checking import fields_of
from bot.config.loading import BrokenConfig, Source, check, load_config
from bot.config.policy import Reviewers
from bot.dispatch.feature import schema_of
from bot.features.reference import json_schema, reference_page
from handlers import FEATURES

DOCS = Path(__file__).parents[2] / "docs"
SCHEMA = schema_of(FEATURES)
KEYS = sorted({*SCHEMA.sections, *(key for kind in SCHEMA.sections.values() for key in fields_of(kind))})


def load(*texts):
    return load_config([Source(f"file {n}", text) for n, text in enumerate(texts)], {}, SCHEMA)


@pytest.mark.parametrize(
    ("text", "never"),
    [
        ("\ufeffreviewers:\r\n  never:\r\n    - ada\r\n\r\n", ["ada"]),
        ("# only a comment\n", []),
        ("reviewers:\n  never:", []),
        ("Reviewers:\n  NEVER: '@Ada'", ["ada"]),
        ("reviewers:\n  never: [@Ada, @lin]", ["ada", "lin"]),
        ("reviewers:\n  never: @Ada, lin", ["ada", "lin"]),
        ("reviewers:\n  never: [007, 1e3, no, On, 0x1f, 2020-01-01]", ["007", "1e3", "no", "on", "0x1f", "2020-01-01"]),
        ("reviewers:\n  never: dependabot[bot]", ["dependabot[bot]"]),
    ],
)
def test_files_as_people_write_them_give_the_clean_result(text, never):
    config = load(text)
    assert config.problems == []
    assert config.settings(Reviewers).never == never


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("\nreviwers: {}", "line 2, reviwers: unknown key; did you mean `reviewers`?"),
        ("reviewers:\n  zzz: 1", "line 2, reviewers.zzz: unknown key; the keys here are `max`"),
        ("reviewers:\n  max: many", "line 2, reviewers.max: expected a whole number from 0 to 15"),
        ("reviewers:\n  max: 99", "from 0 to 15"),
        ("reviewers:\n  max: 1\n  Max: 2", "line 3, reviewers.Max: `max` is set twice"),
        ("reviewers:\n  never:\n    - ada\n    - a/b/c", "line 4, reviewers.never: expected a GitHub login, or a team"),
        ("reminders: {after_days: nan}", "expected a number from 0.01 to 365"),
        ("topics:\n  issue: #12", "line 2, topics.issue: expected a whole number"),
        ("welcome:\n  message: {repo}", "put quotes around"),
        ("merge: {allow_author: maybe}", "`true` or `false`"),
        ("ignore: {paths: '!docs'}", "no leading `!`"),
        pytest.param(f"ignore: {{paths: [{'a, ' * 201}]}}", "more than 200 entries", id="patterns"),
        ("- reviewers", "line 1: expected lines of `key: value`"),
        pytest.param("#" * 200_000, "too large", id="large"),
        pytest.param("a: " + "[" * 30 + "]" * 30, "nested too deeply", id="deep"),
        pytest.param(
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
            "aliases expand too far",
            id="aliases",
        ),
    ],
)
def test_errors_name_the_line_and_the_cause(text, error):
    [problem] = load(text).problems
    assert error in problem.in_full


def test_a_repository_overrides_its_organisation_key_by_key_but_never_adds_up():
    config = load(
        "reviewers: {max: 1, never: a, fallback: b}\nmerge:", "reviewers: {never: c, fallback: d}\nmerge: off"
    )
    assert config.settings(Reviewers) == Reviewers(max=1, never=["a", "c"], fallback=["d"])
    assert "merge" in config.switched_off


def test_switching_reviewers_off_keeps_the_organisations_never_list_for_other_features():
    assert load("reviewers: {never: a}", "reviewers: off").settings(Reviewers).never == ["a"]


@given(
    st.recursive(
        st.none() | st.sampled_from(["on", "3", "@a", "none", "-1", "1e999", "x y"]) | st.text(max_size=5),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    )
)
def test_any_file_either_loads_or_is_refused_with_a_line(content):
    text = yaml.safe_dump(content)
    try:
        check(Source("file", text), SCHEMA)
    except BrokenConfig as error:
        assert "line" in error.problem.public
    assert load(text).may_ping == (not load(text).problems)


def test_the_generated_docs_are_current():
    assert (DOCS / "reference.md").read_text() == reference_page(FEATURES), "run `make reference`"
    assert json.loads((DOCS / "usher.schema.json").read_text()) == json_schema(FEATURES), "run `make reference`"


def test_the_examples_in_the_docs_pass_both_usher_and_the_schema():
    pages = [(DOCS / name).read_text() for name in ("config.md", "switching.md", "floods.md")]
    examples = [block.split("```")[0] for page in pages for block in page.split("```yaml\n")[1:]]
    examples = [each for each in examples if not each.startswith("- uses:")]  # a step of another workflow
    assert examples
    for example in examples:
        assert load(example).problems == []
        jsonschema.validate(yaml.safe_load(example), json_schema(FEATURES))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"reviewers": {"maxx": 1}}, json_schema(FEATURES))
