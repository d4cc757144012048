"""What the second release left with work under way: the App's database, and the Action's comments and cache.

The files in second_release/ are as that release left them: never edit them. PostgreSQL's dump holds only the rows.
Both forms lived through the same three days, and each pull request's title says what happened to it. The commands
that set the preferences were deleted afterwards, so only what was stored tells of them:

    kenji: optout    mei: away 2w    noor: limit 1    fan: subscribe net    yara: subscribe flood

These tests look only at what people see on GitHub, so that they hold however the state is kept later.
"""

import gzip
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml

from bot.offline.github.model import BranchRule, Check
from tests.action_world import ActionWorld
from tests.postgres import postgres_url  # noqa: F401
from tests.upgrade.restoring import SteppingWorld, restore_github, restore_postgres, restore_sqlite
from tests.world import DOCS, World, mentioned

DUMPS = Path(__file__).with_name("second_release")
# Far ahead, because PostgreSQL's runner starts a timer as soon as the real time has passed it.
INSTALLED_AT = datetime(2080, 3, 4, 12, tzinfo=UTC)
RUNTIME, NET = ["src/runtime/memory.py"], ["src/net/client.py"]  # reviewed by noor and kenji; by kenji and ines

APP = ["sqlite", "postgres"]
ACTION = ["action with its cache", "action without its cache"]
TAKEOVER = ["app after the action"]


def only(*upgrades):
    return pytest.mark.parametrize("upgraded", upgrades, indirect=True)


def read_json(name):
    return json.loads((DUMPS / name).read_text())


class UpgradedApp(SteppingWorld):
    def __init__(self, url, github_file):
        super().__init__(url, INSTALLED_AT)
        self.pulls = restore_github(self, read_json(github_file))

    def said(self, pull):
        """With the Action's comments, which the App takes over."""
        return [comment.body for comment in pull.comments if comment.author.type == "Bot"]


async def start_app(url, github_file):
    world = UpgradedApp(url, github_file)
    await world.start()
    await world.keep_up()
    return world


async def start_action(folder, has_cache):
    """With the workflow file that the release wrote, and so with only the permissions that it grants."""
    world, project = ActionWorld(folder), World("", INSTALLED_AT)
    world.clock, world.github, world.repository = project.clock, project.github, project.repository
    world.transport = world.github
    world.loses_cache = 0 if has_cache else 1
    await world.install()
    world.pulls = restore_github(world, read_json("action_github.json"))
    workflow = world.repository.files[".github/workflows/usher.yml"] = (DUMPS / "workflow.yml").read_text()
    granted = yaml.safe_load(workflow)["jobs"]["usher"]["permissions"]
    world.permissions = {name.replace("-", "_"): level for name, level in granted.items()}
    await world.start()
    if has_cache:
        cache = folder / "cache" / world.repository.full_name / "usher.cache"
        cache.parent.mkdir(parents=True)
        cache.write_bytes(gzip.decompress((DUMPS / "usher.cache.gz").read_bytes()))
    return world


@pytest.fixture(params=APP + ACTION + TAKEOVER)
async def upgraded(request, tmp_path):
    """A quarter of an hour after the old release stopped."""
    if request.param == "sqlite":
        world = await start_app(restore_sqlite(DUMPS, tmp_path / "usher.db"), "app_github.json")
    elif request.param == "postgres":
        url = restore_postgres(DUMPS, request.getfixturevalue("postgres_url"), "0004")
        world = await start_app(url, "app_github.json")
    elif request.param in ACTION:
        world = await start_action(tmp_path, has_cache=request.param == "action with its cache")
    else:
        world = await start_app(f"sqlite:///{tmp_path / 'usher.db'}", "action_github.json")
        await world.install()
    await world.advance(minutes=15)
    yield world
    troubles = await world.troubles()
    await world.stop()
    assert troubles == []


def welcomes(world, pull):
    return [text for text in world.said(pull) if "Thanks for contributing" in text]


def asked(world, pull):
    [welcome] = welcomes(world, pull)
    return mentioned(welcome)


def reminded(world, pull):
    """Whom each reminder mentions."""
    return [mentioned(text) for text in world.said(pull) if "is waiting for" in text]


async def look_again(world, pull):
    """An event that changes nothing, and so is nobody's move."""
    await world.change(pull, "edited")


async def test_nothing_is_welcomed_or_answered_twice(upgraded):
    pulls = {title: pull for title, pull in upgraded.pulls.items() if not pull.is_issue}
    del pulls["Cut off"]  # it has a test of its own
    for pull in pulls.values():
        await look_again(upgraded, pull)
    await upgraded.advance(days=2)

    counts = {title: len(welcomes(upgraded, pull)) for title, pull in pulls.items()}
    assert counts == dict.fromkeys(pulls, 1) | {"Welcome deleted": 0, "Not ready": 0}
    for title, count in counts.items():
        if count:
            names = asked(upgraded, pulls[title])
            assert names and len(names) == len(set(names)), title
    assert len(upgraded.said(upgraded.pulls["Preferences"])) == 2  # the replies to the two subscriptions


async def test_work_that_was_cut_off_or_never_begun_is_finished(upgraded):
    for title in ("Cut off", "Unanswered"):
        pull = upgraded.pulls[title]
        logged = [ask.login for ask in await upgraded.log_of(pull) if ask.kind == "suggested"]
        assert asked(upgraded, pull) == logged != []
        assert pull.labels == ["waiting-on-review"]
    await look_again(upgraded, upgraded.pulls["Cut off"])
    assert len(upgraded.said(upgraded.pulls["Cut off"])) == 1

    pull = upgraded.pulls["Unanswered"]
    assert pull.comments[0].reactions == ["+1"]
    assert sum("`/usher optin`" in text for text in upgraded.said(pull)) == 1  # the reply to `/usher help`


