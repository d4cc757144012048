import pytest

from tests.world import DOCS, requested

pytestmark = pytest.mark.both_forms


async def test_a_pass_asks_the_next_at_once_and_is_for_good(world):
    world.configure("reviewers: {max: 1, notify: request}")
    pull = await world.open()
    said = await world.say(pull, "ada", "/usher pass")
    assert (said.reactions, requested(pull), len(world.said(pull))) == (["+1"], ["lin"], 1)
    await world.say(pull, "mei", "cc @ada")
    await world.say(pull, "sven", "/usher why")
    assert requested(pull) == ["lin"] and "**ada** passed" in world.said(pull)[-1]
    assert "ada has passed on this one" in world.said(pull)[1]


async def test_passes_reach_one_best_guess_and_then_the_comment_says_so(world):
    pull = await world.open()
    for _ in range(3):
        [asked] = world.pinged(pull)
        await world.say(pull, asked, "/usher pass")
    assert asked not in ("ada", "lin") and world.pinged(pull) == []
    assert "No other available reviewer" in world.said(pull)[0]


@pytest.mark.parametrize(("login", "verb"), [("noor", "pass"), ("stranger", "pass"), ("stranger", "claim")])
async def test_those_who_have_no_part_in_it_are_refused(world, login, verb):
    pull = await world.open()
    assert (await world.say(pull, login, f"/usher {verb}")).reactions == ["confused"]
    assert world.pinged(pull) == ["ada"]


@pytest.mark.parametrize("take", ["/usher claim", "Can you add a test?"])
async def test_someone_who_took_it_up_can_still_pass(world, take):
    pull = await world.open()
    await world.say(pull, "ada", take)
    await world.say(pull, "ada", "/usher pass")
    assert world.pinged(pull) == ["lin"]


async def test_a_reviewers_r_question_mark_hands_it_over_each_time(world):
    world.configure("reviewers: {max: 1, notify: request, assign: true}\nreminders:")
    pull = await world.open()
    for speaker, successor in (("ada", "noor"), ("noor", "kenji"), ("kenji", "mei")):
        await world.say(pull, speaker, f"r? @{successor}")
        assert requested(pull) == [who.login for who in pull.assignees] == [successor]
    await world.advance(days=8)
    assert world.pinged(pull) == ["mei"]


@pytest.mark.parametrize(("login", "text"), [("ada", "cc @noor"), ("tomas", "r? @noor")])
async def test_a_cc_or_the_authors_request_adds_someone_and_hands_nothing_over(world, login, text):
    world.configure("reviewers: {notify: request}")
    pull = await world.open()
    await world.say(pull, login, text)
    assert requested(pull) == ["ada", "noor"]


@pytest.mark.parametrize(("swapped_for", "expected"), [(None, ["lin"]), ("noor", ["noor"])])
async def test_a_dropped_request_moves_it_on_unless_it_was_swapped(world, swapped_for, expected):
    world.configure("reviewers: {notify: request}")
    pull = await world.open()
    await world.advance(hours=1)
    if swapped_for:
        await world.request_review(pull, swapped_for, by="mei")
    pull.withdraw(world.github.user("ada"), world.clock.now())
    await world.change(pull, "review_request_removed", "mei")
    assert requested(pull) == expected


@pytest.mark.parametrize("command", ["away 2w", "optout"])
@pytest.mark.app_only("the Action serves one repository")
async def test_going_away_anywhere_moves_on_all_that_waits_for_them(world, command):
    pulls = [await world.open(), await world.open(repository=(other := world.add_project("made-up/other")))]
    await world.say(await world.open(files=DOCS, repository=other), "ada", f"/usher {command}")
    assert [world.pinged(pull) for pull in pulls] == [["lin"], ["lin"]]


async def test_someone_who_opted_out_and_reviews_unasked_still_has_it(world):
    pull = await world.open()
    await world.say(pull, "noor", "/usher optout")
    await world.review(pull, "noor", "COMMENTED")
    await world.push(pull)
    await world.advance(days=20)
    assert world.pinged(pull) == ["ada"]


