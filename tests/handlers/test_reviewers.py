from datetime import timedelta

import pytest

from bot.history.change import Change
from bot.offline.github.model import Commit
from bot.offline.github.webhooks import about_pull
from bot.offline.made_up import AREAS, made_up_history
from bot.store import changes
from bot.text import sticky
from tests.world import DOCS, PARSER, requested

pytestmark = pytest.mark.both_forms

EVERY_AREA = [folder + names.split()[0] for folder, (_, names, _) in AREAS.items()]


def reviews_by(world, login, path, count, days_ago=0):
    at, first = world.clock.now() - timedelta(days=days_ago, hours=1), len(world.repository.pulls) + 1000
    common = {"author": "sven", "created_at": at, "merged_at": at, "files": [path], "reviewers": [login]}
    return [Change(number=first + n, **common) for n in range(count)]


async def test_each_name_comes_with_a_reason_about_these_paths(world):
    pull = await world.open(files=DOCS)
    assert world.pinged(pull)[0] == "mei"
    reasons = [line for line in world.said(pull)[0].split("\n") if line.startswith("   - **")]
    assert len(reasons) == len(world.pinged(pull))
    assert all("`docs/" in reason for reason in reasons)


async def test_the_author_is_never_named(world):
    pull = await world.open("ada")
    assert world.pinged(pull)[0] == "lin"
    assert "ada" not in world.pinged(pull)


@pytest.mark.parametrize(("config", "is_named"), [("", False), ("reviewers: {inactive_days: 300}", True)])
async def test_someone_long_idle_is_passed_over(bare_world, config, is_named):
    world = bare_world
    world.configure(config)
    world.github.add_history(world.repository, reviews_by(world, "retired", "old/core.c", 30, days_ago=125))
    pull = await world.open("sven", ["old/core.c"])
    await world.say(pull, "ada", "/usher suggest")
    await world.say(pull, "ada", "/usher suggest")
    assert ("retired" in world.pinged(pull)) == is_named


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ("reviewers: {pools: {'*': [tomas]}, fallback: [retired, newcomer]}", ["newcomer"]),
        ("reviewers: {pools: {'*': [tomas]}, fallback: [retired], inactive_days: 300}", ["retired"]),
        ("reviewers: {max: 0}\ntopics: {teams: {a: [retired, newcomer]}}", ["newcomer"]),
        ("reviewers: {max: 0, always: {'*': [retired]}}", ["retired"]),
    ],
)
async def test_of_the_configs_lists_only_always_reaches_someone_long_idle(bare_world, config, named):
    world = bare_world
    world.configure(config)
    world.repository.collaborators[world.github.user("newcomer")] = "write"
    world.github.add_history(world.repository, reviews_by(world, "retired", "old/core.c", 30, days_ago=125))
    assert world.pinged(await world.open("tomas", title="[a] A change")) == named


async def test_someone_long_idle_is_told_once_they_subscribe_themselves(bare_world):
    world = bare_world
    world.configure("reviewers: {max: 1}\ntopics: {teams: {a: [retired]}}")
    world.github.add_history(world.repository, reviews_by(world, "retired", "old/core.c", 30, days_ago=125))
    first = await world.open(title="[a] One")
    assert "retired" not in world.pinged(first)
    await world.say(first, "retired", "/usher subscribe a")
    assert "retired" in world.pinged(await world.open(title="[a] Two"))


async def test_a_long_list_of_people_to_tell_does_not_crowd_out_the_reviewer(world):
    people = [f"person-{number}" for number in range(180)]
    world.repository.collaborators |= {world.github.user(login): "write" for login in people}
    world.configure(f"reviewers: {{always: {{src/: {people}}}}}")
    assert world.pinged(await world.open())[0] == "ada"


async def test_an_organisation_wide_list_rules_out_machine_users(world):
    world.github.add_repository("made-up/.github", files={".github/usher.yml": "reviewers: {never: ada, max: 1}"})
    world.configure("reviewers: {never: [LIN]}")
    [name] = world.pinged(await world.open())
    assert name not in ("ada", "lin")


async def test_access_is_checked_with_the_apps_own_eyes_however_many_have_it(world):
    crowd = {world.github.user(f"member-{n}"): "read" for n in range(250)}
    world.repository.collaborators = crowd | world.repository.collaborators
    world.repository.private = True
    assert "ada" in world.pinged(await world.open())


@pytest.mark.parametrize(("hours_left", "is_named"), [(None, False), (1, False), (-1, True)])
async def test_a_busy_status_is_respected_by_default(world, hours_left, is_named):
    ada = world.github.user("ada")
    ada.busy, ada.busy_until = True, hours_left and world.clock.now() + timedelta(hours=hours_left)
    assert ("ada" in world.pinged(await world.open())) == is_named


