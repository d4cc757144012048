import pytest

from bot.offline.github.webhooks import about_pull
from bot.text.sticky import FOOTER
from tests.world import PARSER

pytestmark = pytest.mark.both_forms


def is_warm(world, pull):
    return "first pull request" in world.said(pull)[0]


async def test_the_welcome_has_tvm_bots_markers_and_links_to_the_guide(world):
    [comment] = world.said(await world.open())
    assert comment.startswith("<!---bot-comment-->\n\nThanks for contributing to lantern! ")
    assert "(https://github.com/made-up/lantern/blob/main/CONTRIBUTING.md)" in comment
    assert "<!--bot-comment-ccs-start-->\n * cc @" in comment
    assert "</details><!--bot-comment-ccs-end-->" in comment


async def test_with_no_history_and_no_guide_it_only_thanks(world):
    empty = world.github.add_repository("made-up/empty")
    pull = await world.open(repository=empty, association="OWNER")
    assert world.said(pull)[0].split("\n\n")[1:3] == ["Thanks for contributing to empty!", FOOTER]
    assert world.pinged(pull) == []


async def test_a_regular_who_never_filed_an_issue_is_not_greeted_as_new(world):
    assert not is_warm(world, await world.open("tomas"))


async def test_a_veteran_is_known_by_account_under_a_new_login(world):
    world.github.rename_user("tomas", "tom")
    world.repository.lists_past_pulls = False
    world.github.requests.clear()
    assert not is_warm(world, await world.open("tom", association="FIRST_TIME_CONTRIBUTOR"))
    assert not any(request.path.endswith("/issues") for request in world.github.requests)


@pytest.mark.parametrize("association", ["NONE", "FIRST_TIMER", "FIRST_TIME_CONTRIBUTOR"])
async def test_the_association_is_only_a_hint(world, association):
    world.github.open_pull(world.repository, "newcomer", is_issue=True)
    first = await world.open("newcomer", association=association)
    assert is_warm(world, first)
    first.closed = True
    assert not is_warm(world, await world.open("newcomer", association=association))


async def test_of_a_burst_only_the_first_is_greeted_as_new(world):
    burst = [world.new_pull("newcomer") for _ in range(3)]
    await world.deliver(*(about_pull(pull, "opened") for pull in reversed(burst)))
    assert [is_warm(world, pull) for pull in burst] == [True, False, False]


async def test_unknown_does_not_mean_new_and_the_look_is_bounded(world):
    for _ in range(250):
        world.github.open_pull(world.repository, "prolific", is_issue=True)
    assert not is_warm(world, await world.open("prolific"))
    assert sum(request.path.endswith("/issues") for request in world.github.requests) == 2
    world.repository.lists_past_pulls = False
    assert not is_warm(world, await world.open("newcomer"))


async def test_an_outsiders_pull_request_cannot_bring_its_own_config(world):
    world.configure("welcome: {message: From the default branch}")
    proposed = {".github/usher.yml": "welcome: {message: From the fork}"}
    pull = await world.open("outsider", [*proposed, *PARSER], head_files=proposed)
    assert "From the default branch" in world.said(pull)[0]


@pytest.mark.app_only("the Action also writes its state")
async def test_what_the_author_wrote_is_never_edited(world):
    await world.open(body="cc @kenji")
    written = [(r.method, r.path.rpartition("/")[2]) for r in world.github.requests if r.is_write]
    assert written == [("POST", "comments"), ("POST", "requested_reviewers")]


@pytest.mark.parametrize("author", ["renovate[bot]", "release-bot", None])
async def test_bots_and_deleted_accounts_get_nothing(world, author):
    world.github.user("renovate[bot]", type="Bot")
    assert (await world.open(author)).comments == []


async def test_a_locked_pull_request_is_left_alone(world):
    assert (await world.open(locked=True)).comments == []


async def test_messages_take_plain_placeholders(world):
    world.configure("""welcome:
      first_timer_message: "Hello {author}, new to {repo}! {author.__class__} {{ 7*7 }}"
      returning_message: Again {author}? See {guide}
      first_merge_message: Merged, {author}!""")
    first = await world.open("newcomer")
    assert "Hello newcomer, new to lantern! {author.__class__} {{ 7*7 }}" in world.said(first)[0]
    second = await world.open("newcomer")
    assert "Again newcomer? See https://github.com/made-up/lantern/" in world.said(second)[0]
    await world.merge(first, "ada")
    await world.merge(second, "ada")
    await world.deliver(about_pull(first, "closed"))
    assert [text.split("\n")[0] for text in world.said(first)[1:]] == ["Merged, newcomer!"]
    assert len(world.said(second)) == 1


@pytest.mark.parametrize(("audience", "greeted"), [("everyone", [1, 1]), ("first-timers", [1, 0]), ("nobody", [0, 0])])
async def test_the_audience_decides_who_is_greeted(world, audience, greeted):
    world.configure(f"welcome: {{audience: {audience}}}\nreviewers: off")
    assert [len(world.said(await world.open(author))) for author in ("newcomer", "tomas")] == greeted


@pytest.mark.parametrize(
    ("rule", "details"),
    [
        ("authors: '@Tomas'", {}),
        ("labels: [No Bot]", {"labels": ["no bot"]}),
        ("title_words: wip", {"title": "[WIP] A change"}),
        ("base_branches: release/*", {"base": "release/1.0"}),
    ],
)
async def test_an_ignored_pull_request_gets_nothing(world, rule, details):
    world.configure(f"ignore:\n  {rule}")
    assert (await world.open(**details)).comments == []
    assert world.said(await world.open("priya", title="Swipe left"))


@pytest.mark.parametrize(("author", "association"), [("sven", "OWNER"), ("ada", "CONTRIBUTOR")])
async def test_a_maintainer_is_not_pointed_to_the_guide(world, author, association):
    [comment] = world.said(await world.open(author, association=association))
    assert "Thanks" in comment and "guide" not in comment


async def test_a_pull_request_that_was_locked_at_first_is_greeted_once_it_is_unlocked(world):
    pull = await world.open(locked=True)
    assert world.said(pull) == []
    await world.change(pull, "unlocked", locked=False)
    await world.advance(hours=2)  # The Action learns of it at its next sweep.
    [comment] = world.said(pull)
    assert "Thanks" in comment or "Welcome" in comment
    assert world.pinged(pull) == ["ada"]


async def test_outsiders_are_all_those_without_write_access(world):
    world.configure("welcome: {audience: outsiders}\nreviewers: off")
    world.repository.collaborators[world.github.user("reader")] = "read"
    pulls = {login: await world.open(login) for login in ("newbie", "tomas", "reader", "kenji")}
    assert [login for login, pull in pulls.items() if world.said(pull)] == ["newbie", "tomas", "reader"]
