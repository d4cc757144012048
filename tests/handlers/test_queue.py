import re

import pytest

from bot.features.queue_text import queue_text
from bot.offline.github.model import Review
from bot.records.queue import Entry
from tests.world import DOCS, START, mentioned

pytestmark = pytest.mark.both_forms


def listed(text):
    """The numbers under each heading."""
    groups = re.findall(r"\*\*(.+?)\*\* \([\d,]+\)\n\n((?:- .*\n?)+)", text)
    return {heading: [int(number) for number in re.findall(r"^- \[?`#(\d+)`", rows, re.M)] for heading, rows in groups}


@pytest.fixture
def board(world):
    issue = world.new_pull("ada", is_issue=True)
    world.repository.installation.permissions["issues"] = "write"
    world.configure(f"board: {{issue: {issue.number}}}")
    return issue


async def an_hour_passes(world):
    await world.keep_up()
    await world.advance(minutes=59)


async def test_the_speaker_sees_what_waits_for_them_longest_first(world):
    first, second, answered, _ = [await world.open(files=files) for files in (*[["src/parser/lexer.py"]] * 3, DOCS)]
    await world.review(answered, "ada", "CHANGES_REQUESTED")
    await world.say(second, "ada", "/usher queue")
    assert listed(world.said(second)[-1]) == {"Waiting for reviewers": [first.number, second.number]}
    assert mentioned(world.said(second)[-1]) == []
    await world.say(answered, "tomas", "/usher queue")
    assert listed(world.said(answered)[-1]) == {"Waiting for the author": [answered.number]}
    await world.say(first, "kenji", "/usher queue")
    assert world.said(first)[-1].startswith("Nothing is waiting for kenji.")


async def test_a_claim_and_a_merge_show_in_the_next_answer(world):
    claimed, merged = await world.open(), await world.open()
    await world.say(claimed, "ada", "/usher queue")
    await world.say(claimed, "lin", "/usher claim")
    await world.merge(merged, "ada")
    await world.say(merged, "ada", "/usher queue")
    assert world.said(merged)[-1].startswith("Nothing is waiting for ada.")


async def test_a_stranger_cannot_make_it_read_every_pull_request(world):
    pull = await world.open()
    for _ in range(400):
        world.new_pull(created_at=START.replace(year=2029))
    world.github.requests.clear()
    await world.say(pull, "stranger", "/usher queue")
    assert sum(each.body["variables"]["size"] for each in world.github.requests if each.path == "Queue") == 110
    assert "only at the pull requests that were updated last" in world.said(pull)[-1]


async def test_the_board_has_every_turn_and_those_that_nobody_has_come_first(world, board):
    old = world.new_pull(created_at=START.replace(year=2029), title="@lin see #1 and GH-2 <b>`")
    asked, approved, draft = await world.open(), await world.open(), await world.open(draft=True)
    await world.review(approved, "ada")
    await an_hour_passes(world)
    [text] = world.said(board)
    assert list(listed(text).items()) == [
        ("Waiting for a review, and nobody has it", [old.number]),
        ("Waiting for reviewers", [asked.number]),
        ("Ready to merge", [approved.number]),
        ("Waiting for the author", [draft.number]),
    ]
    assert not re.search(r"@|#\d|GH-|<b>", re.sub(r"`[^`]*`", "", text))


async def test_the_board_is_rewritten_only_when_the_queue_has_changed(world, board):
    pull = await world.open()
    await an_hour_passes(world)
    world.github.requests.clear()
    for _ in range(3):
        await an_hour_passes(world)
    assert [request for request in world.github.requests if request.is_write] == []
    pull.conflicts, pull.is_merge_tested = True, False  # of which no event tells
    await an_hour_passes(world)
    assert listed(*world.said(board)) == {"Waiting for the author": [pull.number]}
    await world.merge(pull, "ada")
    await an_hour_passes(world)
    assert "No pull request is open." in "".join(world.said(board)) and len(board.comments) == 1


@pytest.mark.parametrize("cause", ["no such issue", "is a pull request", "is locked", "was deleted"])
async def test_a_board_that_cannot_be_kept_gets_a_notice(world, board, cause):
    await an_hour_passes(world)
    if cause == "was deleted":
        world.github.delete_comment(board.comments[0].id)
    board.locked = cause == "is locked"
    if "issue" in cause or "pull" in cause:
        world.configure(f"board: {{issue: {999 if 'issue' in cause else 80}}}")
    await an_hour_passes(world)
    assert cause in (await world.stored()).notices["board"]
    assert len(board.comments) == (cause != "was deleted") and not world.repository.pulls[80].comments


async def test_the_organisations_config_cannot_aim_the_board_at_an_issue(world, board):
    world.github.add_repository("made-up/.github", files={".github/usher.yml": f"board: {{issue: {board.number}}}"})
    world.configure("")
    await world.open()
    await an_hour_passes(world)
    assert board.comments == []


@pytest.mark.app_only("the Action's own sweep would greet them first")
async def test_after_the_first_read_only_changes_are_read(world, board):
    pulls = [world.new_pull(created_at=START.replace(year=2029)) for _ in range(600)]
    await an_hour_passes(world)
    world.github.requests.clear()
    pulls[7].add_review(Review(world.github.user("ada"), "APPROVED", pulls[7].head, world.clock.now()))
    await an_hour_passes(world)
    assert listed(*world.said(board))["Ready to merge"] == [pulls[7].number]
    assert sum(request.path == "Queue" for request in world.github.requests) <= 2


@pytest.mark.app_only("it needs no world")
async def test_a_long_queue_fits_a_comment_and_links_without_a_cross_reference(world):
    details = {"author": "a", "is_draft": False, "since": START}
    entry = Entry(number=1, title="\N{GRINNING FACE}" * 256, turn="merge", people=["p" * 39] * 9, **details)
    text = queue_text(
        dict.fromkeys(("nobody", "merge", "author"), [entry] * 5000), "https://github.com", "o/" + "n" * 100
    )
    assert 30_000 < len(text) <= 40_000 and len(re.findall(r"- and [\d,]+ more", text)) == 3
    assert set(re.findall(r"https://([^/]+)", text)) == {"redirect.github.com"}