@pytest.mark.parametrize("is_collaborator", [True, False])
@pytest.mark.app_only("it needs the full list of collaborators")
async def test_a_renamed_reviewer_is_followed_and_the_old_logins_new_owner_is_not(world, is_collaborator):
    world.repository.files["CODEOWNERS"] = "*.py @ada"
    if not is_collaborator:
        del world.repository.collaborators[world.github.user("ada")]
    world.github.rename_user("ada", "ada-l")
    world.github.user("ada")
    pinged = world.pinged(await world.open())
    assert "ada-l" in pinged
    assert "ada" not in pinged
    assert "ada" in (await world.stored()).notices["owners:CODEOWNERS"]


@pytest.mark.app_only("it needs the full list of collaborators")
async def test_a_strangers_handle_in_an_owner_file_is_reported_and_never_pinged(world):
    world.github.user("stranger")
    fresh = world.github.add_repository("made-up/fresh", collaborators={world.github.user("noor"): "write"})
    fresh.files = {"CODEOWNERS": "* @stranger", ".github/usher.yml": "reviewers: {fallback: [stranger, noor]}"}
    world.repository = fresh
    assert world.pinged(await world.open()) == ["noor"]
    assert "stranger" in (await world.stored()).notices["owners:CODEOWNERS"]


async def test_a_deleted_reviewer_is_skipped(world):
    del world.repository.collaborators[world.github.users.pop("ada")]
    assert world.pinged(await world.open())[0] == "lin"


@pytest.mark.parametrize(("private", "notify"), [(True, "mention"), (False, "request")])
async def test_an_expert_who_has_left_gives_way_to_the_next(world, private, notify):
    world.configure(f"reviewers: {{notify: {notify}}}")
    world.repository.private = private
    del world.repository.collaborators[world.github.user("ada")]
    pull = await world.open()
    assert (world.pinged(pull) + requested(pull))[0] == "lin"
    assert "ada" not in world.said(pull)[0]


async def test_nobody_is_added_when_the_right_people_are_asked_already(world):
    pull = await world.open(requested=[world.github.user("ada"), world.github.user("lin")])
    assert world.pinged(pull) == []


async def test_the_cap_is_for_the_pull_request_not_for_each_path(world):
    owners = ["ada", "noor", "kenji", "mei", "lin"]
    world.repository.files[".github/CODEOWNERS"] = "\n".join(
        f"/{a} @{b} @ines" for a, b in zip(AREAS, owners, strict=True)
    )
    assert 1 <= len(world.pinged(await world.open(files=EVERY_AREA))) <= 3


async def test_a_wrong_base_pings_nobody_until_it_is_fixed(world):
    world.configure("topics: {teams: {net: kenji}}")
    foreign = [Commit(world.github.user(login)) for login in ("ada", "lin", "noor", "mei")] * 30
    pull = await world.open(commits=foreign, title="[Net] A change", body="cc @ines", base="release")
    assert world.pinged(pull) == requested(pull) == []
    assert "`release` may be the wrong base branch" in world.said(pull)[0]
    await world.change(pull, "edited", commits=[Commit(pull.author)], base="main")
    [comment] = world.said(pull)
    assert "wrong base" not in comment
    assert (world.pinged(pull), requested(pull)) == (["kenji"], ["ines"])


async def test_many_commits_of_ones_own_are_no_wrong_base(world):
    assert world.pinged(await world.open(commits=[Commit(world.github.user("tomas"))] * 150))


async def test_a_draft_waits_and_then_names_are_picked_once(world):
    pull = await world.open(draft=True)
    assert pull.comments == []
    await world.change(pull, "ready_for_review", draft=False)
    said = world.said(pull)
    assert world.pinged(pull)
    await world.change(pull, "converted_to_draft", draft=True, files=DOCS, title="[Docs] Something else")
    await world.change(pull, "ready_for_review", draft=False)
    await world.push(pull)
    assert world.said(pull) == said


async def test_someone_removed_by_hand_is_never_asked_again(world):
    world.configure("reviewers: {notify: request}")
    pull = await world.open()
    pull.withdraw(world.github.user("ada"), world.clock.now())
    await world.review(pull, "lin")
    await world.change(pull, "edited", body="cc @ada @lin")
    await world.push(pull)
    assert requested(pull) == []


