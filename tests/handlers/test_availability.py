import pytest

from bot.offline.github.webhooks import about_comment
from tests.world import DOCS

pytestmark = pytest.mark.both_forms


async def is_asked(world, login="ada", **details):
    return login in world.pinged(await world.open(**details))


@pytest.mark.parametrize(
    "text",
    [
        "/usher optout",
        "stop",
        "Please stop.",
        pytest.param("@usher stop", marks=pytest.mark.app_only("the Action has no name")),
        "/USHER Opt-Out please",
    ],
)
async def test_one_comment_opts_out_for_good_with_no_rights(world, text):
    del world.repository.collaborators[world.github.user("ada")]
    pull = await world.open()
    assert "ada" in world.pinged(pull)
    comment = await world.say(pull, "ada", text)
    assert comment.reactions == ["+1"]
    await world.restart()
    assert not await is_asked(world)


async def test_a_bare_stop_from_someone_who_was_not_named_is_just_talk(world):
    assert (await world.say(await world.open(files=DOCS), "ada", "stop")).reactions == []
    assert await is_asked(world)


@pytest.mark.app_only("the Action serves one repository")
async def test_an_opt_out_holds_in_the_whole_account_until_optin(world):
    sibling = world.add_project("made-up/sibling")
    issue = world.new_pull(is_issue=True)
    await world.say(issue, "ada", "/usher optout")
    assert not await is_asked(world, repository=sibling)
    await world.say(issue, "ada", "/usher optin")
    assert await is_asked(world, repository=sibling)


async def test_an_opt_out_on_an_issue_counts_even_if_it_cannot_be_acknowledged(world):
    world.repository.installation.permissions["issues"] = "read"
    await world.say(world.new_pull(is_issue=True), "ada", "/usher optout\n/usher help")
    assert not await is_asked(world)


async def test_the_last_word_counts_whichever_delivery_comes_last(world):
    pull = await world.open(files=DOCS)
    earlier = about_comment(pull, world.github.add_comment(pull, world.github.user("ada"), "/usher optin"))
    await world.advance(minutes=1)
    await world.say(pull, "ada", "/usher optout")
    await world.deliver(earlier)
    assert not await is_asked(world)


async def test_nobody_opts_out_anyone_else(world):
    comment = await world.say(await world.open(files=DOCS), "lin", "/usher optout @ada")
    assert comment.reactions == ["confused"]
    assert world.pinged(await world.open()) == ["ada"]


@pytest.mark.parametrize("words", ["2w", "until 2030-03-17", "for 14 days", "until March 17"])
async def test_an_absence_ends_by_itself(world, words):
    await world.say(await world.open(files=DOCS), "ada", f"/usher away {words}")
    await world.advance(days=13)
    assert not await is_asked(world)
    await world.advance(days=1, minutes=1)
    assert await is_asked(world)


async def test_back_ends_an_absence_early(world):
    pull = await world.open(files=DOCS)
    await world.say(pull, "ada", "/usher away 1y")
    await world.say(pull, "ada", "/usher back")
    assert await is_asked(world)


async def test_a_limit_holds_until_a_review_makes_room(world):
    first = await world.open()
    await world.say(first, "ada", "/usher limit 1")
    assert not await is_asked(world)
    await world.review(first, "ada")
    assert await is_asked(world)
    await world.say(first, "ada", "/usher limit off")
    assert await is_asked(world)


@pytest.mark.parametrize("text", ["away", "away soon", "away until 04/05/2030", "limit", "limit -1", "limit ²"])
async def test_unclear_words_get_a_hint_and_change_nothing(world, text):
    pull = await world.open(files=DOCS)
    assert (await world.say(pull, "ada", f"/usher {text}")).reactions == ["confused"]
    assert len(world.said(pull)) == 2
    assert await is_asked(world)
