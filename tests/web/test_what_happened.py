"""The dashboard shows what really happened on GitHub, and its notices follow the facts."""

from datetime import timedelta

import pytest

from bot.offline.github.webhooks import about_pull
from tests.world import DOCS, PARSER, START


async def test_the_queue_page_groups_by_turn_and_finds_one_persons(watched):
    nobody, asked = watched.new_pull(created_at=START - timedelta(days=9)), await watched.open(files=DOCS)
    text = (await watched.visit(f"{watched.place}/queue")).text
    assert f"nobody has it 1 #{nobody.number} A change For 9 days · by tomas" in text
    assert f"Waiting for reviewers 1 #{asked.number} A change With mei for" in text
    own = (await watched.visit(f"{watched.place}/queue?for=@Mei")).text
    assert f"#{asked.number}" in own and f"#{nobody.number}" not in own


async def test_while_github_is_down_the_queue_page_says_so_and_shows_the_last(watched):
    pull = await watched.open()
    await watched.visit(f"{watched.place}/queue")
    await watched.advance(minutes=1)
    watched.github.fault_for = lambda request: "502"
    text = (await watched.visit(f"{watched.place}/queue")).text
    assert "could not be read: GitHub answered 502" in text and f"#{pull.number}" in text


async def test_the_waits_mark_the_installation_and_count_those_still_waiting(watched):
    watched.new_pull("newcomer", created_at=START - timedelta(days=2))
    text = (await watched.visit(f"{watched.place}/waiting")).text
    assert "Usher installed 2030-03-04" in text and "does not show what Usher caused" in text
    assert "new ≥ 2 days ≥ 2 days 1 1" in text


async def test_a_job_that_fails_again_after_a_retry_stays_in_sight_with_its_request_and_permission(watched):
    watched.repository.installation.permissions["pull_requests"] = "read"
    pull = await watched.open()
    await watched.advance(minutes=10)
    watched.github.fault_for = lambda request: "primary limit"
    await watched.submit("/retry", all="1")
    await watched.advance(seconds=1)
    home = (await watched.visit("/")).text
    assert "Jobs failing 1" in home and "retrying" in home and "1 need attention" in home and "jobs fail" in home
    assert "the permission pull_requests: write" in home and f"issues/{pull.number}/comments" in home
    text = (await watched.visit(watched.place)).text
    assert "Nobody was named: its job has not got through to GitHub" in text and "Nobody has been asked" in text

    watched.github.fault_for, watched.repository.installation.permissions["pull_requests"] = (
        lambda request: None,
        "write",
    )
    await watched.advance(minutes=20)
    assert "Jobs failing 0" in (await watched.visit("/")).text and watched.pinged(pull) == ["ada"]


@pytest.mark.parametrize(
    ("config", "details", "why"),
    [
        ("", {"draft": True}, "it is a draft"),
        ("reviewers: off", {}, "switches reviewers off"),
        ("ignore: {labels: [later]}", {"labels": ["later"]}, "ignore covers it"),
        ("nonsense: 1", {}, "the config cannot be read"),
        ("", {"author": "renovate"}, "its author is a machine"),
        ("reviewers: {max: 0}", {}, "reviewers.max"),
    ],
)
async def test_nobody_was_named_says_why(watched, config, details, why):
    watched.configure(config)
    pull = await watched.open(**details)
    await watched.open()
    text = (await watched.visit(f"{watched.place}?number=%23{pull.number}")).text
    assert why in text.partition("Nobody was named: ")[2] and f"#{pull.number + 1}" not in text


async def test_an_issue_is_called_one_and_an_unknown_number_is_explained(watched):
    await watched.say(issue := watched.new_pull(is_issue=True), "ada", "/usher help")
    page = await watched.visit(watched.place)
    assert "an issue" in page.text and f"/issues/{issue.number}" in page.html and "Nobody was named" not in page.text
    assert "Usher has kept nothing of #7." in (await watched.visit(f"{watched.place}?number=7")).text


async def test_a_dry_run_says_why_nothing_is_listed(watched):
    await watched.start(dry_run=True)
    await watched.deliver(about_pull(watched.new_pull(), "opened"))
    assert "A dry run posts nothing and keeps nothing" in (await watched.visit(watched.place)).text