async def test_a_name_that_a_maintainer_edits_out_stays_out(world):
    world.configure("topics: {teams: {net: [kenji, ada]}}")
    pull = await world.open()
    pull.comments[0].body = pull.comments[0].body.replace("@ada", "").replace("\n", "\r\n")
    await world.change(pull, "labeled", labels=["net"])
    await world.advance(days=3)
    assert world.pinged(pull) == ["lin", "kenji"]


@pytest.mark.app_only("it stores a history")
async def test_a_forks_inherited_history_pings_no_upstream_people(world):
    fork = world.github.add_repository("someone/lantern")
    await world.install(fork)
    inherited = made_up_history(80, world.clock.now())
    for change in inherited:
        change.ids = {login: world.github.user(login).id for login in change.people()}
    await world.services.database.write(changes.save, fork.id, inherited, from_github=False)
    assert world.pinged(await world.open(repository=fork)) == []
    fork.collaborators[world.github.user("lin")] = "write"
    await world.advance(minutes=6)
    assert world.pinged(await world.open(repository=fork)) == ["lin"]


@pytest.mark.app_only("it needs the full list of collaborators")
async def test_one_invalid_login_does_not_sink_the_other_requests(world):
    world.configure("reviewers: {notify: request, min: 2}")
    await world.open("priya")
    del world.repository.collaborators[world.github.user("ada")]  # Usher's list of them is now out of date
    pull = await world.open()
    assert requested(pull) == ["lin"]
    assert world.pinged(pull) == []


async def test_an_owner_given_by_address_is_reported_and_never_guessed(world):
    world.repository.files["CODEOWNERS"] = "*.py noor@example.com"
    assert "noor" not in world.pinged(await world.open())
    assert "noor@example.com" in (await world.stored()).notices["owners:CODEOWNERS"]


@pytest.mark.parametrize("may_see_teams", [True, False])
@pytest.mark.app_only("a workflow's token cannot read teams")
async def test_a_team_stands_for_its_members_or_the_missing_permission_is_named(world, may_see_teams):
    noor = world.github.user("noor")
    world.github.user("made-up/core", type="Team", members=[noor])
    world.repository = world.github.add_repository("made-up/fresh", collaborators={noor: "write"})
    world.repository.files["CODEOWNERS"] = "* @made-up/core"
    if not may_see_teams:
        del world.repository.installation.permissions["members"]
        await world.restart()
    assert world.pinged(await world.open()) == ["noor"] * may_see_teams
    assert ("members: read" in (await world.stored()).notices.get("owners:CODEOWNERS", "")) != may_see_teams


@pytest.mark.parametrize("count", [31, 101, 301, 3001])
async def test_every_page_of_files_is_read_and_a_cut_is_admitted(world, count):
    world.configure("reviewers: {always: {last.txt: ines}}")
    files = [f"src/parser/part{n}.py" for n in range(count - 1)]
    files.insert(min(count - 1, 2999), "last.txt")
    pull = await world.open(files=files)
    assert "cc @ines (always told" in world.said(pull)[0] or "**ines**" in world.said(pull)[0]
    assert ("only 3,000 of the 3,001" in world.said(pull)[0]) == (count > 3000)


async def test_owners_are_the_evidence_where_there_is_no_history(world):
    people = {world.github.user(login): "write" for login in ("noor", "mei", "ada")}
    fresh = world.github.add_repository("made-up/fresh", collaborators=people)
    fresh.files = {
        "OWNERS_ALIASES": "aliases: {parsers: [noor, mei]}",
        "src/parser/OWNERS": "reviewers: [parsers]\nemeritus_approvers: [mei]",
    }
    pull = await world.open(repository=fresh)
    assert world.pinged(pull) == ["noor"]
    assert "owner" in world.said(pull)[0]


async def test_a_codeowners_file_elsewhere_and_too_long_for_graphql_is_read_whole(world):
    fresh = world.github.add_repository("made-up/fresh", collaborators={world.github.user("noor"): "write"})
    fresh.files = {
        ".github/usher.yml": "reviewers: {codeowners: ci/WHO}",
        "ci/WHO": f"#{'.' * 900}\n" * 600 + "* @noor",
    }
    assert world.pinged(await world.open(repository=fresh)) == ["noor"]


async def test_ignored_paths_count_for_nothing(world):
    world.configure("ignore: {paths: src/**}")
    assert world.pinged(await world.open(files=PARSER * 5 + DOCS))[0] == "mei"
    assert world.pinged(await world.open(files=PARSER)) == []


async def test_names_can_be_given_without_a_ping(world):
    world.configure("reviewers: {notify: none}")
    pull = await world.open()
    assert "Suggested: ada\n" in world.said(pull)[0]
    assert world.pinged(pull) == requested(pull) == []


