from datetime import timedelta

import pytest

from bot.offline.github.model import BranchRule, Check, Commit, Review, Run, stamp
from bot.offline.github.webhooks import about_comment, about_pull, user_json

pytestmark = pytest.mark.both_forms


@pytest.fixture
async def pull(world):
    """Ready to merge."""
    world.configure("merge: {required: [ci]}")
    pull = await world.open(title="Mend the lexer")
    set_check(world, pull, "ci", "SUCCESS", is_status=True)
    set_check(world, pull, "docs", "SKIPPED")
    await world.review(pull, "ada")
    return pull


def review(world, pull, login, state, commit=None):
    pull.add_review(Review(world.github.user(login), state, commit or pull.head, world.clock.now()))


def set_check(world, pull, name, result, **details):
    world.github.add_check(world.repository, pull.head, Check(name, result, **details))


def add_run(world, pull, workflow, conclusion, job="test", event="pull_request"):
    runs = world.repository.runs.setdefault(pull.head, [])
    runs.append(run := Run(len(runs) + 1, workflow, conclusion, event))
    if job:
        set_check(world, pull, job, conclusion.upper(), run=run)


async def say_while_github_is_down(world, pull, login, meanwhile):
    world.github.fault_for = lambda request: "502"
    command = await world.say(pull, login, "/usher merge")
    await meanwhile(command)
    world.github.fault_for = lambda request: None
    await world.advance(minutes=16)
    return command


def many_checks_and_a_late_failure(world, pull):
    for number in range(150):
        set_check(world, pull, f"job {number}", "FAILURE" if number == 149 else "SUCCESS")


def approved_only_by(login, commit=None):
    return lambda world, pull: (pull.reviews.clear(), review(world, pull, login, "APPROVED", commit))


def approved_by_a_machine(world, pull):
    world.repository.collaborators[world.github.user("auto-approve-bot")] = "write"
    approved_only_by("auto-approve-bot")(world, pull)


def on_top_of_another(world, pull):
    world.new_pull(branch="feature")
    vars(pull)["base"] = "feature"


