import json
import os
import re
import shlex
from pathlib import Path

import pytest

from bot.history.jsonl import read_history, write_history
from bot.records.preferences import OPTED_OUT, Preference
from bot.store import changes, preferences, repositories
from bot.store.database import open_database
from bot.store.repositories import StoredRepository
from tests.fixed_scorer import USHER
from tests.history.clones import git
from tests.history.mail.letters import ANN, BOB, CYD, commit, learned, patch, reply
from tests.world import START

ZOE = '"Zoë: Ops" <zoe@z.example>'


@pytest.fixture
def project(tmp_path):
    """Bob reviews the pump and Cyd the hose. The patch changes the pump."""
    mails = []
    for n in range(12):
        folder, reviewer = ("pump", BOB) if n % 2 else ("hose", CYD)
        mails += patch(n + 1, f"[PATCH] {folder}: step {n}", [f"{folder}/a.c"], hour=n), reply(n + 1, None, reviewer, n)
    write_history(tmp_path / "h.jsonl", learned(*mails))
    (tmp_path / "p.patch").write_text(patch("new", files=["pump/a.c"]))
    return tmp_path


@pytest.fixture
def cc(usher, project):
    def run(files):
        for name, text in files.items():
            (project / name).write_text(text)
        done = usher("cc", "--history", "h.jsonl", "p.patch")
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return run


def test_the_mailmap_gives_the_address(cc):
    assert cc({".mailmap": "Robert Ray <ray@new.example> <BOB@b.example>\n"})[0] == "Robert Ray <ray@new.example>"


def test_someone_who_opted_out_gives_way_to_the_next(cc):
    files = {".mailmap": "<ray@new.example> <bob@b.example>\n", ".get_maintainer.ignore": "# no\r\nray@new.example\r\n"}
    assert cc(files) == [CYD]


def test_the_author_is_left_out_under_any_address(cc):
    mailmap = "<bob@b.example> <home@b.example>\n"
    assert BOB in cc({".mailmap": mailmap})
    assert set(cc({"p.patch": patch("new", sender="bobby <home@b.example>")})) in ({ANN}, {CYD}, {ANN, CYD})


def test_gccs_roster_drops_the_inactive_and_mends_addresses(cc):
    roster = "users:\n- {cn: Bob Ray, inactive: true}\n"
    roster += "- {cn: Cyd Oak, email: [oak@new.example], inactive_email: [cyd@c.example]}\n"
    assert cc({"MAINTAINERS.yml": roster}) == ["Cyd Oak <oak@new.example>"]


def test_people_known_only_by_login_give_no_output(cc, project):
    rows = [json.loads(line) | {"addresses": {}} for line in (project / "h.jsonl").read_text().splitlines()]
    assert cc({"h.jsonl": "\n".join(map(json.dumps, rows))}) == []


@pytest.mark.parametrize(
    ("options", "is_found"), [("--find-maintainer-files --maintainer-path=.", True), ("# none", False)]
)
def test_each_boards_own_maintainers_file_is_read_where_the_project_says_so(cc, project, options, is_found):
    (project / "board/tank").mkdir(parents=True)
    files = {"board/tank/MAINTAINERS": f"TANK\nM:\t{ZOE}\nF:\tconfigs/tank*", ".get_maintainer.conf": options}
    assert (ZOE in cc(files | {"p.patch": patch("new", files=["configs/tank_defconfig"])})) == is_found


def test_a_keyword_may_look_at_the_subject_and_switch_case_halfway(cc):
    maintainers = f"TANK\nM:\t{ZOE}\nK:\t^Subject:.*(?i)tank\n"
    assert ZOE in cc({"MAINTAINERS": maintainers, "p.patch": patch("new", "[PATCH] Fill the TANK", ["x/a.c"])})
    assert ZOE not in cc({"p.patch": patch("new", "[PATCH] Fill it", ["x/tank.c"])})


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_maintainers_file_may_have_any_line_ends(cc, end):
    assert ZOE in cc({"MAINTAINERS": f"TANK{end}M:\t{ZOE}{end}F:\tpump/{end}"})


