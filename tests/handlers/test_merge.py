import pytest

from bot.github.offline.model import Check, Commit, Review
from bot.github.offline.webhooks import about_comment, about_pull


@pytest.fixture
async def pull(world):
    """Ready to merge."""
    world.configure("merge: {required: [ci]}")
    pull = await world.open(title="Mend the lexer")
    world.repository.checks[pull.head] = {"ci": Check(is_status=True), "docs": Check("SKIPPED")}
    await world.review(pull, "ada")
    return pull


def review(world, pull, login, state, commit=None):
    pull.add_review(Review(world.github.user(login), state, commit or pull.head, world.clock.now()))


def set_check(world, pull, name, result):
    world.repository.checks[pull.head][name] = Check(result)


def many_checks_and_a_late_failure(world, pull):
    for number in range(150):
        set_check(world, pull, f"job {number}", "FAILURE" if number == 149 else "SUCCESS")


def approved_only_by(login, commit=None):
    return lambda world, pull: (pull.reviews.clear(), review(world, pull, login, "APPROVED", commit))


def on_top_of_another(world, pull):
    world.new_pull(branch="feature")
    pull.base = "feature"


REFUSALS = {
    "is off here": lambda world, pull: world.configure(""),
    "is closed": lambda world, pull: setattr(pull, "closed", True),
    "is a draft": lambda world, pull: setattr(pull, "draft", True),
    "conflicts": lambda world, pull: setattr(pull, "conflicts", True),
    "is stacked": lambda world, pull: setattr(pull, "stacked", True),
    "stacked on another": on_top_of_another,
    "Nobody with write access": approved_only_by("sven"),
    "approved the head commit": approved_only_by("ada", "0" * 40),
    "has approved": lambda world, pull: review(world, pull, "ada", "DISMISSED"),
    "requested by lin": lambda world, pull: review(world, pull, "lin", "CHANGES_REQUESTED", "0" * 40),
    "`lint` (failure)": lambda world, pull: set_check(world, pull, "lint", "FAILURE"),
    "`lint` (pending)": lambda world, pull: set_check(world, pull, "lint", "PENDING"),
    "`job 149` (failure)": many_checks_and_a_late_failure,
    "`ci` (missing)": lambda world, pull: world.repository.checks.clear(),
}


@pytest.mark.parametrize("cause", REFUSALS)
async def test_each_refusal_is_explained(world, pull, cause):
    REFUSALS[cause](world, pull)
    command = await world.say(pull, "noor", "/usher merge")
    assert not pull.merged_at
    assert command.reactions == ["confused"]
    assert cause in world.said(pull)[-1]


@pytest.mark.parametrize(
    ("login", "config", "merges"),
    [
        ("stranger", "merge: {allow_author: yes}", False),
        ("tomas", "merge:", False),
        ("tomas", "merge: {allow_author: yes}", True),
        ("noor", "merge: on", True),
    ],
)
async def test_who_may_merge(world, pull, login, config, merges):
    world.configure(config)
    await world.say(pull, login, "/usher merge")
    assert bool(pull.merged_at) == merges
    assert ("write access" in world.said(pull)[-1]) != merges


@pytest.mark.parametrize("push_is_delivered", [True, False])
@pytest.mark.parametrize("approved", [True, False])
async def test_a_push_between_the_command_and_the_merge_is_refused(world, pull, push_is_delivered, approved):
    command = about_comment(pull, world.github.add_comment(pull, world.github.user("noor"), "/usher merge"))
    await world.advance(seconds=5)
    checks, pull.head, pull.updated_at = world.repository.checks[pull.head], "f" * 40, world.clock.now()
    world.repository.checks[pull.head] = checks
    if approved:
        review(world, pull, "lin", "APPROVED")
    await world.deliver(*[about_pull(pull, "synchronize")] * push_is_delivered, command)
    assert not pull.merged_at
    assert "Not merged" in world.said(pull)[-1]


async def test_a_push_at_the_last_moment_is_stopped_by_the_pinned_sha(world, pull):
    world.github.fault_for = lambda request: setattr(pull, "head", "f" * 40) if request.method == "PUT" else None
    await world.say(pull, "noor", "/usher merge")
    assert not pull.merged_at
    assert "Head branch was modified" in world.said(pull)[-1]


async def test_a_refused_command_does_not_merge_when_it_is_redelivered(world, pull):
    set_check(world, pull, "lint", "PENDING")
    command = await world.say(pull, "noor", "/usher merge")
    set_check(world, pull, "lint", "SUCCESS")
    await world.deliver(about_comment(pull, command))
    assert not pull.merged_at
    assert len(world.said(pull)) == 2


async def test_a_merge_whose_reply_was_lost_is_acknowledged(world, pull):
    world.fail_next("lost reply")
    command = await world.say(pull, "noor", "/usher merge")
    await world.advance(minutes=5)
    assert command.reactions == ["+1"]
    assert pull.merged_at
    assert len(world.said(pull)) == 1


async def test_the_missing_permission_is_named_and_the_rest_keeps_working(world, pull):
    world.repository.installation.permissions["contents"] = "read"
    await world.restart()
    await world.say(pull, "noor", "/usher merge")
    assert "`contents: write`" in world.said(pull)[-1]
    assert world.pinged(await world.open())


@pytest.mark.parametrize(
    ("text", "merges"),
    [
        ("@tvm-bot merge", True),
        ("@tvm-bot merge this", True),
        ("@usher Merge this PR!", True),
        ("/usher merge after the release", False),
        ("> /usher merge", False),
    ],
)
async def test_phrases(world, pull, text, merges):
    await world.say(pull, "noor", text)
    assert bool(pull.merged_at) == merges


async def test_a_later_approval_cancels_ones_own_request_for_changes_and_outsiders_cannot_block(world, pull):
    review(world, pull, "lin", "CHANGES_REQUESTED")
    review(world, pull, "lin", "APPROVED")
    review(world, pull, "sven", "CHANGES_REQUESTED")
    await world.say(pull, "noor", "/usher merge")
    assert pull.merged_at


async def test_the_squash_message_has_co_authors_and_no_mentions(world, pull):
    pull.title = "Mend it for @mei"
    pull.body = "<!-- the template -->\r\n@ada found it (thanks, @lin).\r\nMail me@example.org.\r\n"
    paired = "Pairing\n\nCo-authored-by: Kim <kim@example.org>"
    pull.commits = [Commit(pull.author, paired), Commit(world.github.user("olu")), Commit(world.github.user("olu"))]
    await world.say(pull, "noor", "/usher merge")
    assert pull.commit_message == (
        f"Mend it for mei (#{pull.number})\n\nada found it (thanks, lin).\nMail me@example.org.\n\n"
        "Co-authored-by: olu <olu@example.org>\nCo-authored-by: Kim <kim@example.org>"
    )


async def test_with_a_merge_queue_it_is_enqueued_instead(world, pull):
    world.repository.has_merge_queue = True
    await world.say(pull, "noor", "/usher merge")
    assert pull.queued
    assert not pull.merged_at
    assert "merge queue" in world.said(pull)[-1]


async def test_only_real_html_comments_leave_the_squash_message(world, pull):
    pull.body = "Escape `<!--` in titles. <!-- a hint -->\n\n```\n<!-- kept -->\n```\n\nFixes #12 `-->`"
    await world.say(pull, "noor", "/usher merge")
    assert pull.commit_message.split("\n\n", 1)[1] == pull.body.replace("<!-- a hint -->", "")
