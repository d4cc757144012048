"""Input near a limit, in small. `make limits` tries the real sizes."""

import gzip
import json
import tracemalloc
from base64 import b64encode
from contextlib import contextmanager

import pytest

from bot.errors import BadInput
from bot.history import jsonl
from bot.history.git.message import read_message
from bot.history.mail import inbox, message
from bot.history.mail import patch as patch_module
from bot.history.mail.archives import read_archive
from bot.history.mail.patch import read_patch
from bot.offline.replay.recordings import read_recordings
from bot.owners.gcc import read_roster
from tests.history.mail.letters import commit, diff, letter, mail, mbox, patch

CHANGE = {"number": 1, "created_at": "2020-03-19T17:28:00Z", "merged_at": "2020-03-20T08:10:00Z"}
CHANGE |= {"files": [], "reviewers": []}
MIXED = letter("a", "a", Content_Type="multipart/mixed; boundary=b")


@contextmanager
def within_megabytes(most):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < most * 10**6
    finally:
        tracemalloc.stop()


def saved(path, text):
    path.write_text(text)
    return path


@pytest.mark.parametrize("ending", ["", "\n"])
def test_a_history_line_may_be_exactly_as_long_as_the_limit(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(jsonl, "MAX_LINE_BYTES", 200)
    assert jsonl.read_history(saved(tmp_path / "h", json.dumps(CHANGE).ljust(200) + ending))
    with pytest.raises(BadInput, match="line 1: longer than"):
        jsonl.read_history(saved(tmp_path / "h", json.dumps(CHANGE).ljust(201) + ending))


def test_nested_values_in_a_history_line_are_never_built(tmp_path):
    other, wrong = (saved(tmp_path / key, json.dumps(CHANGE | {key: [{}] * 200_000})) for key in ("other", "labels"))
    with within_megabytes(4):
        assert jsonl.read_history(other)
        with pytest.raises(BadInput, match="line 1: labels: Expected"):
            jsonl.read_history(wrong)


def test_trailers_before_the_last_thousand_are_not_held():
    text = "Mend\n\n" + "Ab: cd\n" * 50_000 + "Acked-by: lin"
    with within_megabytes(3):
        assert read_message(text).reviewers == (("lin", ""),)


@pytest.mark.parametrize("line", ["To: ab\n", " a\n"])
def test_lines_of_headers_cost_little_more_than_their_text(line):
    text = "Subject: a\nTo: ab\n" + line * 100_000
    with within_megabytes(5):
        assert mail(text).header("subject") == "a"


@pytest.mark.parametrize(("parts", "is_read"), [(10_000, True), (10_001, False)])
def test_a_message_of_too_many_parts_is_unreadable(parts, is_read):
    assert bool(mail(MIXED + "--b\n\n" * parts + "--b--\n")) == is_read


def test_compressed_attachments_share_one_limit(monkeypatch):
    monkeypatch.setattr(message, "MAX_MESSAGE_BYTES", 1000)
    packed = b64encode(gzip.compress(b"x" * 600)).decode()
    part = f"--b\nContent-Type: application/gzip\nContent-Transfer-Encoding: base64\n\n{packed}\n"
    assert list(map(len, mail(MIXED + part * 3).attachments)) == [600, 400, 1]


def test_a_public_inboxs_message_over_the_limit_is_never_held(tmp_path, monkeypatch):
    monkeypatch.setattr(inbox, "MAX_MESSAGE_BYTES", 1000)
    commit(tmp_path, "big", {"m": letter("big", "big", "x" * 3_000_000)})
    commit(tmp_path, "small", {"m": letter("small", "small")})
    with within_megabytes(2):
        assert [each and each.id for each in read_archive(tmp_path, print)] == [None, "small@x"]


def test_a_bare_diff_over_the_limit_is_refused_and_not_cut_short(tmp_path, monkeypatch):
    monkeypatch.setattr(patch_module, "MAX_MESSAGE_BYTES", len(diff("a.c")))
    with pytest.raises(BadInput, match="larger than"):
        read_patch(saved(tmp_path / "d", diff("a.c", "b.c")))


def test_a_series_keeps_every_file_and_only_so_much_text(tmp_path, monkeypatch):
    monkeypatch.setattr(patch_module, "MAX_MESSAGE_BYTES", 100)
    series = read_patch(saved(tmp_path / "s", mbox(*(patch(name, files=[name]) for name in "abc"))))
    assert (series.files, len(series.diff)) == (["a", "b", "c"], 100)


def test_a_roster_over_the_limit_is_not_read_to_its_end(tmp_path):
    saved(tmp_path / "MAINTAINERS.yml", "#" * 10_000_000)
    with within_megabytes(8), pytest.raises(BadInput, match="too large"):
        read_roster(tmp_path)


@pytest.mark.parametrize(("name", "form", "entry"), [("r.jsonl", "{}", "{}\n"), ("r.json", "[{}0]", "{},")])
def test_a_recording_is_not_decoded_past_its_first_bad_entry(tmp_path, name, form, entry):
    path = saved(tmp_path / name, form.format(entry * 200_000))
    with within_megabytes(2), pytest.raises(BadInput, match="1: this is not shaped like any event"):
        read_recordings([path])