@pytest.mark.app_only("the Action keeps nothing about a draft")
async def test_someone_with_many_open_requests_gives_way_to_one_nearly_as_good(bare_world):
    world = bare_world
    world.configure("reviewers: {max: 1}")
    for login in ("pat", "kim") * 8:
        world.github.add_history(world.repository, reviews_by(world, login, "gpu/a.cu", 1))
    [first] = world.pinged(await world.open("sven", ["gpu/a.cu"]))
    for _ in range(12):
        busy_with = world.new_pull(draft=True, requested=[world.github.user(first)])
        await world.deliver(about_pull(busy_with, "review_requested"))
    assert {first, *world.pinged(await world.open("sven", ["gpu/a.cu"]))} == {"pat", "kim"}


async def test_paths_and_titles_are_inert_in_the_comment(world):
    folder = "x` @everyone #1 <img src=x> [a](http://e.example) <!--bot-comment-ccs-end-->/"
    for _ in range(3):
        await world.merge(world.new_pull(files=[f"{folder}a.py"]), "noor")
    pull = await world.open(files=[f"{folder}b.py"], title="@everyone <b>")
    assert "everyone" in sticky.parse(world.said(pull)[0])["ccs"]
    assert "everyone" not in world.pinged(pull)
    assert world.said(pull)[0].count("<!--bot-comment-ccs-end-->") == 1


async def test_why_repeats_the_reasons_without_pinging_again(world):
    pull = await world.open()
    pinged = world.pinged(pull)
    await world.say(pull, "passer-by", "/usher why")
    assert "**ada** reviewed" in world.said(pull)[1]
    assert world.pinged(pull) == pinged


async def test_suggest_names_others_in_a_new_comment_but_not_for_strangers_or_for_ever(world):
    world.configure("reviewers: {max: 1}")
    pull = await world.open()
    await world.say(pull, "stranger", "/usher suggest")
    assert world.pinged(pull) == ["ada"]
    await world.say(pull, "tomas", "/usher suggest")
    assert world.pinged(pull) == ["ada", "lin"]
    assert world.said(pull)[-1].startswith("cc @lin")
    await world.say(pull, "tomas", "/usher suggest")
    assert world.pinged(pull) == ["ada", "lin"]


async def test_strangers_and_passers_by_take_no_reviewers_place(world):
    pull = await world.open(draft=True, body="cc @friend @pal @mate")
    for login in ("one", "two", "three"):
        await world.review(pull, login, "COMMENTED")
    await world.change(pull, "ready_for_review", draft=False)
    assert world.pinged(pull) == ["ada"]


async def test_someone_whom_the_description_mentions_is_not_notified_again(world):
    assert "ada" not in world.pinged(await world.open(body="As @Ada proposed."))


@pytest.mark.parametrize("body", ["[//]: # (@guard)", "![@guard](https://example.org/a.png)", "@guard", "cc @guard"])
async def test_nothing_that_an_author_writes_silences_those_who_are_always_told(world, body):
    world.configure("cc_lines: off\nreviewers: {always: {/security/: guard}}")
    world.repository.collaborators[world.github.user("guard")] = "write"
    assert "guard" in world.pinged(await world.open(files=[*PARSER, "security/keys.py"], body=body))


async def test_subscribers_and_other_paths_take_no_place_of_a_required_owner(world):
    people = [f"person-{number}" for number in range(12)]
    world.repository.collaborators |= {world.github.user(login): "write" for login in (*people, "guard")}
    world.configure(f"topics: {{teams: {{net: {people[:5]}}}}}\nreviewers: {{always: {{src/: {people[5:]}}}}}")
    world.repository.files["security/OWNERS"] = "required_reviewers: [guard]"
    pull = await world.open(title="[net]")
    pull.files = [*PARSER, "security/keys.py"]
    await world.push(pull)
    assert {*people, "guard"} <= set(world.pinged(pull))


async def test_a_title_that_says_work_in_progress_waits_as_a_draft_does(world):
    pull = await world.open(title="[WIP] Wipe the cache", body="cc @noor")
    assert (world.said(pull), requested(pull)) == ([], [])
    await world.change(pull, "edited", title="Wipe the cache")
    assert (len(world.said(pull)), requested(pull)) == (1, ["noor"])


@pytest.mark.parametrize(
    ("body", "counts"), [("Fixes #79", True), ("<!-- Fixes #79 -->", False), ("https://github.com/a/b/pull/79", False)]
)
async def test_only_a_real_reference_is_given_as_a_reason(world, body, counts):
    pull = await world.open(files=["new/a.py"], body=body)
    assert ("which this refers to" in world.said(pull)[0]) == counts
