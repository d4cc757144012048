import pytest

from tests.world import DOCS, requested

pytestmark = pytest.mark.both_forms


@pytest.mark.parametrize(
    ("body", "people"),
    [
        ("cc @ada @noor", ["ada", "noor"]),
        ("cc @ada, @noor", ["ada", "noor"]),
        ("CC @ada", ["ada"]),
        ("cc: @ADA", ["ada"]),
        ("Some text.\r\n\r\nCC: @ada, @noor and @kenji.", ["ada", "noor", "kenji"]),
        ("@ada, please review", ["ada"]),
        ("r? @ada", ["ada"]),
        ("gcc @ada", []),
        ("`cc @ada`", []),
        ("```\ncc @ada\n```", []),
        ("> cc @ada", []),
        ("<!-- cc @ada -->", []),
        ("cc @noor/team", []),
        ("thanks @ada", []),
        ("cc @tomas @nobody-here @sven @ada", ["ada"]),
    ],
)
async def test_cc_lines_in_the_description_become_requests(world, body, people):
    assert requested(await world.open(files=DOCS, body=body)) == people


@pytest.mark.parametrize(("commenter", "people"), [("tomas", ["noor"]), ("kenji", ["noor"]), ("sven", []), (None, [])])
async def test_in_a_comment_only_the_author_and_collaborators_count(world, commenter, people):
    pull = await world.open()
    await world.say(pull, commenter, "cc @noor")
    await world.push(pull)
    assert requested(pull) == people


async def test_ushers_own_cc_line_requests_nobody(world):
    pull = await world.open()
    await world.push(pull)
    assert world.pinged(pull)
    assert requested(pull) == []


async def test_when_the_author_has_named_reviewers_usher_waits_for_them(world):
    one, enough = await world.open(body="cc @ada"), await world.open(body="cc @mei @noor @kenji @ines")
    assert world.pinged(one) == world.pinged(enough) == []
    assert "Asked already: ada" in world.said(one)[0]
    await world.advance(days=3)
    assert (world.pinged(one), world.pinged(enough)) == (["lin"], [])


async def test_an_edit_acts_only_on_what_is_new(world):
    pull = await world.open(body="r? @noor")
    pull.requested.clear()
    await world.change(pull, "edited", title="Another title")
    assert requested(pull) == []
    await world.change(pull, "edited", body="r? @noor\n\ncc @kenji")
    assert requested(pull) == ["kenji"]


async def test_those_who_have_reviewed_or_are_requested_are_skipped(world):
    pull = await world.open(requested=[world.github.user("noor")])
    await world.review(pull, "kenji")
    await world.say(pull, "tomas", "cc @NOOR @Kenji")
    assert not any(request.path.endswith("requested_reviewers") for request in world.github.requests)


async def test_the_cap_opt_outs_and_absences_bind_cc_lines(world):
    other = await world.open(files=DOCS)
    await world.say(other, "ada", "/usher optout")
    await world.say(other, "lin", "/usher away 1w")
    world.configure("reviewers: {max: 2}")
    pull = await world.open(body="cc @ada @lin @noor @kenji @mei")
    await world.say(pull, "tomas", "cc @ines")
    assert requested(pull) == ["noor", "kenji"]


async def test_a_draft_waits_and_a_closed_pull_request_requests_nobody(world):
    pull = await world.open(draft=True, body="cc @noor")
    assert requested(pull) == []
    await world.change(pull, "ready_for_review", draft=False)
    pull.closed = True
    await world.say(pull, "tomas", "cc @kenji")
    assert requested(pull) == ["noor"]


@pytest.mark.app_only("a workflow's token cannot read teams")
async def test_a_team_is_requested_once_and_only_by_a_collaborator(world):
    world.github.user("made-up/core", type="Team")
    assert requested(await world.open("tomas", body="cc @made-up/core")) == []
    pull = await world.open("kenji", body="cc @made-up/core")
    assert requested(pull) == ["made-up/core"]
    pull.requested.clear()  # as GitHub does when a member approves
    await world.review(pull, "ada")
    await world.push(pull)
    assert requested(pull) == []


async def test_without_the_permission_for_teams_it_says_so_and_asks_the_rest(world):
    team = world.github.user("made-up/core", type="Team")
    del world.repository.installation.permissions["members"]
    await world.restart()
    pull = await world.open("kenji", body="cc @made-up/core @noor")
    assert requested(pull) == ["noor"]
    assert "`members: read`" in world.said(pull)[0]
    pull.request(team, world.clock.now())
    await world.push(pull)


async def test_it_can_be_switched_off(world):
    world.configure("cc_lines: false")
    assert requested(await world.open(body="cc @noor")) == []