def test_a_maintainers_file_in_utf16_is_refused_by_name(usher, project):
    (project / "MAINTAINERS").write_text(f"TANK\nM:\t{ZOE}\nF:\tpump/\n", encoding="utf-16")
    done = usher("cc", "--history", "h.jsonl", "p.patch")
    assert (done.returncode, done.stderr) == (2, "usher: MAINTAINERS: not UTF-8 text. Save it as UTF-8\n")


def test_a_patch_for_an_area_that_the_history_lacks_goes_to_its_maintainers_alone(cc):
    assert cc({"MAINTAINERS": f"TANK\nM:\t{ZOE}\nF:\ttank/\n", "p.patch": patch("new", files=["tank/a.c"])}) == [ZOE]


def test_suggest_gives_the_same_people_with_reasons(cc, usher):
    maintainers = f"PUMP\nM:\t{ZOE}\nR:\t{ANN}\nL:\tpump@l.example\nF:\tpump/\n"
    lines = cc({"MAINTAINERS": maintainers, ".get_maintainer.ignore": BOB})
    assert ZOE in lines
    assert set(lines) <= {ZOE, CYD}
    answer = json.loads(usher("suggest", "--patch", "p.patch", "--history", "h.jsonl", "--json").stdout)["reviewers"]
    assert [each["name"] for each in answer] == [line.partition(" <")[0].strip('"') for line in lines]
    assert all(each["reason"] for each in answer)


@pytest.mark.parametrize("option", ["--cc-cmd", "--to-cmd"])
def test_git_send_email_accepts_the_output_for_a_series_with_a_cover_letter(project, option):
    if not Path(git(project, "--exec-path").strip(), "git-send-email").exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("git send-email is missing; install git-email")
    clone = project / "clone"
    commit(clone, "Start", {"MAINTAINERS": f"PUMP\nM:\t{ZOE}\nF:\tpump/\n", "docs/a": ""})
    commit(clone, "pump: seal", {"pump/a.c": "sealed\n"})
    git(clone, "format-patch", "--cover-letter", "-1", "-o", project / "out")
    command = ["env", f"XDG_CACHE_HOME={project}", *USHER, "cc", "--history", f"{project}/h.jsonl"]
    options = [
        "--dry-run",
        "--force",
        "--confirm=never",
        "--suppress-cc=author",
        f"--from={ANN}",
        "--to=pump@l.example",
    ]
    said = git(clone / "docs", "send-email", *options, f"{option}={shlex.join(command)}", project / "out", stdin=b"")
    cover, part = (set(re.findall("RCPT TO:<(.*)>", mail)) for mail in said.split("Dry-OK")[1:])
    assert {"pump@l.example", "bob@b.example", "zoe@z.example"} <= cover & part
    assert cover | part <= {"pump@l.example", "bob@b.example", "zoe@z.example", "cyd@c.example"}


@pytest.mark.parametrize("command", [["cc", "p.patch"], ["suggest", "--patch", "p.patch"], ["suggest", "pump/a.c"]])
def test_an_opt_out_in_the_database_holds_in_every_command_and_under_a_new_login(usher, project, command):
    history = read_history(project / "h.jsonl")
    bob = history[1].reviewers[0]
    history[1].ids = {bob: 5}
    database = open_database(f"sqlite:///{project / 'usher.db'}")
    database.migrate()
    known = StoredRepository(id=7, installation_id=1, account_id=2, full_name="a/b", private=False, since=START)
    database.transact(repositories.add, known)
    database.transact(changes.save, 7, history, from_github=False)
    assert bob in usher(*command, "--repo", "a/b").stdout
    database.transact(
        preferences.save, 2, [Preference(person_id=5, login="new", name=OPTED_OUT, value=1, said_at=START)]
    )
    database.engine.dispose()
    result = usher(*command, "--repo", "a/b")
    assert result.returncode == 0
    assert bob not in result.stdout
