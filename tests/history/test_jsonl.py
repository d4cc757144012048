import gzip
import json
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.errors import BadInput
from bot.history.change import Change
from bot.history.jsonl import read_history, write_history

ROW = {
    "number": 7,
    "title": "",
    "author": "ada",
    "created_at": "2020-03-19T17:28:00Z",
    "merged_at": "2020-03-20T08:10:00Z",
}
ROW |= {"files": ["a.c"], "reviewers": ["lin"], "merged_by": None, "labels": []}


def line(**changed):
    return json.dumps(ROW | changed).encode() + b"\n"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("history") / "h.jsonl"


def read(path, content):
    path.write_bytes(content)
    return read_history(path)


SAME = {
    "BOM, CRLF and blank lines": b"\xef\xbb\xbf" + line().replace(b"\n", b"\r\n\r\n"),
    "gzip under another name": gzip.compress(line(), mtime=0),
    "repeated": line(title="old") + line(),
    "nulls": line(title=None, labels=None, merged_by="", reviewers=["lin", None]),
    "people": line(author="@ada", reviewers=[" @lin", "LIN", "Ada"]),
    "number as text": line(number="#7"),
    "keys": line().replace(b"merged_at", b"mergedAt").replace(b"reviewers", b"Reviewers"),
    "further keys": line(additions=3),
} | {
    str(time): line(created_at=time)
    for time in (
        "2020-03-19 17:28",
        "2020-03-19T18:28+01:00",
        "19/03/2020 17:28",
        "3/19/2020 5:28 PM",
        1584638880,
        "Thu, 19 Mar 2020 17:28:00 GMT",
        "2020/03/19 17:28:00 UTC",
        "2020-03-19T17:28:00",
        1584638880000,
    )
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_gives_the_clean_result(path, content):
    assert read(path, content) == read(path, line())


def test_the_files_order_is_kept_and_a_person_has_one_spelling(path):
    changes = read(path, line(number=9, reviewers=["Lin"]) + line(number=2, author="LIN", reviewers=[1234]))
    assert [(each.number, each.author, each.reviewers) for each in changes] == [
        (9, "ada", ["Lin"]),
        (2, "Lin", ["1234"]),
    ]


BAD = {
    "more than one date": line(merged_at="03/04/2020"),
    "cannot be read as a time": line(merged_at="2020-03-19 17:28 CST"),
    "missing required field `merged_at`": line(merged_at=None),
    "missing required field `reviewers`": line().replace(b"reviewers", b"reviewer"),
    "Expected `array`": line(files="a.c"),
    "out of range": line(number=10**30),
    "truncated": line()[:40],
    "one whole JSON object": b"[" + line(),
    "UTF-8": line().replace(b"ada", b"ad\xe9"),
    "nested too deeply": b'{"x":' + b"[" * 100_000,
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_line_is_reported_with_its_number_and_cause(path, cause):
    with pytest.raises(BadInput, match=rf"h\.jsonl, line 3: .*{cause}"):
        read(path, line() + b"\n" + BAD[cause])


def test_a_truncated_gzip_file_is_refused(path):
    with pytest.raises(BadInput, match="cut short"):
        read(path, gzip.compress(line() * 50)[:-9])


times = st.datetimes(datetime(1971, 1, 1), datetime(2999, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001


@given(st.builds(Change, number=st.integers(0, 2**62), title=st.text(), created_at=times, merged_at=times))
def test_what_is_written_reads_back(path, change):
    write_history(path, [change])
    assert read_history(path) == [change]


dateish = st.lists(st.sampled_from([*"0123456789-/:+. TZ", "2020", "Mar", "PM", "UTC", "e99"])).map("".join)
values = st.none() | st.integers() | st.floats() | st.text() | dateish


@given(st.dictionaries(st.sampled_from(list(ROW)), values | st.lists(values), max_size=2), st.binary(max_size=3))
def test_any_line_is_read_or_refused(path, changed, junk):
    with suppress(BadInput):
        for change in read(path, line(**changed) + junk):
            assert change.merged_at.tzinfo and change.author not in change.reviewers


def test_review_times_are_read_however_they_are_spelt_and_written_back(tmp_path):
    times = {"@Lin": "2020-03-09 21:00 +0100", "nobody": "2020-03-09T19:00:00Z"}
    row = {"number": 1, "created_at": "2020-03-09T18:00:00Z", "merged_at": "2020-03-10T00:00:00Z", "files": []}
    (tmp_path / "a.jsonl").write_text(json.dumps(row | {"reviewers": ["lin"], "reviewed_at": times}))
    [change] = read_history(tmp_path / "a.jsonl")
    write_history(tmp_path / "b.jsonl", [change])

    assert change.hours_to_first_review == 2
    assert json.loads((tmp_path / "b.jsonl").read_text())["reviewed_at"] == {"lin": "2020-03-09T20:00:00Z"}
    (tmp_path / "a.jsonl").write_text(json.dumps(row | {"reviewers": ["lin"], "reviewed_at": "2020-03-09"}))
    with pytest.raises(BadInput, match="line 1: reviewed_at gives a time for each reviewer"):
        read_history(tmp_path / "a.jsonl")


def test_an_accent_is_the_same_however_it_is_encoded(path):
    rows = line(reviewers=["Ren\u00e9e"]) + line(number=8, reviewers=["Rene\u0301e"])
    assert [change.reviewers for change in read(path, rows)] == [["Ren\u00e9e"]] * 2


@pytest.mark.parametrize(
    ("written", "approvers"), [({"Approvers": ["@Lin", "lin", "Ada"]}, ["lin"]), ({"approvers": []}, []), ({}, None)]
)
def test_approvers_are_optional_and_written_back(path, written, approvers):
    row = {"number": 1, "created_at": "2020-03-09T18:00:00Z", "merged_at": "2020-03-10T00:00:00Z", "files": []}
    path.write_text(json.dumps(row | {"author": "ada", "reviewers": ["lin"]} | written))
    write_history(path, read_history(path))
    assert read_history(path)[0].approvers == approvers
