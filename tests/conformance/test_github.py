"""Against real webhook payloads, a real history and GitHub's GraphQL schema."""

import gzip
import json
import os
import re
from collections import Counter
from pathlib import Path

import graphql
import pytest

from bot.github import queries
from bot.github.deliveries import Delivery
from bot.history.jsonl import read_history
from bot.offline.github.graph import Answer
from bot.offline.github.model import Check, Commit, PullEvent, Review, Run
from bot.offline.replay.player import Given, Player
from bot.offline.replay.recordings import read_recordings
from handlers import FEATURES

SHARED = Path(os.environ["SHARED"])
PAYLOADS = sorted(SHARED.glob("webhooks/*/*.json"))
DOCUMENTS = [text for name, text in vars(queries).items() if name.isupper() and not name.startswith("_")]
DOCUMENTS += [queries.files(2), queries.profiles(3)]


@pytest.fixture(scope="module")
def schema():
    return graphql.build_schema((SHARED / "github-schema.graphql").read_text(), assume_valid=True)


@pytest.mark.parametrize("path", PAYLOADS, ids=lambda path: f"{path.parent.name}/{path.name}")
async def test_each_payload_is_recognised_accepted_by_the_server_and_replayed(world, path):
    [recorded] = read_recordings([path])
    assert recorded.entry.event == path.parent.name
    assert await world.send(Delivery(recorded.entry.event, recorded.entry.payload)) == 202
    [played] = [each async for each in Player(FEATURES, Given()).play([recorded])]
    assert played.failures == []
    if path.parent.name == "pull_request" and path.name.startswith("opened"):
        assert len(played.writes) == 1


def test_the_whole_folder_replays_in_one_run(usher):
    result = usher("replay", SHARED / "webhooks")
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("── ") == len(PAYLOADS) > 100


@pytest.mark.parametrize("folder", ["src/relay/", "docs/"])
def test_a_real_pull_request_gets_recent_reviewers_of_its_code(usher, tmp_path, folder):
    history = SHARED / "histories/tvm.jsonl.gz"
    known = [change for change in read_history(history) if f"{change.merged_at:%Y-%m-%d}" < "2020-01-22"]
    there = [change for change in known if any(path.startswith(folder) for path in change.files)]
    payload = json.loads((SHARED / "webhooks/pull_request/opened.payload.json").read_text())
    payload["pull_request"] |= {"number": 99_999, "created_at": "2020-01-22T00:00:00Z", "title": "A change"}
    files = [path for path in there[-1].files if path.startswith(folder)]
    (tmp_path / "opened.json").write_text(json.dumps({"payload": payload, "files": files}))
    [write] = map(json.loads, usher("replay", "opened.json", "--history", history, "--json").stdout.splitlines())
    reasons = dict(re.findall(r"- \*\*(\w+)\*\* (.*)", write["body"]["body"]))
    assert 1 <= len(reasons) <= 3
    assert reasons.keys() <= {reviewer for change in there[-60:] for reviewer in change.reviewers}
    assert all(f"`{folder}" in reason for reason in reasons.values())


def test_a_real_projects_deliveries_replay_with_at_most_one_unprompted_comment_a_pull_request(usher, tmp_path):
    deliveries = gzip.decompress((SHARED / "timelines/secp256k1.recording.jsonl.gz").read_bytes())
    (tmp_path / "recording.jsonl").write_bytes(deliveries)
    assert deliveries.count(b"\n") == 9632
    history = SHARED / "timelines/secp256k1.history.jsonl.gz"
    result = usher("replay", "recording.jsonl", "--history", history, "--json", timeout=600)
    assert result.returncode == 0, result.stderr[-2000:]
    writes = map(json.loads, result.stdout.splitlines())
    comments = Counter(w["path"] for w in writes if w["method"] == "POST" and w["path"].endswith("/comments"))
    assert len(comments) > 450
    assert set(comments.values()) == {1}


@pytest.mark.parametrize("document", DOCUMENTS, ids=lambda document: document.split("(")[0])
def test_each_query_is_valid_and_pages_every_list(schema, document):
    parsed = graphql.parse(document)
    assert graphql.validate(schema, parsed) == []

    class Connections(graphql.Visitor):
        def enter_field(self, node, _key, _parent, _path, ancestors):
            if node.name.value == "nodes":
                [size] = [each.value for each in ancestors[-2].arguments if each.name.value in ("first", "last")]
                assert isinstance(size, graphql.VariableNode) or 1 <= int(size.value) <= 100

    graphql.visit(parsed, Connections())


def as_github_would_send(schema, document, variables, data):
    """Runs the query on the real schema, with the offline answer as the only source of values."""

    def value_of(source, info, **_):
        return source[info.path.key]

    def type_of(source, info, abstract):
        by_field = {"text": "Blob", "conclusion": "CheckRun", "state": "StatusContext"}
        return source.get("type") or next((name for field, name in by_field.items() if field in source), "Commit")

    result = graphql.execute_sync(
        schema, graphql.parse(document), data, variable_values=variables, field_resolver=value_of, type_resolver=type_of
    )
    assert result.errors is None
    return result.data


async def test_the_offline_githubs_answers_have_exactly_the_shape_that_the_schema_gives(schema, world):
    github, repository = world.github, world.repository
    github.add_repository("made-up/.github", files={".github/usher.yml": "welcome:"})
    world.configure("merge:\ntopics: {teams: {net: kenji}}")
    repository.files["CODEOWNERS"], repository.has_merge_queue, github.user("lin").busy = "* @ada", True, True
    await world.open(is_issue=True, title="[net]")
    pull = world.new_pull(
        labels=["net"], commits=[Commit(github.user("olu")), Commit(None)] * 11, renames={"src/parser/lexer.py": "a"}
    )
    for reviewer in (
        github.user("made-up/core", type="Team"),
        github.user("copilot[bot]", type="Bot"),
        github.user("mei"),
    ):
        pull.request(reviewer, world.clock.now())
    pull.withdraw(github.user("mei"), world.clock.now())
    pull.timeline += [
        PullEvent(kind, pull.created_at, actor=pull.author)
        for kind in ("ReadyForReviewEvent", "ReopenedEvent", "HeadRefForcePushedEvent")
    ]
    pull.reviews.append(Review(None, "COMMENTED", pull.head, world.clock.now()))
    github.add_comment(repository.pulls[80], None, "By a deleted account")
    repository.runs[pull.head], repository.protected_branches = [run := Run(1, 1, "success")], {"main"}
    for check in (Check("job", url="https://ci.example", run=run), Check("other"), Check("status", is_status=True)):
        github.add_check(repository, pull.head, check)
    pull.title, pull.body, pull.base, pull.base = "Edited", "Edited", "other", "main"
    repository.files[".github/workflows/test.yml"] = ""
    await world.say(untested := world.new_pull(), "ada", "Looking.")
    await world.review(untested, "ada")
    await world.say(untested, "ada", "/usher merge")
    await world.open()
    await world.change(pull, "opened")
    await world.review(pull, "ada")
    await world.say(pull, "ada", "/usher merge")
    assert pull.queued

    sent = [request for request in github.requests if not request.path.startswith("/")]
    assert {request.path for request in sent} == {document.split()[1].split("(")[0] for document in DOCUMENTS}
    for request in sent:
        document, variables = request.body["query"], request.body["variables"]
        data = Answer(github, repository.installation, variables).to(request.path)["data"]
        assert as_github_would_send(schema, document, variables, data) == data
