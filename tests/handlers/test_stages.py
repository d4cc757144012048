from datetime import timedelta

import pytest

from bot.offline.github.model import Commit
from bot.offline.github.webhooks import about_pull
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
        (["ada APPROVED:", "lin: I tried my steps again and still got the crash."], AUTHOR),
        (["ada APPROVED:", "lin: It still crashes.", "tomas: That is another bug, see the issue."], MERGE),
        (["lin: Why is this a list?", "ada APPROVED:"], AUTHOR),
        (["ada: Why is this a list?", "ada APPROVED:"], MERGE),
        (
            ["lin: Why is the Windows job slow?", "ada: > Why is the Windows job slow?\n\nIt is the same on main."],
            REVIEW,
        ),
        (["ada APPROVED:", "ada: A set might be better here."], MERGE),
        (["ada APPROVED: utACK\n\nBut needs rebase."], AUTHOR),
        (["ada: /approve", "ada: /approve cancel"], AUTHOR),
        (["ada: /lgtm", "ada: /lgtm cancel", "tomas: What is wrong with it?"], REVIEW),
        (["ada: LGTM", "push"], REVIEW),
        (["ada inline: LGTM"], REVIEW),
        (["ada APPROVED: LGTM, but I'd like a second opinion."], REVIEW),
        (["ada APPROVED: LGTM, but I'd like a second opinion.", "lin APPROVED:"], MERGE),
        (["ada: Does anyone else have thoughts on this?"], REVIEW),
        (["ada: Is this safe, @lin?"], REVIEW),
        (["tomas requests: ada", "lin APPROVED:"], REVIEW),
        (["ada CHANGES_REQUESTED:", "lin requests: noor"], AUTHOR),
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
    pull.touch()
    await world.deliver(about_pull(pull, "resolved", "pull_request_review_thread"))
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


@pytest.mark.parametrize(("review", "stage"), [("CHANGES_REQUESTED", AUTHOR), ("APPROVED", MERGE)])
@pytest.mark.parametrize("pusher", ["lin", "tidy[bot]"])
async def test_someone_elses_push_neither_answers_a_review_nor_ends_an_approval(world, review, stage, pusher):
    pull = await world.open()
    await world.review(pull, "ada", review)
    pull.commits.append(Commit(world.github.user(pusher, type="Bot" if "[" in pusher else "User")))
    await world.push(pull, by=pusher)
    await world.advance(hours=1)
    assert pull.labels == [stage]


async def test_the_push_of_a_machine_that_is_the_author_answers(world):
    world.configure("stages:\nreviewers: {bots: ['agent[bot]']}")
    pull = await world.open(world.github.user("agent[bot]", type="Bot").login)
    await world.review(pull, "ada", "CHANGES_REQUESTED")
    assert pull.labels == [AUTHOR]
    await world.push(pull, by="agent[bot]")
    assert pull.labels == [REVIEW]


async def test_asking_a_machine_for_a_review_is_no_move(world):
    pull = await world.open()
    await world.review(pull, "ada", "CHANGES_REQUESTED")
    await world.request_review(pull, world.github.user("copilot[bot]", type="Bot").login)
    assert pull.labels == [AUTHOR]


async def test_a_teams_request_stands_although_its_name_may_not_be_read(world):
    pull = await world.open(requested=[world.github.user("made-up/docs", type="Team")])
    await world.review(pull, "ada")
    assert pull.labels == [REVIEW]


@pytest.mark.parametrize("word", ["off", "false", "No"])
async def test_one_of_the_labels_can_be_off(world, word):
    world.configure(f"stages: {{ready_to_merge: {word}}}")
    pull = await world.open()
    await world.review(pull, "ada")
    assert pull.labels == []


async def test_an_older_pull_request_gets_a_label_once_something_happens_on_it(world):
    pull = world.new_pull(created_at=world.clock.now() - timedelta(days=9))
    await world.change(pull, "edited")
    await world.advance(days=1)
    assert pull.labels == []
    await world.review(pull, "ada", "CHANGES_REQUESTED")
    assert (pull.labels, world.said(pull)) == ([AUTHOR], [])


async def test_ushers_own_label_holds_nothing_back_once_stages_are_off(world):
    pull = await world.open(draft=True)
    world.configure("")
    await world.change(pull, "ready_for_review", draft=False)
    await world.advance(hours=2)
    assert (pull.labels, world.pinged(pull)) == ([AUTHOR], ["ada"])


async def test_ushers_own_label_is_not_the_authors_to_take_off_once_stages_are_off(world):
    pull = await world.open()
    await world.review(pull, "ada", "CHANGES_REQUESTED")
    world.configure("reminders:")
    await world.advance(days=1)
    await world.push(pull)
    await world.advance(days=9)
    assert (pull.labels, "tomas" in world.pinged(pull)) == ([AUTHOR], False)
    assert "@ada, this is waiting for your review" in world.said(pull)[-1]
