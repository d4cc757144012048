"""Usher's queries and the offline GitHub's answers, against GitHub's GraphQL schema. Run by `make schema`."""

import os
import re
from pathlib import Path

import graphql
import pytest

from bot.github import queries
from bot.github.owners import repositories_with_open_pulls
from bot.github.remote import Remote
from bot.github.token import ReadOnlyClient
from bot.offline.github.api import PERSONAL_TOKEN
from bot.offline.github.graph import Answer
from bot.offline.github.model import BranchRule, Check, Commit, PullEvent, Review, Run
from bot.waits_reader import read_waits
from tests.action_world import ActionWorld

ROOT = Path(__file__).parents[2]
# Each public name of the module is a query, or a function that builds one for a number of items.
DOCUMENTS = [
    value(3) if callable(value) else value
    for name, value in vars(queries).items()
    if not name.startswith("_") and name not in ("cache", "numbered", "PREFERENCES_LABEL", "TEAM_NAME", "T", "TypeVar")
]


def name_of(document):
    return graphql.parse(document).definitions[0].name.value


@pytest.fixture(scope="module")
def schema():
    return graphql.build_schema(Path(os.environ["GITHUB_SCHEMA"]).read_text(encoding="utf-8"), assume_valid=True)


def test_every_query_in_the_source_is_a_public_name_of_the_queries_module():
    source = "".join(file.read_text() for package in ("bot", "handlers") for file in (ROOT / package).rglob("*.py"))
    written = re.findall(r"""["']\s*(?:query|mutation)\b\s*(\w*)\s*[({]""", source)
    assert sorted(written) == sorted(map(name_of, DOCUMENTS))


@pytest.mark.parametrize("document", DOCUMENTS, ids=name_of)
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
        by_field = {"text": "Blob", "entries": "Tree", "conclusion": "CheckRun", "state": "StatusContext"}
        if abstract.name == "RuleParameters":
            return "PullRequestParameters"
        return source.get("type") or next((name for field, name in by_field.items() if field in source), "Commit")

    result = graphql.execute_sync(
        schema, graphql.parse(document), data, variable_values=variables, field_resolver=value_of, type_resolver=type_of
    )
    assert result.errors is None
    return result.data


async def test_the_offline_githubs_answers_have_exactly_the_shape_that_the_schema_gives(schema, world, tmp_path):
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
    pull.assign(github.user("noor"), pull.author)
    pull.add_label("docs", pull.author)
    github.add_inline_comment(pull, pull.author, "A note")
    pull.withdraw(github.user("mei"), world.clock.now())
    pull.timeline += [
        PullEvent(kind, pull.created_at, actor=pull.author)
        for kind in ("ReadyForReviewEvent", "ConvertToDraftEvent", "ReopenedEvent", "HeadRefForcePushedEvent")
    ]
    pull.reviews.append(Review(None, "COMMENTED", pull.head, world.clock.now()))
    github.add_comment(repository.pulls[80], None, "By a deleted account")
    repository.runs[pull.head], repository.protected_branches = [run := Run(1, 1, "success")], {"main": BranchRule()}
    for check in (Check("job", url="https://ci.example", run=run), Check("other"), Check("status", is_status=True)):
        github.add_check(repository, pull.head, check)
    pull.title, pull.body, pull.base, pull.base = "Edited", "Edited", "other", "main"
    repository.files[".github/workflows/test.yml"] = ""
    await world.say(untested := world.new_pull(), "ada", "Looking.")
    await world.review(untested, "ada")
    await world.say(untested, "ada", "/usher merge")
    failing = await world.open(body=f"Depends on #{untested.number}, #81 and #9999", base="strict")
    repository.protected_branches["strict"] = BranchRule(2, is_of_a_ruleset=True)
    failing.dismiss(None, failing.author)
    await world.report_check(failing, "tests", "FAILURE")
    await world.change(failing, "edited")
    await world.change(pull, "opened")
    await world.review(pull, "ada")
    await world.say(pull, "ada", "/usher merge")
    assert pull.queued
    world.configure("reviewers: {newcomer_pulls: 1, require_labels: [net]}")
    await world.change(await world.open("newbie", body="Fixes #81"), "closed", closed=True)
    await world.open("newbie")

    action = ActionWorld(tmp_path)
    action.clock, action.github, action.repository, action.transport = world.clock, github, repository, github
    await action.install()
    github.delete_comment(github.add_comment(greeted := await action.open(), None, "Hello").id)
    github.add_inline_comment(greeted, greeted.author, "A note")
    await action.say(greeted, "kenji", "/usher optout")
    await action.review(greeted, "ada")
    greeted.is_merge_tested = False
    await world.say(untested, "ada", "/usher queue")

    greeted.remove_label("docs", greeted.author)
    github.react(greeted, greeted.author, "heart")
    world.fail_next("502", lambda request: request.path == "Thread")  # so that it is read in parts
    await action.say(greeted, "tomas", "/usher why")

    client = ReadOnlyClient(github, "http://127.0.0.1", world.clock, PERSONAL_TOKEN)
    await repositories_with_open_pulls(client, "made-up")
    await read_waits(remote := Remote(client, repository.full_name), None)
    await remote.pulls_from("patch-1")

    sent = [request for request in github.requests if not request.path.startswith("/")]
    assert {request.path for request in sent} == set(map(name_of, DOCUMENTS))
    for request in sent:
        document, variables = request.body["query"], request.body["variables"]
        data = Answer(github, repository.installation, request.body).to(request.path)["data"]
        assert as_github_would_send(schema, document, variables, data) == data
