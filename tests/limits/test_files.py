"""Each limit that the manual states for a file, tried at its bound, just past it and far past it."""

import gzip
import json
import os
import shutil
from base64 import encodebytes
from functools import partial

import pytest

from tests.history.clones import ADA, LIN, NOOR, Repository, git
from tests.history.mail.letters import ANN, BOB, CYD, diff, letter, mbox, patch, reply
from tests.limits.capped import GB, run_capped

MB = 2**20
CHANGE = {"number": 1, "author": "ada", "created_at": "2020-03-19T17:28:00Z", "merged_at": "2020-03-20T08:10:00Z"}
CHANGE |= {"files": ["a.c"], "reviewers": ["lin"]}
SUGGEST = ("suggest", "--history", "empty.jsonl", "--checkout", ".")
CC = ("cc", "--history", "empty.jsonl", "--checkout", ".")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.jsonl").touch()
    yield
    shutil.rmtree(tmp_path)  # pytest would keep gigabytes


@pytest.fixture
def usher(tmp_path):
    return partial(run_capped, tmp_path)


def write(name, *parts):
    """A part is text, or text and a count. It is written in pieces, which `.gz` compresses only once."""
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)  # noqa: PTH103, PTH120
    pack = partial(gzip.compress, compresslevel=1) if name.endswith(".gz") else bytes
    with open(name, "wb") as file:  # noqa: PTH123
        for part in parts:
            text, count = (part, 1) if isinstance(part, str) else part
            per_piece = 1 + MB // max(1, len(text))
            pieces, rest = divmod(count, per_piece)
            file.writelines([pack(text.encode() * per_piece)] * pieces if pieces else [])
            file.write(pack(text.encode() * rest))
    return name


def hollow(name, size):
    """A file of zeros that takes no room on the disk."""
    os.truncate(write(name), size)
    return name


def padded(text, size):
    return text + "#" * (size - len(text))


def listed(count, item="u{}"):
    return f"[{', '.join(map(item.format, range(count)))}]"


def nested(levels):
    return "[" * levels + "a" + "]" * levels


def aliased(levels, first="x"):
    """Each level holds the one before it ten times."""
    return f"k0: &k0 {first}\n" + "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n},' * 10}]\n" for n in range(levels))


def named(result):
    return [line.split()[0] for line in result.out.splitlines()]


def imported():
    with open("out.jsonl") as file:  # noqa: PTH123
        return list(map(json.loads, file))


def assert_refused(result, *causes):
    assert (result.status, result.out) == (2, "")
    [line] = result.err.splitlines()
    assert all(cause in line for cause in causes), line


def table(names, rows):
    return pytest.mark.parametrize(names, rows.values(), ids=rows)


# The config

CONFIG_LIMITS = {
    "characters": (100_000, lambda n: padded("", n), "100,000 characters"),
    "list": (1000, lambda n: f"reviewers: {{never: {listed(n)}}}", "more than 1000 entries"),
    "list in one text": (1000, lambda n: f"reviewers: {{never: {'ada ' * n}}}", "more than 1000 entries"),
    "patterns": (200, lambda n: f"ignore: {{paths: {listed(n)}}}", "more than 200 entries"),
    "pattern": (200, lambda n: f"ignore: {{paths: {'a' * n}}}", "up to 200 characters"),
    "message": (4000, lambda n: f"welcome: {{message: {'a' * n}}}", "longer than 4000 characters"),
}


@table("bound, config, cause", CONFIG_LIMITS)
def test_a_config_is_taken_at_a_bound_and_refused_past_it(usher, bound, config, cause):
    assert usher("check-config", write("usher.yml", config(bound))).out == "usher.yml: no errors\n"
    for size in (bound + 1, bound * 10):
        assert_refused(usher("check-config", write("usher.yml", config(size))), "usher.yml", cause)


@table(
    "config, cause",
    {
        "21 levels": (f"a: {nested(20)}", "20 levels"),
        "40,000 levels": (f"a: {nested(40_000)}", "20 levels"),
        "50,001 values": (f"a: &a {listed(7)}\nb: [{'*a,' * 6248}{'x,' * 5}]", "50,000 values"),
        "a billion values": (aliased(9), "aliases expand too far"),
    },
)
def test_a_config_that_is_too_deep_or_expands_too_far_is_refused(usher, config, cause):
    assert_refused(usher("check-config", write("usher.yml", config)), "usher.yml, line", cause)