REFUSALS = {
    "is off here": lambda world, pull: world.configure(""),
    "is closed": lambda world, pull: setattr(pull, "closed", True),
    "is a draft": lambda world, pull: setattr(pull, "draft", True),
    "conflicts": lambda world, pull: setattr(pull, "conflicts", True),
    "is stacked": lambda world, pull: setattr(pull, "stacked", True),
    "stacked on another": on_top_of_another,
    "No person with write access": approved_only_by("sven"),
    "No person with write": approved_by_a_machine,
    "work in progress": lambda world, pull: setattr(pull, "title", "[WIP] Mend the lexer"),
    "label `do-not-merge/hold`": lambda world, pull: setattr(pull, "labels", ["bug", "do-not-merge/hold"]),
    "waiting for a maintainer's approval": lambda world, pull: add_run(world, pull, 1, "action_required", job=None),
    "has not finished": lambda world, pull: add_run(world, pull, 1, None, job=None),
    "without running its checks": lambda world, pull: add_run(world, pull, 1, "startup_failure", job=None),
    "more checks than I can read": lambda world, pull: [set_check(world, pull, f"{n}", "SUCCESS") for n in range(2001)],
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
    world.clock.moment += timedelta(seconds=5)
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


@pytest.mark.app_only("a token does not tell its permissions")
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
        pytest.param("@usher Merge this PR!", True, marks=pytest.mark.app_only("the Action has no name")),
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
    world.login = "own-app[bot]"  # the Action's token; with a workflow's own it is refused
    await world.say(pull, "noor", "/usher merge")
    assert pull.queued
    assert not pull.merged_at
    assert "merge queue" in world.said(pull)[-1]


async def test_only_real_html_comments_leave_the_squash_message(world, pull):
    pull.body = "Escape `<!--` in titles. <!-- a hint -->\n\n```\n<!-- kept -->\n```\n\nFixes #12 `-->`"
    await world.say(pull, "noor", "/usher merge")
    assert pull.commit_message.split("\n\n", 1)[1] == pull.body.replace("<!-- a hint -->", "")


@pytest.mark.parametrize(
    "text",
    [
        "Not yet. The steps are:\n\n1. add a changelog entry\n2. /usher merge",
        "- /usher merge",
        "- [ ] /usher merge",
        "## /usher merge\nDo we want this command?",
        "/usher merge\n---",
        "**/usher merge**",
        "<details><summary>Later</summary>\n\n/usher merge\n\n</details>",
        "[/usher merge](https://example.org)",
        "/usher merge?",
        "Please wait.\r\n\r\n" + "_" * 32 + "\r\nFrom: tomas ***@***.***>\r\nSent: Friday\r\n\r\n/usher merge",
    ],
)
async def test_writing_about_the_command_does_not_merge(world, pull, text):
    assert "+1" not in (await world.say(pull, "noor", text)).reactions
    assert not pull.merged_at


@pytest.mark.parametrize(("text", "merges"), [("/usher merge\n\nNoor", True), ("Odota\n\ntomas:\n/usher merge", False)])
async def test_in_a_mail_whose_old_part_is_not_marked_only_the_first_line_counts(world, pull, text, merges):
    command = world.github.add_comment(pull, world.github.user("noor"), text)
    command.is_mailed = True
    await world.deliver(about_comment(pull, command))
    assert bool(pull.merged_at) == merges


async def test_an_approval_is_for_one_base_branch(world, pull):
    await world.change(pull, "edited", base="release")
    await world.say(pull, "noor", "/usher merge")
    assert "base branch was changed after the approval" in world.said(pull)[-1]
    await world.review(pull, "ada")
    await world.say(pull, "noor", "/usher merge")
    assert pull.merged_at


@pytest.mark.parametrize("edit", [{"title": "Mend it [skip ci]"}, {"body": "Closes #1"}])
async def test_an_author_cannot_merge_words_that_nobody_approved_but_a_writer_can(world, pull, edit):
    world.configure("merge: {allow_author: true}")
    await world.change(pull, "edited", **edit)
    await world.say(pull, "tomas", "/usher merge")
    assert "changed after the approval" in world.said(pull)[-1]
    await world.say(pull, "noor", "/usher merge")
    assert pull.merged_at


@pytest.mark.parametrize("edit", [{"base": "release"}, {"title": "Mend it [skip ci]"}, {"body": "Closes #1"}])
@pytest.mark.parametrize("seconds", [0, 5])
async def test_an_edit_after_the_command_is_refused_even_if_no_delivery_tells_of_it(world, pull, edit, seconds):
    command = about_comment(pull, world.github.add_comment(pull, world.github.user("noor"), "/usher merge"))
    world.clock.moment += timedelta(seconds=seconds)
    for name, value in edit.items():
        setattr(pull, name, value)
    await world.deliver(command)
    assert not pull.merged_at
    assert "changed after the command" in world.said(pull)[-1]


@pytest.mark.parametrize(
    ("meanwhile", "answer"),
    [("nothing", "+1"), ("deleted", None), ("edited", "confused"), ("objection", "confused"), ("hours", "confused")],
)
@pytest.mark.app_only("it is about the server's inbox")
async def test_a_command_that_had_to_wait_merges_only_if_it_still_stands(world, pull, meanwhile, answer):
    async def happen(command):
        if meanwhile == "deleted":
            world.github.delete_comment(command.id)
        command.body = "~~/usher merge~~" if meanwhile == "edited" else command.body
        await world.say(pull, "lin" if meanwhile == "objection" else "stranger", "Hold on.")
        await world.advance(hours=2 * (meanwhile == "hours"))

    command = await say_while_github_is_down(world, pull, "noor", happen)
    assert command.reactions == [answer] * bool(answer)
    assert bool(pull.merged_at) == (answer == "+1")


@pytest.mark.parametrize("is_edited", [False, True])
async def test_a_command_in_a_review_merges_unless_the_review_was_edited(world, pull, is_edited):
    review(world, pull, "noor", "APPROVED")
    pull.reviews[-1].id, pull.reviews[-1].body = 7, "/usher merge"
    pull.reviews[-1].edited_at = world.clock.now() if is_edited else None
    said = {"id": 7, "user": user_json(pull.reviews[-1].author), "body": "/usher merge"}
    await world.deliver(
        about_pull(pull, "submitted", "pull_request_review", review=said | {"submitted_at": stamp(world.clock.now())})
    )
    assert bool(pull.merged_at) != is_edited


@pytest.mark.app_only("it is about the server's inbox")
async def test_a_label_that_comes_while_the_merge_waits_for_its_turn_stops_it(world, pull):
    await world.restart(usher_pace_writes=True)
    await world.send(about_pull(world.new_pull(), "opened"))  # takes this second's write
    await world.advance()
    asked_at = world.clock.now()
    world.github.fault_for = lambda request: pull.labels.append("hold") if world.clock.now() > asked_at else None
    await world.say(pull, "noor", "/usher merge")
    assert not pull.merged_at
    assert "label `hold`" in world.said(pull)[-1]


@pytest.mark.parametrize(
    ("config", "label", "merges"),
    [
        ("merge:", "DO NOT MERGE ⛔", False),
        ("merge: {hold_labels: frozen}", "Frozen", False),
        ("merge: {hold_labels: []}", "hold", True),
    ],
)
async def test_hold_labels_can_be_set(world, pull, config, label, merges):
    world.configure(config)
    pull.labels = [label]
    await world.say(pull, "noor", "/usher merge")
    assert bool(pull.merged_at) == merges


@pytest.mark.parametrize("ci", ["none", "workflows", "checks on the default branch"])
async def test_with_no_checks_it_merges_only_where_there_is_no_ci(world, pull, ci):
    world.configure("merge: on")
    world.repository.checks.clear()
    if ci == "workflows":
        world.repository.files[".github/workflows/test.yml"] = "on: pull_request"
    elif ci != "none":
        world.github.add_check(world.repository, world.repository.head, Check("jenkins", is_status=True))
    await world.say(pull, "noor", "/usher merge")
    assert bool(pull.merged_at) == (ci == "none") != ("cannot tell" in world.said(pull)[-1])


@pytest.mark.parametrize(
    ("runs", "merges"),
    [
        ([(1, "cancelled")] * 6 + [(1, "success")], True),
        ([(1, "success")] * 6 + [(1, "failure")], False),
        ([(1, "failure"), (2, "success")], False),
        ([(1, "failure", "test", "push"), (1, "success")], False),
        ([(1, "action_required", None), (1, "success")], True),
    ],
)
async def test_the_newest_run_of_each_workflows_job_counts(world, pull, runs, merges):
    for run in runs:
        add_run(world, pull, *run)
    await world.say(pull, "noor", "/usher merge")
    assert bool(pull.merged_at) == merges


@pytest.mark.parametrize(("earlier", "merges"), [("success", True), ("failure", False)])
async def test_where_workflows_are_hidden_every_run_must_pass(world, pull, earlier, merges):
    del world.repository.installation.permissions["actions"]
    world.repository.private = True
    await world.restart()
    add_run(world, pull, 1, earlier)
    add_run(world, pull, 2, "success")
    await world.say(pull, "noor", "/usher merge")
    assert bool(pull.merged_at) == merges


async def test_code_keeps_its_at_signs_in_the_squash_message(world, pull):
    pull.title = "Bump @types/node and `@babel`"
    pull.body = "Use `@property`.\n```py\n@dataclass\n```\nsee [1]@victim, @made-up/core and https://example.org/@ada"
    await world.say(pull, "noor", "/usher merge")
    assert pull.commit_message == (
        f"Bump @types/node and `@babel` (#{pull.number})\n\n"
        "Use `@property`.\n```py\n@dataclass\n```\nsee [1]victim, made-up/core and https://example.org/@ada"
    )


@pytest.mark.parametrize("base", ["develop", "protected", "merged-before"])
async def test_a_lasting_branch_with_an_open_pull_request_of_its_own_is_no_stack(world, pull, base):
    vars(pull)["base"], world.repository.protected_branches = base, {"protected": BranchRule()}
    world.new_pull(branch=base)
    world.new_pull(branch="merged-before").merge(None, world.clock.now())
    await world.say(pull, "noor", "/usher merge")
    assert pull.merged_at


@pytest.mark.app_only("a token does not tell its permissions")
async def test_a_change_to_a_workflow_names_the_permission_that_it_takes(world, pull):
    del world.repository.installation.permissions["workflows"]
    await world.restart()
    pull.files = [".github/workflows/test.yml"]
    await world.say(pull, "noor", "/usher merge")
    assert "`workflows: write`" in world.said(pull)[-1]


@pytest.mark.parametrize(
    ("config", "who"), [("merge: on", "people"), ("merge: {allow_author: true}", "the author and")]
)
async def test_help_says_truly_who_may_merge(world, pull, config, who):
    world.configure(config)
    await world.say(pull, "tomas", "/usher help")
    assert f"green. | {who} " in world.said(pull)[-1]


async def test_a_word_from_the_author_after_the_command_stops_the_merge(world, pull):
    command = about_comment(pull, world.github.add_comment(pull, world.github.user("noor"), "/usher merge"))
    world.clock.moment += timedelta(seconds=5)
    world.github.add_comment(pull, pull.author, "Wait, I have found a bug.")
    await world.deliver(command)
    assert not pull.merged_at and "a comment by tomas after the command" in world.said(pull)[-1]