async def test_the_promised_ask_comes_on_time(upgraded):
    pull = upgraded.pulls["Next ask"]
    await upgraded.advance(hours=12)
    assert upgraded.pinged(pull) == ["ada"]
    await upgraded.advance(days=1)
    assert upgraded.pinged(pull) == ["ada", "lin"]


async def test_each_reminder_comes_once_and_waits_for_a_snooze_to_end(upgraded):
    sent, due, snoozed = (upgraded.pulls[title] for title in ("Reminded", "Reminder due", "Snoozed"))
    assert reminded(upgraded, due) == [["ada"]]
    await look_again(upgraded, snoozed)
    await upgraded.advance(days=3, hours=12)
    assert reminded(upgraded, snoozed) == []
    await upgraded.advance(days=1)
    assert len(reminded(upgraded, snoozed)) == 1
    assert (reminded(upgraded, sent), reminded(upgraded, due)) == ([["ada"]], [["ada"]])


async def test_a_pass_holds(upgraded):
    pull = upgraded.pulls["Passed"]
    await upgraded.push(pull)
    await upgraded.advance(days=4)
    assert set(upgraded.pinged(pull)) == {"lin"}
    assert [user.login for user in pull.assignees] == ["lin"]
    assert pull.comments[1].reactions == ["+1"]
    assert [ask.login for ask in await upgraded.log_of(pull) if ask.kind == "passed"] == ["ada"]


async def test_what_people_undid_stays_undone(upgraded):
    unassigned, unlabelled, deleted = (
        upgraded.pulls[title] for title in ("Unassigned", "Label removed", "Welcome deleted")
    )
    for pull in (unassigned, unlabelled, deleted):
        await look_again(upgraded, pull)
    await upgraded.advance(days=2)
    assert [who.login for who in unassigned.assignees] == ["lin"]  # in place of ada, who was taken off
    assert unlabelled.labels == []
    assert upgraded.said(deleted) == []

    await upgraded.push(unlabelled)  # a new move, which earns a label again
    assert unlabelled.labels == ["waiting-on-review"]


async def test_the_refused_merge_is_never_carried_out(upgraded):
    pull = upgraded.pulls["Merge refused"]
    upgraded.github.add_check(upgraded.repository, pull.head, Check("test", "SUCCESS"))
    await upgraded.say(pull, "tomas", "Please do not merge this yet.")
    await upgraded.advance(days=2)
    assert pull.merged_at is None
    assert sum("Not merged" in text for text in upgraded.said(pull)) == 1
    assert pull.comments[1].reactions == ["confused"]

    await upgraded.say(pull, "ada", "/usher merge")  # to show that nothing else stood in the way
    assert pull.merged_at


async def test_a_draft_is_welcomed_once_it_is_ready(upgraded):
    pull = upgraded.pulls["Not ready"]
    assert upgraded.said(pull) == []
    await upgraded.change(pull, "ready_for_review", draft=False)
    assert asked(upgraded, pull)
    assert pull.labels == ["waiting-on-review"]


async def test_an_opt_out_and_a_subscription_hold_until_they_are_taken_back(upgraded):
    pinged = upgraded.pinged(await upgraded.open(title="[net] A change", files=NET))
    assert "fan" in pinged and "kenji" not in pinged

    await upgraded.say(upgraded.pulls["Preferences"], "kenji", "/usher optin")
    await upgraded.say(upgraded.pulls["Preferences"], "fan", "/usher unsubscribe net")
    assert upgraded.pinged(await upgraded.open(title="[net] A change", files=NET)) == ["kenji"]


async def test_an_absence_holds_until_it_ends(upgraded):
    assert "mei" not in upgraded.pinged(await upgraded.open(files=DOCS))
    await upgraded.advance(days=12)
    assert upgraded.pinged(await upgraded.open(files=DOCS)) == ["mei"]


async def test_a_limit_counts_the_requests_from_before(upgraded):
    assert "noor" not in upgraded.pinged(await upgraded.open(files=RUNTIME))
    await upgraded.review(upgraded.pulls["Waiting for noor"], "noor")
    assert upgraded.pinged(await upgraded.open(files=RUNTIME)) == ["noor"]


@only(*APP)
async def test_a_quota_counts_the_pings_from_before(upgraded):
    """Ten issues in the last hour have used up yara's."""
    assert upgraded.pinged(await upgraded.open(is_issue=True, title="[flood] One too many")) == []
    await upgraded.advance(hours=1)
    assert upgraded.pinged(await upgraded.open(is_issue=True, title="[flood] An hour later")) == ["yara"]


@only(*APP)
async def test_a_forgotten_person_stays_forgotten(upgraded):
    """With mei away, ines would be the first choice: by her old reviews, and by a new one."""
    files = [*DOCS, "guides/first_steps.md"]
    reviewed = await upgraded.open(files=files)
    assert "ines" not in "".join(upgraded.said(reviewed))
    await upgraded.review(reviewed, "ines")
    await upgraded.merge(reviewed, "ines")
    await upgraded.advance(minutes=15)

    pull = await upgraded.open(files=files)
    await upgraded.advance(days=2)
    assert "ines" not in "".join(upgraded.said(pull))


async def test_one_that_was_taken_up_before_the_upgrade_gets_no_new_names(upgraded):
    upgraded.repository.protected_branches["main"] = BranchRule(approvals=2)
    earlier, later = upgraded.pulls["Merge refused"], upgraded.pulls["Next ask"]
    before = asked(upgraded, earlier)
    await look_again(upgraded, earlier)
    await look_again(upgraded, later)
    await upgraded.review(later, "ada")
    await upgraded.advance(days=5)
    assert asked(upgraded, earlier) == before and "lin" in asked(upgraded, later)
