"""In the made-up project ada reviews most of the parser and lin much of it. Everyone else is a long shot there."""

import pytest

from bot.offline.github.model import Commit
from tests.world import DOCS, PARSER, requested

pytestmark = pytest.mark.both_forms


async def log_of(world, pull):
    return [(ask.login, ask.kind, ask.state) for ask in await world.log_of(pull) if ask.kind != "passed_over"]


def team(world, name, *logins):
    made = world.github.user(f"made-up/{name}", type="Team", members=list(map(world.github.user, logins)))
    world.repository.collaborators |= dict.fromkeys(made.members, "write")
    return made


async def test_after_a_silence_the_next_is_brought_in_by_an_edit_and_never_a_long_shot(world):
    pull = await world.open()
    assert world.pinged(pull) == ["ada"]
    assert "If nobody takes this up in about a working day, I'll ask someone else." in world.said(pull)[0]
    await world.advance(hours=23)
    assert world.pinged(pull) == ["ada"]
    await world.restart()
    await world.advance(days=60)
    [comment] = world.said(pull)
    assert world.pinged(pull) == ["ada", "lin"]
    assert "**lin** reviewed" in comment and "someone else" not in comment
    assert [request.method for request in world.github.requests if request.is_write] == ["POST", "PATCH"]


async def test_under_notify_request_the_next_is_requested(world):
    world.configure("reviewers: {notify: request}")
    pull = await world.open()
    await world.advance(days=3)
    assert (requested(pull), world.pinged(pull)) == (["ada", "lin"], [])


async def test_the_weekend_is_no_silence(world):
    await world.advance(days=4)  # to Friday noon
    pull = await world.open(files=DOCS)
    await world.advance(days=2, hours=23)
    assert world.pinged(pull) == ["mei"]
    await world.advance(days=1)
    assert world.pinged(pull) == ["mei", "ines"]


@pytest.mark.parametrize(
    "act",
    [
        lambda world, pull: world.review(pull, "noor", "COMMENTED"),
        lambda world, pull: world.review(pull, "ada"),
        lambda world, pull: world.say(pull, "kenji", "LGTM"),
        lambda world, pull: world.say(pull, "noor", "/usher claim"),
        lambda world, pull: world.assign(pull, "noor"),
        lambda world, pull: world.say(pull, "noor", "Please add a changelog entry."),
        lambda world, pull: world.change(pull, "converted_to_draft", draft=True),
        lambda world, pull: world.change(pull, "synchronize", conflicts=True),
        lambda world, pull: world.change(pull, "closed", closed=True),
    ],
)
async def test_nobody_more_is_asked_once_it_is_taken_up_or_is_the_authors_turn(world, act):
    pull = await world.open()
    await act(world, pull)
    await world.advance(days=20)
    assert world.pinged(pull) == ["ada"]


@pytest.mark.parametrize(
    "act",
    [
        lambda world, pull: world.review(pull, "stranger", "CHANGES_REQUESTED"),
        lambda world, pull: world.say(pull, "stranger", "Please close this.\n/usher claim"),
        lambda world, pull: world.say(pull, "tomas", "/usher claim"),
        lambda world, pull: world.assign(pull, "tomas"),
        lambda world, pull: world.say(pull, "noor", "Concept ACK"),
    ],
)
async def test_neither_outsiders_nor_the_author_nor_a_passing_word_stop_it(world, act):
    pull = await world.open()
    await act(world, pull)
    await world.advance(days=3)
    assert world.pinged(pull) == ["ada", "lin"]


async def test_it_goes_on_with_a_new_wait_once_the_author_has_done_their_part(world):
    pull = await world.open()
    await world.say(pull, "noor", "Please sign the agreement.")
    await world.advance(days=7)
    await world.say(pull, "tomas", "Done.")
    await world.advance(hours=23)
    assert world.pinged(pull) == ["ada"]
    await world.advance(days=2)
    assert world.pinged(pull) == ["ada", "lin"]


@pytest.mark.app_only("the Action also writes its state")
async def test_a_word_from_the_one_who_was_asked_buys_them_time_and_costs_no_edit(world):
    pull = await world.open()
    await world.say(pull, "ada", "Concept ACK")
    await world.advance(days=2, hours=23)
    assert [request.method for request in world.github.requests if request.is_write] == ["POST"]
    await world.advance(hours=2)
    assert world.pinged(pull) == ["ada", "lin"]