@pytest.mark.parametrize(
    "words", [("check-config", ".github/usher.yml"), ("check-config",), (*SUGGEST, "a.c")], ids=str
)
def test_a_config_larger_than_memory_is_refused(usher, words):
    hollow(".github/usher.yml", 2 * GB)
    assert_refused(usher(*words), "usher.yml", "100,000 characters")


def test_the_most_and_longest_patterns_are_matched_against_3000_paths(usher):
    write(".github/usher.yml", "ignore: {paths: " + listed(200, "'" + "*a" * 98 + "{:04}'") + "}")
    write("CODEOWNERS", "* @kim")
    assert named(usher(*SUGGEST, *(f"{'a' * 150}{n}.c" for n in range(3000)))) == ["kim"]


# Owner files

KIM = "reviewers: [kim]\n"
OWNER_LIMITS = {
    "CODEOWNERS bytes": ("CODEOWNERS", 3 * MB, lambda n: padded("* @kim\n", n), "larger than 3 MB"),
    "CODEOWNERS lines": ("CODEOWNERS", 300_000, lambda n: "\n" * (n - 1) + "* @kim", "more than 300,000 lines"),
    "pattern": ("CODEOWNERS", 1000, lambda n: f"{'*' * (n - 998)}{'?' * 998} @kim", "1000 characters"),
    "filter": ("OWNERS", 1000, lambda n: f"filters:\n ? {'c|' * 499}{'c' * (n - 998)}\n : {KIM}", "1000 characters"),
    "characters": ("OWNERS", 500_000, lambda n: padded(KIM, n), "500,000 characters"),
    "values": ("OWNERS", 50_000, lambda n: f"{KIM}labels: [{'a,' * (n - 6)}]", "50,000 values"),
    "levels": ("OWNERS", 20, lambda n: f"{KIM}labels: {nested(n - 1)}", "20 levels"),
}


@table("name, bound, text, cause", OWNER_LIMITS)
def test_an_owner_file_is_used_at_a_bound_and_reported_past_it(usher, name, bound, text, cause):
    for size in (bound, bound + 1, bound * 10):
        write(name, text(size))
        result = usher(*SUGGEST, "c" * 1000)
        assert result.status == 0
        assert named(result) == (["kim"] if size == bound else [])
        # Ten times the values is past the bound on characters too, which is checked first.
        expected = "500,000 characters" if (bound, size) == (50_000, 500_000) else cause
        assert (expected in result.err) == (size > bound), result.err


@table(
    "make, cause",
    {
        "larger than memory": (lambda name: hollow(name, 2 * GB), "500,000 characters"),
        "many lines": (lambda name: write(name, "labels:\n", ("- a\n", 200_000)), "500,000 characters"),
        "many values": (lambda name: write(name, "labels: [", ("a,", 200_000), "]"), "50,000 values"),
        "a billion values": (lambda name: write(name, aliased(9)), "aliases expand too far"),
        "long aliases": (lambda name: write(name, aliased(3, "x" * 1000)), "aliases expand too far"),
    },
)
@pytest.mark.parametrize("name", ["src/OWNERS", "OWNERS_ALIASES"])
def test_a_yaml_file_that_is_too_large_is_named_and_the_others_still_count(usher, name, make, cause):
    write("OWNERS", KIM)
    make(name)
    result = usher(*SUGGEST, "src/a.c")
    assert named(result) == ["kim"]
    assert name in result.err and cause in result.err


@pytest.mark.parametrize(("folders", "owners"), [(60, ["kim"]), (61, []), (600, [])])
def test_of_more_than_60_owners_files_those_that_govern_most_are_read(usher, folders, owners):
    # The root takes one place, and `a` is the last in line because it governs one path.
    paths = [f"{n}/{file}" for n in range(folders - 2) for file in "xy"]
    write("a/OWNERS", KIM)
    assert named(usher(*SUGGEST, "a/x", *paths)) == owners


