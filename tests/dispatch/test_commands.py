import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.offline.github.model import stamp
from bot.offline.github.webhooks import about_comment, about_pull, user_json
from bot.records.preferences import AWAY_UNTIL, LIMIT, OPTED_OUT
from bot.store import preferences
from bot.text.invocations import MOST_IN_A_COMMENT, invocations_in
from tests.world import DOCS

MARKDOWN = st.lists(
    st.sampled_from(["/usher", "@app", " ", "\n", "\r\n", "help", "`", "```", "> ", "- ", "<!--", "-->", "*", "<pre>"])
    | st.text(max_size=3),
    max_size=30,
).map("".join)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("/usher help", [("help", "")]),
        ("Thanks!\r\n\r\n  /USHER Away 2w.\r\nBye", [("away", "2w")]),
        ("@My-App: why?", [("why", "?")]),
        ("Commands:\n- /usher optout\n- /usher why", []),
        ("/usher optout, thanks!", [("optout", "")]),
        ("@my-app[bot] back", [("back", "")]),
        ("- **/usher optout**", [("optout", "")]),
        ("> Earlier\n\n/usher why\n/usher why", [("why", "")]),
        ("@my-app please opt out", [("opt out", "")]),
        ("Vec<S> and <code> are not my area.\n\n/usher optout", [("optout", "")]),
        ('<img src="a.png">\n/usher why', [("why", "")]),
        ("<code>\n/usher optout\n</code>", []),
        ("> /usher optout", []),
        ("> Quoted\n/usher optout", []),
        ("`/usher optout`", []),
        ("`x` /usher optout", []),
        ("```\n/usher optout\n```", []),
        ("    /usher optout", []),
        ("<pre>\n/usher optout\n</pre>", []),
        ("<blockquote>\n\n/usher optout\n\n</blockquote>", []),
        ("<!--\n/usher optout\n-->", []),
        ("~~/usher optout~~", []),
        ("You can say /usher optout", []),
        ("/ushered in", []),
        ("@my-app-2 help", []),
    ],
)
def test_commands_are_found_only_where_someone_says_them(text, found):
    assert [(each.verb, each.words) for each in invocations_in(text, "my-app")] == found


@given(MARKDOWN)
def test_any_text_gives_few_commands_and_none_once_it_is_quoted(text):
    assert len(invocations_in(text, "app")) <= MOST_IN_A_COMMENT
    quoted = "\n".join(f"> {line}" for line in text.replace("\r", "\n").split("\n"))
    assert invocations_in(quoted, "app") == []


async def test_help_lists_what_works_here_once(world):
    pull = await world.open()
    command = await world.say(pull, "anyone", "/usher help")
    await world.say(pull, "another", "/usher")
    await world.deliver(about_comment(pull, command))
    [_, reply] = world.said(pull)
    assert command.reactions == ["+1"]
    assert "`/usher optout`" in reply
    assert "merge" not in reply


async def test_the_apps_own_name_works_too(world):
    world.github.slug = "greeter"
    await world.restart()
    pull = await world.open()
    assert (await world.say(pull, "ada", "@usher why")).reactions == []
    assert (await world.say(pull, "ada", "@Greeter why")).reactions == ["+1"]


async def test_edits_and_bots_comments_are_not_commands(world):
    pull = await world.open()
    comment = await world.say(pull, "ada", "Looking.")
    comment.body = "/usher optout"
    await world.deliver(about_comment(pull, comment, "edited"))
    own = world.github.add_comment(pull, world.github.bot, "/usher help")
    await world.deliver(about_comment(pull, own))
    await world.push(pull)
    assert comment.reactions == own.reactions == []


async def test_a_mistyped_command_gets_one_short_hint_and_thanks_get_none(world):
    pull = await world.open()
    for text in ("/usher optuot @everyone", "/usher optuot", "@usher thanks!"):
        await world.say(pull, "ada", text)
    assert [reply.split("\n")[0] for reply in world.said(pull)[1:]] == [
        "I don't know that command. Did you mean `/usher optout`? Please write a new comment, since I ignore edits."
    ]


async def test_nobody_can_flood_a_thread_and_opting_out_still_works(world):
    pull = await world.open()
    verbs = [
        "helpp",
        "whyy",
        "bakc",
        "limitt",
        "away",
        "limit",
        "suggest",
        "merge",
        "rerun",
        "subscribe",
        "snooze",
        "x",
    ]
    for turn, verb in enumerate(verbs * 3):
        pull.head = f"{turn:012}".ljust(40, "0")
        await world.say(pull, f"pest-{turn % 3}", f"/usher {verb}")
    assert len(world.said(pull)) == 1 + 10
    await world.say(pull, "ada", "/usher optout")
    assert "ada" not in world.pinged(await world.open())


async def test_talk_on_an_ordinary_issue_costs_no_look_at_it(world):
    world.github.requests.clear()
    await world.say(world.new_pull(is_issue=True), "ada", "I see this too.")
    assert "Thread" not in [request.path for request in world.github.requests]


async def test_a_command_in_a_reviews_summary_is_obeyed_once_and_answered_in_words(world):
    pull = await world.open()
    review = {"id": 7, "user": user_json(world.github.user("ada")), "body": "Fine.\n/usher opt out"}
    review["submitted_at"] = stamp(world.clock.now())
    await world.deliver(*(about_pull(pull, "submitted", "pull_request_review", review=review) for _ in range(2)))
    assert [reply.split("\n")[0] for reply in world.said(pull)[1:]] == ["Done."]
    assert "ada" not in world.pinged(await world.open())


@pytest.mark.parametrize(
    "text",
    ["back in 2 weeks", "back on Monday", "optin later", "optout of docs", "optout?", "limit 3 a week", "away 2w?"],
)
async def test_words_that_a_command_does_not_understand_make_it_a_refusal(world, text):
    pull = await world.open(files=DOCS)
    await world.say(pull, "ada", "/usher away 1w")
    which = world.repository.owner.id, [OPTED_OUT, AWAY_UNTIL, LIMIT]
    before = await world.services.database.read(preferences.named, *which)
    assert (await world.say(pull, "ada", f"/usher {text}")).reactions == ["confused"]
    assert await world.services.database.read(preferences.named, *which) == before != []


async def test_help_on_an_issue_lists_only_what_works_on_issues(world):
    await world.say(issue := world.new_pull(is_issue=True), "ada", "/usher help")
    assert "/usher optout" in world.said(issue)[0]
    assert "/usher suggest" not in world.said(issue)[0]