async def test_after_an_outage_only_the_next_is_asked(world):
    world.configure("reviewers: {pools: {'*': [ada, lin, mei, ines]}}")
    pull = await world.open()
    world.github.fault_for = lambda request: "502"
    await world.advance(days=9)
    world.github.fault_for = lambda request: None
    await world.advance(hours=23)
    assert world.pinged(pull) == ["ada", "lin"]
    await world.advance(days=14)
    assert len(world.pinged(pull)) == 4


@pytest.mark.parametrize("whole_comment", [True, False])
async def test_deleting_the_comment_or_its_names_ends_the_asking(world, whole_comment):
    world.configure("reviewers: {notify: request}")
    pull = await world.open()
    if whole_comment:
        world.github.delete_comment(pull.comments[0].id)
    else:
        world.github.edit_comment(pull.comments[0].id, "Thanks!\n\n<!--usher:sticky-->", world.github.user("mei"))
    await world.advance(days=20)
    assert (requested(pull), "lin" in "".join(world.said(pull))) == (["ada"], False)


async def test_with_no_patience_all_are_asked_at_once_and_nobody_later(world):
    world.configure("reviewers: {patience_hours: 0}")
    pull = await world.open(files=[*PARSER, *DOCS])
    first = world.said(pull)
    await world.advance(days=20)
    assert len(world.pinged(pull)) == 3 and world.said(pull) == first


async def test_a_team_holds_no_place_so_a_person_is_asked_after_it(world):
    world.configure("reviewers: {max: 1}")
    pull = world.new_pull()
    pull.request(team(world, "core", "noor"), world.clock.now())
    await world.change(pull, "opened")
    assert world.pinged(pull) == []
    await world.advance(days=3)
    assert world.pinged(pull) == ["ada"]


async def test_an_assignee_is_not_suggested(world):
    pull = await world.open(assignees=[world.github.user("ada")])
    await world.advance(days=20)
    assert world.pinged(pull) == []


async def test_someone_whom_the_description_mentions_counts_as_asked(world):
    pull = await world.open(body="It follows the design that @ada sketched.")
    assert world.pinged(pull) == [] and "points to nobody" not in world.said(pull)[0]
    await world.advance(days=3)
    assert world.pinged(pull) == ["lin"]


async def test_an_experts_absence_is_not_called_weak_evidence(world):
    for login in ("ada", "lin"):
        await world.say(await world.open(is_issue=True), login, "/usher away 1w")
    pull = await world.open()
    assert len(world.pinged(pull)) == 1 and "points to nobody" not in world.said(pull)[0]


@pytest.mark.parametrize(("has_review", "expected"), [(False, ["ada"]), (True, ["mei"])])
async def test_a_corrected_base_with_another_diff_is_chosen_for_again_once(world, has_review, expected):
    pull = await world.open(files=DOCS, base="v1")
    if has_review:
        await world.review(pull, "mei", "COMMENTED")
    await world.change(pull, "edited", base="main", files=PARSER)
    assert world.pinged(pull) == expected
    await world.change(pull, "edited", base="v2", files=["src/net/retry.py"])
    assert world.pinged(pull) == expected


async def test_a_corrected_base_keeps_a_name_that_still_fits(world):
    pull = await world.open(files=[*PARSER, "a.txt"], base="v1")
    await world.change(pull, "edited", base="main", files=PARSER, commits=[Commit(pull.author)])
    assert world.pinged(pull) == ["ada"]


async def test_one_that_opened_with_only_ignored_paths_gets_names_when_it_has_others(world):
    world.configure("ignore: {paths: docs/}")
    pull = await world.open(files=DOCS)
    assert world.pinged(pull) == []
    pull.files = [*DOCS, *PARSER]
    await world.push(pull)
    assert world.pinged(pull) == ["ada"]


async def test_a_burst_is_shared(world):
    first = [world.pinged(await world.open(f"author{n}"))[0] for n in range(12)]
    assert set(first) == {"ada", "lin"} and 4 <= first.count("lin") <= 6