@pytest.mark.parametrize(("depth", "owners"), [(20, ["kim"]), (21, []), (200, [])])
def test_owners_files_are_read_down_to_20_folders(usher, depth, owners):
    write("d/" * depth + "OWNERS", KIM)
    assert named(usher(*SUGGEST, "d/" * depth + "a.c")) == owners


def test_3000_paths_are_matched_against_3_mb_of_usual_patterns(usher):
    write("CODEOWNERS", "".join(f"/src/part{n:06}/*.c @kim\n" for n in range(3 * MB // 25)))
    result = usher(*SUGGEST, *(f"src/part{n:06}/a.c" for n in range(3000)))
    assert named(result) == ["kim"] and "CODEOWNERS" not in result.err


@table(
    "name, text",
    {
        "CODEOWNERS": ("CODEOWNERS", lambda: "".join(f"*{'?*'.join(str(n))}?*z* @kim\n" for n in range(100_000))),
        "OWNERS": ("OWNERS", lambda: "filters:\n" + "".join(f" '(a+)+\\pL{n}':\n  {KIM}" for n in range(9000))),
    },
)
def test_matching_stops_when_its_steps_run_out(usher, name, text):
    write(name, text())
    result = usher(*SUGGEST, *(f"{'a' * 50}{n}" for n in range(3000)))
    assert (result.status, named(result)) == (0, [])
    assert f"{name}: too costly to match" in result.err


def test_check_config_reports_a_costly_codeowners_and_ends(usher):
    write("CODEOWNERS", "".join(f"*{'?*'.join(str(n))}?*z* @kim\n" for n in range(100_000)))
    for n in range(3000):
        write(f"{'a' * 50}{n}")
    assert "too costly to match" in usher("check-config", ".", "--history", write("h.jsonl", json.dumps(CHANGE))).out


def test_owner_files_that_are_too_large_together_are_refused(usher):
    for n in range(400):
        hollow(f"{n}/OWNERS", 4 * MB)
    result = usher("check-config", ".")
    assert result.status == 2 and "50,000,000 characters" in result.err


# History files and clones

IMPORT_JSONL = ("import", "jsonl", "--output", "out.jsonl")
OPEN_CHANGE = json.dumps(CHANGE)[:-1]


def test_a_history_line_of_32_mb_is_read(usher):
    usher(*IMPORT_JSONL, write("h.jsonl", OPEN_CHANGE, (" ", 32 * MB - len(OPEN_CHANGE) - 1), "}\n"))
    assert len(imported()) == 1


@pytest.mark.parametrize(("name", "size"), [("h.jsonl", 32 * MB + 1), ("h.jsonl", 320 * MB), ("h.jsonl.gz", 2 * GB)])
def test_a_longer_history_line_is_refused(usher, tmp_path, name, size):
    write(name, OPEN_CHANGE, "}\n", OPEN_CHANGE, (" ", size - len(OPEN_CHANGE) - 1), "}\n")
    assert_refused(usher(*IMPORT_JSONL, name), name, "line 2: longer than 32 MB")
    assert not (tmp_path / "out.jsonl").exists()


@pytest.mark.parametrize("start", [OPEN_CHANGE, OPEN_CHANGE.replace("merged_at", "mergedAt")], ids=["usual", "lenient"])
def test_other_keys_of_a_history_line_are_ignored_whatever_they_hold(usher, start):
    usher(*IMPORT_JSONL, write("h.jsonl", start, ', "other": [', ("[[]],", 6 * MB), "0]}\n"))
    assert len(imported()) == 1


@pytest.mark.parametrize(("filling", "cause"), [("[", "nested too deeply"), ("[[]],", "labels")])
def test_a_history_line_full_of_the_wrong_values_is_refused(usher, filling, cause):
    write("h.jsonl", OPEN_CHANGE, ', "labels": [', (filling, 30 * MB // len(filling)), "0]}\n")
    assert_refused(usher(*IMPORT_JSONL, "h.jsonl"), "h.jsonl, line 1", cause)


def test_suggest_reads_the_newest_100_000_commits_and_import_reads_all(usher, tmp_path):
    repository = Repository(tmp_path / "clone").commit("First", ["a.c"], author=NOOR, at=1)
    for at in range(2, 100_001):
        repository.commit("Nothing", at=at)
    repository.commit("Last", ["a.c"], at=100_001).write()
    result = usher("suggest", "--git", "clone", "a.c")
    assert named(result) == ["Ada"] and "Only the newest 100,000 commits were read" in result.err
    usher("import", "git", "clone", "--output", "out.jsonl")
    assert [change["title"] for change in imported()] == ["First", "Last"]


@pytest.mark.parametrize(("others", "is_read"), [(999, True), (1000, False), (6_000_000, False)])
def test_only_the_last_1000_trailers_are_read(usher, tmp_path, others, is_read):
    message = f"Mend\n\nAcked-by: {NOOR}\n" + "Ab: cd\n" * (others - 1) + f"Acked-by: {LIN}\n"
    Repository(tmp_path / "clone").commit(message, ["a.c"], author=ADA).write()
    usher("import", "git", "clone", "--output", "out.jsonl")
    assert imported()[0]["reviewers"] == ["Noor Aziz"] * is_read + ["Lin Wei"]


def partial_clone(folder, option):
    origin = Repository(folder / "origin").commit("One", {"a.c": "line\n" * 50}).commit("Two", ["b.c"])
    origin.commit("Move", {"c.c": "line\n" * 51}, moves={"a.c": "c.c"}).write()
    git(origin.path, "config", "uploadpack.allowFilter", "true")
    git(folder, "clone", "--bare", option, origin.path.as_uri(), "clone")
    shutil.rmtree(origin.path)  # so that a fetch would fail
    return "clone"


@table(
    "option, changes",
    {
        "shallow": ("--depth=2", [(["c.c"], {"a.c": "c.c"})]),
        "blobless": ("--filter=blob:none", [(["a.c"], None), (["b.c"], None), (["a.c", "c.c"], None)]),
    },
)
def test_a_partial_clone_gives_what_it_has(usher, tmp_path, option, changes):
    usher("import", "git", partial_clone(tmp_path, option), "--output", "out.jsonl")
    assert [(change["files"], change.get("renames")) for change in imported()] == changes


def test_a_treeless_clone_is_refused(usher, tmp_path):
    clone = partial_clone(tmp_path, "--filter=tree:0")
    assert_refused(usher("import", "git", clone, "--output", "out.jsonl"), "treeless", "--filter=blob:none")


# Mail, patches and MAINTAINERS

IMPORT_MAIL = ("import", "mail", "--output", "out.jsonl")
FROM = "From list@x Fri Mar  1 00:00:00 2024\n"
THREAD = mbox(patch("p"), reply("p"))
BIG = letter("big", "big")
MIXED = letter("big", "[PATCH] big", "--b\n\nSee these.", Content_Type="multipart/mixed; boundary=b")
APACHE_PAGE = "Posted to dev@l.example by Ann <ann@a.example> on 2024/03/01 00:00:00 UTC\n\nA subject\n\n"
INBOX_PAGE = f"From: {ANN}\nSubject: A subject\nDate: Fri, 1 Mar 2024 00:00:00 +0000 [thread overview]\n\n"


@pytest.mark.parametrize(("size", "is_skipped"), [(32 * MB, False), (32 * MB + 1, True), (1200 * MB, True)])
def test_a_message_over_32_mib_is_counted_and_skipped(usher, size, is_skipped):
    result = usher(*IMPORT_MAIL, write("list.gz", FROM, BIG, ("x", size - len(BIG) - 1), "\n", THREAD))
    assert "Mails read: 3." in result.err and len(imported()) == 1
    assert ("Skipped unreadable mails: 1" in result.err) == is_skipped


@pytest.mark.parametrize("size", [32 * MB + 1, 600 * MB])
def test_such_a_message_in_a_public_inbox_is_skipped_too(usher, tmp_path, size):
    inbox = Repository(tmp_path / "inbox").commit("m", {"m": patch("p")}).commit("m", {"m": reply("p")}).write(True)
    os.truncate(write("inbox/m", BIG), size)
    git(inbox, "-c", "user.name=A", "-c", "user.email=a@x.example", "commit", "--no-gpg-sign", "-am", "m")
    assert "Skipped unreadable mails: 1" in usher(*IMPORT_MAIL, "inbox").err
    assert len(imported()) == 1


@table(
    "start, filling",
    {
        "short lines": (BIG, "ab\n"),
        "quoted lines": (reply("p", id="big"), ">\nab\n"),
        "escaped lines": (BIG, ">From \n"),
        "headers": (f"From: {ANN}\n", "To:ab\n"),
        "a folded header": (f"From: {ANN}\nReferences:", " <ab>\n"),
        "short lines in a part": (MIXED, "ab\n"),
        "parts": (MIXED, "--b\n\n"),
    },
)
def test_a_message_just_under_32_mib_costs_no_other_mail_whatever_it_is_made_of(usher, start, filling):
    result = usher(*IMPORT_MAIL, write("list.gz", THREAD, FROM, start, (filling, 31 * MB // len(filling))))
    assert "Mails read: 3." in result.err and len(imported()) == 1


def test_compressed_attachments_share_one_bound(usher):
    packed = encodebytes(gzip.compress(diff("pump/valve.c").encode() + b"x" * 32 * MB)).decode()
    part = f"--b\nContent-Type: application/gzip\nContent-Transfer-Encoding: base64\n\n{packed}"
    usher(*IMPORT_MAIL, write("list", FROM, MIXED, (part, 40), "--b--\n", mbox(reply("big"))))
    assert [change["files"] for change in imported()] == [["pump/valve.c"]]


def test_the_text_of_mail_does_not_stay_in_memory(usher):
    parts = [part for n in range(40) for part in (FROM, patch(n, f"[PATCH] {n}"), ("x", 30 * MB), "\n")]
    assert "Mails read: 40." in usher(*IMPORT_MAIL, write("list.gz", *parts)).err


@pytest.mark.parametrize("start", [APACHE_PAGE, INBOX_PAGE], ids=["apache", "public-inbox"])
def test_a_threads_page_is_read_up_to_32_mib(usher, start):
    assert "Mails read: 1." in usher(*IMPORT_MAIL, write("page.gz", start, ("x", 32 * MB - len(start)))).err
    for size in (32 * MB + 1, 2 * GB):
        assert_refused(usher(*IMPORT_MAIL, write("page.gz", start, ("x", size - len(start)))), "page.gz", "32 MiB")


def test_a_page_of_short_lines_is_read_or_else_refused_for_want_of_memory(usher):
    write("page.gz", APACHE_PAGE, ("ab\n", 31 * MB // 3))
    assert_refused(usher(*IMPORT_MAIL, "page.gz"), "page.gz", "memory")
    # Each of the ten million lines is an object, and is held twice.
    assert "Mails read: 1." in usher(*IMPORT_MAIL, "page.gz", memory=3 * GB).err


@table(
    "make, cause",
    {
        "not mail": (lambda: hollow("list", 2 * GB), "not mail"),
        "cut short": (lambda: os.truncate(write("list.gz", THREAD, ("x", 320 * MB)), MB // 2) or "list.gz", "damaged"),
    },
)
def test_a_large_file_that_is_not_whole_mail_is_refused(usher, tmp_path, make, cause):
    assert_refused(usher(*IMPORT_MAIL, make()), "list", cause)
    assert not (tmp_path / "out.jsonl").exists()


@pytest.mark.parametrize("start", [patch("p"), diff("pump/valve.c")], ids=["mail", "bare diff"])
def test_a_patch_is_read_up_to_32_mib(usher, start):
    write("MAINTAINERS", f"M: {BOB}\nF: pump/\n")
    assert usher(*CC, write("a.patch", start, ("x", 32 * MB - len(start)))).out == f"{BOB}\n"
    for size in (32 * MB + 1, 320 * MB):
        assert_refused(usher(*CC, write("a.patch", start, ("x", size - len(start)))), "a.patch", "32 MiB")


def test_a_series_larger_than_memory_gives_the_files_of_every_patch(usher):
    write("MAINTAINERS", f"M: {BOB}\nF: 39/\n")
    parts = [part for n in range(40) for part in (FROM, patch(n, files=[f"{n}/a.c"]), ("x", 30 * MB), "\n")]
    assert usher(*CC, write("series.gz", *parts)).out == f"{BOB}\n"


@pytest.mark.parametrize(
    "line",
    ["N: (a+)+b", "K: (a+)+b", f"F: {'*a' * 30}b", "N: a{99999999999}", f"N: {'(' * 5000}b{')' * 5000}"],
    ids=lambda line: line[:12],
)
def test_no_usual_kind_of_pattern_in_maintainers_hangs_or_crashes(usher, line):
    write("MAINTAINERS", f"M: {CYD}\n{line}\n\nM: {BOB}\nN: a\n")
    assert usher(*CC, write("a.patch", diff("a" * 100))).out == f"{BOB}\n"


@table(
    "text, files",
    {
        "backtracking": (lambda: "N: (?=a)(a+)+b\n", 1),
        "many patterns": (lambda: "".join(f"F: *{n}z\n" for n in range(200_000)), 3000),
    },
)
def test_maintainers_that_takes_too_long_to_match_is_refused(usher, text, files):
    write("MAINTAINERS", f"M: {BOB}\n", text())
    write("a.patch", diff(*(f"{'a' * 100}{n}" for n in range(files))))
    assert_refused(usher(*CC, "a.patch"), "MAINTAINERS", "10 seconds")


def test_the_first_3_mb_of_maintainers_are_read(usher):
    os.truncate(write("MAINTAINERS", padded(f"M: {BOB}\nF: pump/\n", 3 * MB), f"\n\nM: {CYD}\nF: pump/\n"), 2 * GB)
    assert usher(*CC, write("a.patch", patch("p"))).out == f"{BOB}\n"


@pytest.mark.parametrize("size", [500_001, 2 * GB])
def test_gccs_roster_has_the_bounds_of_any_yaml_file(usher, size):
    hollow("MAINTAINERS.yml", size)
    assert_refused(usher(*CC, write("a.patch", patch("p"))), "MAINTAINERS.yml", "500,000 characters")


# Recordings

PING = '{"zen": "Keep it simple."}'


@pytest.mark.parametrize("name", ["r.json", "r.jsonl"])
def test_a_recording_is_played_up_to_500_mb(usher, name):
    write(name, PING, (" " * 999 + "\n", 499_999), (" ", 1000 - len(PING)))
    assert "ping" in usher("replay", name).out
    for size in (500_000_001, 5_000_000_000):
        assert_refused(usher("replay", hollow(name, size)), name, "500 MB")


@table(
    "name, parts, cause",
    {
        "lines": ("r.jsonl", [("{}\n", 60_000_000)], "line 1: this is not shaped like any event"),
        "a list": ("r.json", ["[", ("{},", 60_000_000), "{}]"], "entry 1: this is not shaped like any event"),
        "a list on a line": ("r.jsonl", ["[", ("0,", 90_000_000), "0]"], "line 1, entry 1: expected a JSON object"),
        "nesting": ("r.json", [("[", 180_000_000)], "nested too deeply"),
    },
)
def test_a_large_recording_is_refused_at_its_first_bad_entry(usher, name, parts, cause):
    result = usher("replay", write(name, *parts))
    assert_refused(result, name, cause)
    assert result.cpu_seconds < 5


def test_a_recording_of_too_many_deliveries_is_refused(usher):
    assert_refused(usher("replay", write("r.jsonl", (PING + "\n", 6_000_000))), "r.jsonl", "500,000 deliveries")


def test_a_recording_that_does_not_fit_in_memory_is_refused(usher):
    assert_refused(usher("replay", write("r.jsonl", '{"zen": [', ("{},", 60_000_000), "{}]}")), "r.jsonl", "memory")


# The cache


def test_a_cache_file_larger_than_memory_is_replaced(usher, tmp_path):
    rows = (json.dumps(CHANGE | {"number": number, "files": ["a.c", f"{number}.c"]}) for number in range(1, 2000))
    words = ("suggest", "--history", write("h.jsonl", "\n".join(rows)), "a.c")
    usher(*words)
    [file] = (tmp_path / "cache/usher").rglob("*.val")
    os.truncate(file, 2 * GB)
    assert named(usher(*words))[0] == "lin"
    assert sum(each.stat().st_size for each in (tmp_path / "cache/usher").rglob("*.val")) < 10 * MB
