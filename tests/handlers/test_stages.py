import pytest

from bot.store import inbox

pytestmark = pytest.mark.both_forms

REVIEW, AUTHOR, MERGE = "waiting-on-review", "waiting-on-author", "ready-to-merge"


@pytest.fixture(autouse=True)
def stages_on(world):
    world.configure("stages: on")


async def play(world, pull, move):
    """A move is `push`, or a login, an optional review state or `inline`, a colon and some words."""
    who, _, words = move.partition(":")
    login, _, kind = who.partition(" ")
    if move == "push":
        await world.push(pull)
    elif kind == "inline":
        await world.say_inline(pull, login, words.strip())
    elif kind == "requests":
        await world.request_review(pull, words.strip(), by=login)
    else:
        await (world.review(pull, login, kind, words.strip()) if kind else world.say(pull, login, words.strip()))


@pytest.mark.parametrize(
    ("moves", "stage"),
    [
        ([], REVIEW),
        (["ada COMMENTED: Add a test and rename this."], AUTHOR),
        (["ada COMMENTED:"], AUTHOR),
        (["ada: Please rebase."], AUTHOR),
        (["ada: Please rebase.", "push"], REVIEW),
        (["ada inline: Why a list?"], AUTHOR),
        (["ada inline: Why a list?", "tomas inline: It keeps the order."], REVIEW),
        (["ada inline: Why a list?", "tomas inline: True, I'll change it.", "tomas: Odd that it worked."], AUTHOR),
        (["ada CHANGES_REQUESTED: Why not X?", "tomas: X breaks Y, so I kept it."], REVIEW),
        (["ada CHANGES_REQUESTED:", "tomas: /usher why"], AUTHOR),
        (["ada CHANGES_REQUESTED:", "tomas requests: ada"], REVIEW),
        (["ada CHANGES_REQUESTED:", "lin APPROVED:"], AUTHOR),
        (["ada CHANGES_REQUESTED:", "push", "lin APPROVED:"], REVIEW),
        (["ada CHANGES_REQUESTED:", "push", "ada APPROVED:"], MERGE),
        (["ada APPROVED:", "lin inline: nit: a shorter name?", "tomas: Thanks!"], MERGE),
        (["ada APPROVED:", "lin: This needs a rebase."], AUTHOR),
        (["ada APPROVED:", "push"], REVIEW),
        (["ada APPROVED: LGTM apart from the nits."], AUTHOR),
        (["tomas requests: lin", "ada APPROVED:"], REVIEW),
        (["tomas: cc @lin", "ada APPROVED:"], MERGE),
        (["ada: utACK 1234abc"], MERGE),
        (["ada: Concept ACK"], REVIEW),
        (["ada: @lin what do you think?"], REVIEW),
        (["ada: r? @noor"], REVIEW),
        (["stranger APPROVED:"], REVIEW),
        (["stranger: Please close this."], REVIEW),
    ],
)
async def test_one_label_says_whose_turn_it_is(world, moves, stage):
    pull = await world.open(labels=["bug"])
    for move in moves:
        await play(world, pull, move)
    assert pull.labels == ["bug", stage]


async def test_it_is_off_unless_configured(world):
    world.configure("")
    assert (await world.open()).labels == []


async def test_a_resolved_thread_asks_for_nothing(world):
    pull = await world.open()
    await world.say_inline(pull, "ada", "Why a list?")
    pull.threads[0].is_resolved = True
    await world.change(pull, "edited")
    assert pull.labels == [REVIEW]


async def test_an_ack_in_a_comment_does_not_let_anyone_merge(world):
    world.configure("stages:\nmerge:")
    pull = await world.open()
    await world.say(pull, "ada", "LGTM")
    await world.say(pull, "ada", "/usher merge")
    assert (pull.labels, pull.merged_at) == ([MERGE], None)


async def test_a_conflict_is_found_within_a_day_and_stands_while_github_is_unsure(world):
    pull = await world.open()
    await world.review(pull, "ada")
    pull.conflicts = True
    await world.advance(days=1)
    pull.is_merge_tested = False
    await world.change(pull, "edited")
    assert pull.labels == [AUTHOR]


async def test_a_draft_is_the_authors_and_a_closed_one_has_no_stage(world):
    pull = await world.open(draft=True)
    assert pull.labels == [AUTHOR]
    await world.change(pull, "ready_for_review", draft=False)
    assert pull.labels == [REVIEW]
    await world.merge(pull, "ada")
    assert pull.labels == []


async def test_a_persons_own_label_stands_until_the_next_move_and_reminders_follow_it(world):
    world.configure("stages:\nreminders:")
    pull = await world.open()
    pull.add_label(AUTHOR, world.github.user("ada"))
    await world.change(pull, "labeled", "ada")
    await world.advance(days=8)
    assert pull.labels == [AUTHOR] and "@tomas" in world.said(pull)[-1]
    await world.push(pull)
    assert pull.labels == [REVIEW]


async def test_a_label_that_a_person_removes_stays_off_until_the_next_move(world):
    pull = await world.open()
    await world.change(pull, "unlabeled", "ada", labels=[])
    await world.advance(days=3)
    assert pull.labels == []
    await world.push(pull)
    assert pull.labels == [REVIEW]


async def test_the_names_can_be_set_and_changed(world):
    pull = await world.open()
    world.configure("stages: {waiting-on-review: 'S: needs/review?', waiting_on_author: '⏳ #author'}")
    await world.change(pull, "edited")
    assert pull.labels == ["S: needs/review?"]
    await world.say(pull, "ada", "Please rebase.")
    assert pull.labels == ["⏳ #author"]


@pytest.mark.app_only("it is about the server's inbox")
async def test_a_label_that_could_not_be_written_is_decided_again_and_timers_do_not_pile_up(world):
    world.github.fault_for = lambda request: "502" if "/labels" in request.path else None
    pull = await world.open()
    await world.review(pull, "ada")
    await world.advance(days=4)
    assert len(await world.services.database.read(inbox.failing)) < 10
    world.github.fault_for = lambda request: None
    await world.advance(minutes=20)
    assert [event.label for event in pull.timeline if event.label] == [MERGE]