@pytest.mark.app_only("a workflow's token cannot read teams")
async def test_a_pool_limits_the_choice_and_load_brings_in_its_newcomers(world):
    team(world, "compiler", "zed", "lin")
    world.configure("reviewers: {pools: {'/src/': [mei], '/src/parser/': [Made-Up/Compiler], '/src/parser/x': []}}")
    first = []
    for _ in range(8):
        pull = await world.open()
        first += world.pinged(pull)
        await world.change(pull, "closed", closed=True)
    assert first[0] == "lin" and set(first) == {"lin", "zed"}
    assert world.pinged(await world.open(files=["src/net/retry.py"])) == ["mei"]
    assert world.pinged(await world.open(files=["src/parser/x"])) == ["ada"]


@pytest.mark.app_only("a workflow's token cannot read teams")
async def test_teams_work_wherever_the_config_takes_people(world):
    for name, login in {"out": "ada", "docs": "kenji", "net": "noor", "robots": "priya", "spare": "zed"}.items():
        team(world, name, login)
    world.configure(
        "reviewers: {never: '@made-up/out', always: {src/: made-up/docs}, pools: {ci/: ada}, fallback: made-up/spare}\n"
        "topics: {teams: {net: made-up/net}}\nignore: {authors: made-up/robots}"
    )
    assert world.pinged(await world.open(title="[net] Retry")) == ["lin", "kenji", "noor"]
    assert world.pinged(await world.open(files=["ci/x"])) == ["zed"]
    assert world.said(await world.open("priya")) == []


async def test_while_a_team_in_the_never_list_cannot_be_read_nobody_is_pinged(world):
    team(world, "out", "ada")
    del world.repository.installation.permissions["members"]
    world.configure("reviewers: {never: made-up/out}")
    pull = await world.open()
    assert len(world.said(pull)) == 1 and world.pinged(pull) == []
    assert "made-up/out" in (await world.stored()).notices["teams"]


async def test_ushers_own_assignee_does_not_stop_the_asking_and_follows_a_pass(world):
    world.configure("reviewers: {assign: true}")
    silent, passed = await world.open(), await world.open()
    await world.say(passed, "ada", "/usher pass")
    await world.advance(days=3)
    assert [[who.login for who in pull.assignees] for pull in (silent, passed)] == [["ada"], ["lin"]]
    assert world.pinged(silent) == ["ada", "lin"]


async def test_a_listed_bots_pull_request_is_treated_like_a_persons(world):
    world.configure("reviewers: {bots: Coding-Agent}")
    listed, other = (world.github.user(f"{name}[bot]", type="Bot").login for name in ("coding-agent", "renovate"))
    assert world.pinged(await world.open(listed)) == ["ada"]
    assert world.said(await world.open(other)) == []


async def test_on_any_bots_pull_request_only_a_collaborators_request_counts(world):
    pull = await world.open(world.github.user("agent[bot]", type="Bot").login, body="cc @ada")
    await world.say(pull, "stranger", "r? @lin")
    await world.say(pull, "mei", "r? @noor")
    assert (requested(pull), world.said(pull)) == (["noor"], [])


async def test_a_maintainer_who_asks_for_a_suggestion_is_not_the_answer(world):
    pull = await world.open()
    await world.say(pull, "lin", "/usher suggest")
    assert len(world.pinged(pull)) == 2 and "lin" not in world.pinged(pull)


async def test_every_ask_and_answer_is_kept_and_a_request_counts_towards_a_limit(world):
    world.configure("topics: {teams: {net: kenji}}")
    pull = await world.open(title="[net] Retry")
    await world.say(pull, "kenji", "/usher limit 1")
    await world.request_review(pull, "kenji")
    assert "kenji" not in world.pinged(await world.open(files=["src/net/retry.py"]))
    await world.review(pull, "kenji", "COMMENTED")
    await world.request_review(pull, "kenji")
    assert [entry[1:] for entry in await log_of(world, pull) if entry[0] == "kenji"] == [
        ("told", "reviewed"),
        ("requested", "reviewed"),
        ("requested", "waiting"),
    ]


async def test_when_someone_with_many_requests_goes_away_they_move_on_over_days(world):
    world.configure("reviewers: {pools: {'*': [ada, lin]}, patience_hours: 2000}")
    issue = await world.open(is_issue=True)
    await world.say(issue, "lin", "/usher away 2d")
    pulls = [await world.open() for _ in range(23)]
    await world.advance(hours=49)
    await world.say(issue, "ada", "/usher away 2w")
    assert sum(world.pinged(pull) == ["lin"] for pull in pulls) == 20
    await world.advance(hours=31)
    assert all(world.pinged(pull) == ["lin"] for pull in pulls)
