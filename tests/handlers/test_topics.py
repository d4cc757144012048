import pytest

from bot.text import sticky
from bot.text.mentions import handles_in
from tests.world import DOCS

pytestmark = pytest.mark.both_forms


def told(world, thread):
    return handles_in(sticky.parse(world.said(thread)[0]).get("topics", "")) if world.said(thread) else []


@pytest.mark.parametrize(
    ("details", "people"),
    [
        ({"title": "[Net] A change"}, ["kenji"]),
        ({"title": "[NET, meta schedule] A change"}, ["kenji", "noor"]),
        ({"title": "[x][Net] Fix x[0]"}, ["kenji"]),
        ({"labels": ["Meta Schedule"]}, ["noor"]),
        ({"title": "Net: no brackets"}, []),
        ({"title": "[Net]", "draft": True}, []),
        ({"title": "[Net]", "body": "As @Kenji said"}, []),
        ({"title": "[Net]", "is_issue": True}, ["kenji"]),
    ],
)
async def test_tags_and_labels_bring_in_subscribers(world, details, people):
    world.configure("topics: {teams: {Net: ['@kenji', TOMAS], meta schedule: noor}}")
    assert sorted(told(world, await world.open(**details))) == people


async def test_subscribers_come_on_top_best_first_under_their_own_cap_and_once_each(world):
    world.configure("reviewers: {max: 1}\ntopics: {max: 2, teams: {a: [mei, noor, ada, lin], b: [kenji]}}")
    pull = await world.open(title="[a]")
    assert world.pinged(pull)[:2] == ["ada", "lin"]
    await world.change(pull, "labeled", labels=["a", "b"])
    assert len(world.pinged(pull)) == len(set(world.pinged(pull))) == 3


async def test_a_later_label_adds_its_subscribers_to_the_same_comment(world):
    world.configure("topics: {teams: {a: noor, b: kenji}}")
    pull = await world.open(title="[a]")
    await world.change(pull, "labeled", labels=["b"], title="No tag now")
    assert told(world, pull) == ["noor", "kenji"]
    assert len(pull.comments) == 1


async def test_the_team_issue_counts_only_subscribers_themselves_and_collaborators(world):
    world.github.user("stranger")
    issue = world.new_pull("mei", is_issue=True, body="Teams:\n- Net: @kenji, @stranger")
    for login, text in [("fan", "net: @fan @noor"), ("ada", "net: @ines"), (None, "net: @mei"), ("ada", "thanks @mei")]:
        world.github.add_comment(issue, login and world.github.user(login), text)
    world.configure(f"topics: {{issue: {issue.number}}}")
    assert sorted(told(world, await world.open(title="[net][thanks]"))) == ["fan", "ines", "kenji"]


async def test_a_missing_team_issue_is_reported_and_stops_nothing(world):
    world.configure("topics: {issue: 9999, teams: {net: kenji}}")
    assert told(world, await world.open(title="[net]")) == ["kenji"]
    assert "9999" in (await world.stored()).notices["topics"]


async def test_people_subscribe_and_unsubscribe_only_themselves(world):
    world.configure("topics: {teams: {net: kenji}}")
    talk = await world.open(files=DOCS)
    await world.say(talk, "fan", "/usher subscribe [Net]")
    await world.say(talk, "sven", "/usher subscribe net @noor")
    await world.say(talk, "kenji", "/usher unsubscribe NET")
    assert told(world, await world.open(title="[net]")) == ["fan"]
    world.github.rename_user("fan", "fan2")
    await world.advance(minutes=6)
    assert told(world, await world.open(title="[net]")) == ["fan2"]


async def test_an_unsubscribe_holds_under_a_new_login(world):
    await world.say(await world.open(files=DOCS), "kenji", "/usher unsubscribe net")
    world.github.rename_user("kenji", "ken")
    world.configure("topics: {teams: {net: ken}}")
    await world.advance(minutes=6)
    assert told(world, await world.open(title="[net]")) == []


async def test_absence_and_opt_out_still_hold(world):
    world.configure("topics: {teams: {net: [kenji, noor, ines]}}")
    talk = await world.open(files=DOCS)
    await world.say(talk, "kenji", "/usher optout")
    await world.say(talk, "noor", "/usher away 3d")
    assert told(world, await world.open(title="[net]")) == ["ines"]


@pytest.mark.app_only("a token does not tell its permissions")
async def test_an_issue_gets_no_welcome_and_nothing_without_the_permission(world):
    world.configure("topics: {teams: {net: kenji}}")
    assert (await world.open(is_issue=True)).comments == []
    assert "Thanks" not in world.said(await world.open(is_issue=True, title="[net]"))[0]
    world.repository.installation.permissions["issues"] = "read"
    await world.restart()
    assert (await world.open(is_issue=True, title="[net]")).comments == []
    assert "issues: write" in (await world.stored()).notices["issues"]


@pytest.mark.parametrize(("joining", "leaving"), [("to net please", "from net"), ('"net", docs', "all")])
async def test_topics_are_understood_as_people_say_them_and_said_back(world, joining, leaving):
    talk = await world.open(files=DOCS)
    await world.say(talk, "fan", f"/usher subscribe {joining}")
    assert world.said(talk)[-1].startswith("fan is now subscribed to `net`")
    assert told(world, await world.open(title="[net]")) == ["fan"]
    await world.say(talk, "fan", f"/usher unsubscribe {leaving}")
    assert told(world, await world.open(title="[net]")) == []


async def test_a_subscriber_hears_once_even_where_suggested_names_get_no_ping(world):
    world.configure("reviewers: {notify: none}\ntopics: {teams: {net: ada}}")
    pull = await world.open(title="[net]")
    await world.push(pull)
    assert world.pinged(pull) == ["ada"]