REASONS = {"away 2w": "is away", "optout": "has opted out", "limit 0": "is at their limit", "help": "is left out"}


@pytest.mark.parametrize("command", REASONS)
@pytest.mark.parametrize("how", ["description", "request at opening", "comment", "later request"])
async def test_whoever_asks_for_someone_unavailable_is_told_and_another_is_asked(world, how, command):
    world.configure("reviewers: {never: noor}" if command == "help" else "")
    await world.say(await world.open(is_issue=True), "noor", f"/usher {command}")
    early = {"description": {"body": "r? @noor"}, "request at opening": {"requested": [world.github.user("noor")]}}
    pull = await world.open(**early.get(how, {}))
    if how == "comment":
        await world.say(pull, "tomas", "r? @noor")
    elif how == "later request":
        await world.request_review(pull, "noor", by="mei")
    await world.push(pull)

    assert "".join(world.said(pull)).count(f"noor {REASONS[command]}") == 1
    assert len(world.said(pull)) == 1 + (how == "comment")
    assert world.pinged(pull) == {"comment": ["ada", "lin"], "later request": ["ada", "lin", "mei"]}.get(how, ["ada"])


async def test_a_request_does_not_count_against_the_limit_that_it_fills(world):
    await world.say(await world.open(is_issue=True), "noor", "/usher limit 1")
    pull = await world.open(body="r? @noor")
    await world.push(pull)
    assert (requested(pull), world.pinged(pull)) == (["noor"], [])


async def test_commands_and_cc_lines_count_in_review_threads_and_summaries(world):
    world.configure("merge:")
    pull = await world.open()
    inline = await world.say_inline(pull, "ada", "/usher pass")
    assert (inline.reactions, world.pinged(pull)) == (["+1"], ["lin"])
    await world.review(pull, "lin", "APPROVED", "cc @noor")
    assert requested(pull) == ["noor"]
    assert (await world.say_inline(pull, "lin", "/usher merge")).reactions == ["confused"]
    assert not pull.merged_at


async def test_later_cc_lines_stay_within_the_cap(world):
    world.configure("reviewers: {max: 2}")
    pull = await world.open(requested=[world.github.user("ines")])
    for login in ("noor", "kenji", "mei"):
        await world.say(pull, "tomas", f"cc @{login}")
    assert requested(pull) == ["ines", "noor"]


@pytest.mark.parametrize("failing", ["PATCH", "POST"])
async def test_a_write_that_fails_loses_no_hand_over_and_adds_none(world, failing):
    world.configure("reviewers: {pools: {'*': [ada, lin, mei, ines]}}")
    await world.say(await world.open(is_issue=True), "noor", "/usher away 1w")
    asked, passed = await world.open(), await world.open(files=DOCS)
    await world.say(passed, "mei", "Please add a test.")
    world.github.fault_for = lambda request: "502" if request.is_write and request.method == failing else None
    await world.say(asked, "tomas", "r? @noor")
    await world.say(passed, "mei", "/usher pass")
    world.github.fault_for = lambda request: None
    await world.advance(minutes=20)
    assert (world.pinged(asked), world.pinged(passed)) == (["ada", "lin"], ["ines"])
    assert "noor is away" in world.said(asked)[1]


@pytest.mark.parametrize("after_a_pass", [False, True])
@pytest.mark.parametrize("line", ["r? @lin", "cc @lin"])
async def test_naming_someone_who_is_away_is_answered_and_explained_once(world, line, after_a_pass):
    await world.say(await world.open(draft=True), "lin", "/usher away 2w")
    pull = await world.open()
    if after_a_pass:
        await world.say(pull, "ada", "/usher pass")
    await world.say(pull, "tomas", line)
    assert "lin is away" in world.said(pull)[-1]
    await world.say(pull, "tomas", "/usher why")
    assert world.said(pull)[-1].count("**lin**") == 1 and world.said(pull)[-1].count("**ada**") == 1
