import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.errors import BadInput
from bot.owners import maintainers
from bot.owners.maintainers import maintainer_shares

MAINTAINERS = """Tags are written so:

\tM: Example <example@x.example>
\tF: pump/

PUMP
M:\tAnn
R:\tBob
L:\tpump@l.example
F:\tpump/
X:\tpump/vendor/

VALVES
M:\tCyd
F:\tpump/valve*.c
F:\tinclude/*
F:\ttools/valve
N:\tgasket
K:\t\\b seal_ (open|shut) \\b
K:\t(?|perl only)

ORPHANED HOSES
S:\tOrphan
F:\tpump/hose/

THE REST
M:\tChief
F:\t*
F:\t*/
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("path", "owners"),
    [
        ("pump/deep/motor.c", {"Ann", "Bob"}),
        ("pump/hose/a.c", {"Ann", "Bob"}),
        ("pump/vendor/a.c", set()),
        ("pump/valve_in.c", {"Cyd"}),
        ("pump/valves/a.c", {"Ann", "Bob"}),
        ("include/a.h", {"Cyd"}),
        ("include/deep/a.h", set()),
        ("tools/valve/a.c", {"Cyd"}),
        ("docs/gasket.rst", {"Cyd"}),
        ("README", set()),
    ],
)
def test_a_file_belongs_to_its_most_specific_section(path, owners, line_end):
    assert maintainer_shares(MAINTAINERS.replace("\n", line_end), [path]).keys() == owners


def test_a_keyword_in_the_patch_counts_as_one_file():
    shares = maintainer_shares(MAINTAINERS, ["pump/a.c", "pump/b.c"], "+\tseal_shut();")
    assert shares == {"Ann": 1, "Bob": 1, "Cyd": 0.5}


@given(st.lists(st.tuples(st.sampled_from("MRFXNK"), st.text("a/*?[](\\{9", max_size=8))))
def test_any_patterns_give_shares_up_to_one(entries):
    text = "".join(f"{tag}:\t{value}\n" for tag, value in entries)
    assert all(0 < share <= 1 for share in maintainer_shares(text, ["a/a", "a"], "a").values())


@pytest.mark.parametrize(
    ("keyword", "text", "is_found"),
    [
        ("(a+)+b", "a" * 100, False),
        ("(a+)+b", "a" * 100 + " ab", True),
        ("^seal$", "one\nseal\ntwo", True),
        ("one.two", "one\ntwo", False),
        (r"a\ b [ #] c  # a remark", "a b#c", True),
        ("(?<!un)seal", "unseal", False),
        ("(?<!un)seal", "reseal", True),
        ("(?=a)a{99999999999}", "a", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_keyword_is_read_as_perl_would_read_it(keyword, text, is_found):
    assert bool(maintainer_shares(f"M: Ann\nK: {keyword}", ["a.c"], text)) == is_found


def test_matching_that_takes_too_long_is_refused(monkeypatch):
    monkeypatch.setattr(maintainers, "MAX_SECONDS", 0.05)
    with pytest.raises(BadInput, match=r"MAINTAINERS: .* simplify its patterns"):
        maintainer_shares("M: Ann\nN: (?=a)(a+)+b", ["a" * 28])
