import json
import os
import subprocess

import pytest
from msgspec.structs import replace

from bot.evaluation.backtest import backtest
from bot.history.jsonl import write_history
from bot.pages.rendering import render
from tests.history.clones import git
from tests.ranking.made_up import change, project


@pytest.fixture
def history(tmp_path):
    write_history(tmp_path / "history.jsonl", project(120))
    return "history.jsonl"


def test_it_prints_the_scores_and_writes_the_predictions_and_the_report(usher, history, tmp_path):
    done = usher("backtest", history, "--predictions", "p.jsonl", "--html", "report.html")

    expected = backtest(project(120))
    rows = {line[:18].strip(): line[18:].split() for line in done.stdout.splitlines()}
    assert rows["Usher"][0] == f"{expected.scores['Usher'].top1:.1%}"
    assert rows["In turn"][1] == f"{expected.posted.names:.2f}"
    assert {"Busiest reviewer", "Recent authors", "Three at once"} < rows.keys()
    lines = map(json.loads, (tmp_path / "p.jsonl").read_text().splitlines())
    assert list(lines) == [
        {
            "number": number,
            "ranking": ranking,
            "asks": [{"person": a.person, "after_hours": a.after_hours} for a in asks],
        }
        for number, ranking, asks in expected.predictions
    ]
    page = (tmp_path / "report.html").read_text()
    assert page.count("<figure") == 2
    assert not any(outside in page for outside in ("src=", "href=", "url(", "<script"))


def test_json_holds_the_figures(usher, history):
    figures = json.loads(usher("backtest", history, "--last", 20, "--json").stdout)

    assert (figures["changes"], figures["scored"]) == (120, 20)
    assert figures["scores"]["Usher"].keys() == {"top1", "top3", "top5", "mrr"}


def test_a_clone_with_no_reviewers_says_so_and_shows_what_authorship_gives(usher, tmp_path):
    git(tmp_path, "init", "-b", "main", "clone")
    for day, name in enumerate(["Ada Ash", "Lin Low", "Ada Ash"], 1):
        (tmp_path / "clone" / "a.py").write_text(str(day))
        git(tmp_path / "clone", "add", "a.py")
        person = ["-c", f"user.name={name}", "-c", f"user.email={name[:3]}@example.org"]
        dates = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], f"2024-01-0{day}T00:00:00Z")
        subprocess.run(["git", *person, "commit", "-qm", "Mend"], cwd=tmp_path / "clone", env=os.environ | dates)

    done = usher("backtest", "--git", "clone")

    assert done.returncode == 0
    assert "suggestions go by authorship" in done.stdout
    assert "Lin Low wrote 1 of the last 2 changes to a.py" in done.stdout


def test_an_empty_history_gets_an_answer_and_a_report(usher, tmp_path):
    (tmp_path / "empty.jsonl").touch()

    done = usher("backtest", "empty.jsonl", "--html", "report.html")

    assert (done.returncode, done.stdout) == (0, "Nothing to score: this history holds no merged changes.\n")
    assert "no merged changes" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--predictions", "history.jsonl"], "history.jsonl: is the history itself"),
        (["--html", "absent/report.html"], "the folder absent does not exist"),
        (["--weights", "history.jsonl"], "history.jsonl: not weights"),
        (["--weights", "old.json"], "does not fit this version"),
    ],
)
def test_bad_input_is_refused_in_one_line(usher, history, tmp_path, words, cause):
    (tmp_path / "old.json").write_text('{"gist": [[1]]}')

    done = usher("backtest", history, *words)

    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


def test_what_users_wrote_stays_text_in_the_report():
    markup = "<img>"
    changes = [replace(change(n, f"{markup}/a", [markup]), title=markup) for n in range(30)]

    page = render("report.html", result=backtest(changes), name=markup)

    assert markup not in page
    assert "<code>&lt;img&gt;/</code>" in page