@pytest.mark.parametrize("then", ["the page is opened", "an hour passes"])
@pytest.mark.parametrize(("file", "text"), [(".github/usher.yml", "nonsense: 1"), ("CODEOWNERS", "/src/ @gone")])
async def test_a_notice_stays_through_other_changes_and_goes_once_its_file_is_fixed(watched, file, text, then):
    watched.repository.files[file] = text
    await watched.open()
    await watched.open(files=DOCS)
    assert file in (await watched.visit(watched.place)).text
    del watched.repository.files[file]
    if then == "an hour passes":
        await watched.keep_up()
        await watched.advance(hours=1)
    else:
        assert file not in (await watched.visit(watched.place)).text
    assert "0 need attention" in (await watched.visit("/")).text


@pytest.mark.parametrize("words", ["away 2w", "pass"])
async def test_someone_who_dropped_out_and_reviewed_all_the_same_counts_as_having_reviewed(watched, words):
    pull = await watched.open()
    await watched.say(pull, "ada", f"/usher {words}")
    await watched.review(pull, "ada")
    await watched.merge(pull, "ada")
    assert "did review 100% 1 of 1 settled" in (await watched.visit(watched.place)).text


@pytest.mark.parametrize("is_github_down", [False, True])
@pytest.mark.parametrize(
    ("typed", "why"), [({"title": "WIP: lexer"}, "work in progress"), ({"author": "dependabot[bot]"}, "a machine")]
)
async def test_try_it_names_nobody_where_a_real_pull_request_would_get_nobody(watched, typed, why, is_github_down):
    watched.github.fault_for = lambda request: "502" if is_github_down else None
    text = (await watched.submit(f"{watched.place}/try", paths=PARSER[0], **typed)).text
    assert why in text.partition("Nobody would be asked: ")[2] and "ada" not in text


async def test_try_it_knows_an_author_under_a_new_login(watched):
    watched.github.users["ada-b"] = ada = watched.github.users.pop("ada")
    ada.login = "ada-b"
    text = (await watched.submit(f"{watched.place}/try", paths=PARSER[0], author="ada-b")).text
    ranking = text.partition("Who would be asked")[2]
    assert "lin" in ranking and "ada" not in ranking


async def test_a_refused_query_shows_githubs_words_and_clears_once_a_later_event_gets_through(watched):
    watched.github.fault_for = lambda request: "403" if request.path == "Thread" else None
    pull = await watched.open()
    await watched.advance(minutes=10)
    text = (await watched.visit("/")).text
    assert "Jobs parked 1" in text and "Resource not accessible by integration. Usher needs the permissions" in text
    watched.github.fault_for = lambda request: None
    await watched.push(pull)
    assert "Jobs parked 0" in (await watched.visit("/")).text and len(watched.said(pull)) == 1


async def test_a_pasted_address_is_found_and_other_words_stay_in_the_box(watched):
    pull, other = await watched.open(), await watched.open()
    address = f"https://github.com/made-up/lantern/pull/{pull.number}/files%23diff-1"
    for place in (f"{watched.place}?number=", f"{watched.place}/queue?for=", "/queue?for="):
        text = (await watched.visit(place + address)).text
        assert f"#{pull.number}" in text and f"#{other.number}" not in text
    page = await watched.visit(f"{watched.place}?number=lexer")
    assert page.field("number") == "lexer" and "neither a number nor" in page.text


async def test_an_empty_queue_says_that_some_are_ignored(watched):
    watched.configure("ignore: {labels: [later]}")
    watched.new_pull(labels=["later"])
    assert "except 1 that the config's ignore covers" in (await watched.visit(f"{watched.place}/queue")).text


@pytest.mark.parametrize("may_read_teams", [True, False])
async def test_what_waits_for_a_team_is_not_denied_to_its_members(watched, may_read_teams):
    team = watched.github.user("made-up/core", type="Team")
    team.members = [watched.github.user("noor")]
    permissions = watched.repository.installation.permissions
    permissions.pop("members", None)
    permissions |= {"members": "read"} if may_read_teams else {}
    (pull := watched.new_pull()).request(team, START, pull.author)
    text = (await watched.visit(f"{watched.place}/queue?for=noor")).text
    assert (f"#{pull.number}" if may_read_teams else "for noor by name. Left out: 1 pull request with a team") in text


async def test_a_new_repository_has_true_words_on_every_page(watched):
    new = watched.github.add_repository("made-up/new", installation=watched.repository.installation)
    await watched.install(new)
    said = {
        "": "None yet",
        "/queue": "No pull request is open.",
        "/waiting": "No pull request has been ready for a review",
    }
    for tab, words in said.items():
        assert words in (await watched.visit(f"/repositories/{new.id}{tab}")).text
