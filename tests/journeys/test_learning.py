"""Importing a repository's past, and learning from each merge."""

from datetime import timedelta

from bot.offline.github.model import Review
from bot.offline.github.webhooks import about_installation, about_pull
from bot.store import changes


async def learned(world, repository=None):
    return await world.services.database.read(changes.load, (repository or world.repository).id)


def pages(world):
    return [request.body["variables"] for request in world.github.requests if request.path == "Merged"]


async def test_installing_imports_every_merge_and_writes_nothing(world):
    assert [change.number for change in await learned(world)] == list(range(1, 81))
    assert not any(request.is_write for request in world.github.requests)


async def test_the_import_keeps_the_newest_when_it_is_bounded(bare_world):
    await bare_world.restart(usher_history_limit=55)
    await bare_world.install()
    assert [change.number for change in await learned(bare_world)] == list(range(26, 81))


async def test_a_pull_request_on_first_sight_waits_for_the_first_pages(bare_world):
    pull = await bare_world.open()
    assert bare_world.pinged(pull) == ["ada"]
    assert sum(request.is_write for request in bare_world.github.requests) == 1


async def test_a_slow_import_holds_up_the_welcome_only_briefly_and_names_follow(bare_world):
    world = bare_world
    world.fail_next("502", lambda request: request.path == "Merged", times=6)
    pull = await world.open()
    await world.advance(seconds=50)
    assert len(world.said(pull)) == 1
    assert world.pinged(pull) == []
    await world.advance(minutes=10)
    assert len(world.said(pull)) == 1
    assert "ada" in world.pinged(pull)


async def test_the_import_resumes_where_it_stopped_with_smaller_pages(bare_world):
    world = bare_world
    world.fail_next("502", lambda request: request.path == "Merged" and request.body["variables"]["after"])
    await world.send(about_installation(world.repository.installation, "created", world.repository))
    await world.advance()
    await world.restart()
    await world.advance(minutes=1)
    assert [(page["after"], page["size"]) for page in pages(world)] == [(None, 50), ("50", 50), ("50", 25), ("75", 25)]
    assert len(await learned(world)) == 80


async def test_the_import_leaves_rate_limit_for_live_work(bare_world):
    world = bare_world
    world.github.points_left = 900
    await world.install()
    pull = await world.open()
    await world.advance(minutes=1)
    assert len(pages(world)) == 1
    assert world.pinged(pull)
    await world.advance(minutes=15)
    assert len(await learned(world)) == 80


async def test_each_merge_is_learned_as_it_happens(world):
    for _ in range(3):
        pull = await world.open(files=["gpu/kernel.cu"], title="Tune a kernel")
        await world.review(pull, "zed")
        await world.merge(pull, "noor")
        await world.advance(hours=5)
    world.configure("reviewers: {min: 2}")
    assert sorted(world.pinged(await world.open(files=["gpu/kernel.cu"], title="Tune more"))) == ["noor", "zed"]


async def test_a_merge_teaches_who_took_part_but_not_whom_usher_asked(world):
    files = ["src/parser/new.py"]
    pull = await world.open(files=files, renames={files[0]: "src/old.py"}, labels=["bug"], body="Follow-up to #7")
    await world.say(pull, "kenji", "cc @mei")
    await world.review(pull, "ines", "COMMENTED")
    await world.merge(pull, "noor")
    change = (await learned(world))[-1]
    assert (change.reviewers, change.merged_by, change.commenters, change.cced) == (
        ["ines"],
        "noor",
        ["kenji"],
        ["mei"],
    )
    assert (change.labels, change.refers_to, change.renames) == (["bug"], [7], {"src/old.py": files[0]})
    assert change.ids["ines"] == world.github.user("ines").id
    assert "ada" in world.pinged(pull)
    assert "ada" not in change.people()


async def test_bots_deleted_accounts_and_self_reviews_teach_nothing(world):
    github = world.github
    robots = [github.user("dependabot[bot]", type="Bot"), github.user("release-bot")]
    world.repository.collaborators[robots[1]] = "write"
    for _ in range(4):
        pull = world.new_pull("sven", ["requirements.txt"])
        pull.reviews = [Review(who, "APPROVED", pull.head, world.clock.now()) for who in (*robots, None, pull.author)]
        github.add_comment(pull, None, "cc @ada")
        await world.merge(pull, "sven")
    await world.merge(world.new_pull("dependabot[bot]", ["requirements.txt"]), "olu")
    assert [(change.author, change.reviewers) for change in (await learned(world))[80:]] == [("sven", [])] * 4
    pull = await world.open(files=["requirements.txt"])
    assert not {"dependabot", "release-bot", "olu"} & set(world.pinged(pull))


async def test_a_closed_pull_request_that_was_not_merged_teaches_nothing(world):
    await world.change(await world.open(), "closed", closed=True)
    assert len(await learned(world)) == 80


async def test_installing_leaves_older_pull_requests_alone(world):
    old = world.new_pull(created_at=world.clock.now() - timedelta(days=3), body="cc @ada")
    await world.deliver(*(about_pull(old, action) for action in ("synchronize", "edited", "ready_for_review")))
    assert old.comments == old.requested == []


async def test_nothing_of_one_installation_shows_in_another(world):
    other = world.add_project("elsewhere/lantern")
    await world.install(other)
    await world.say(await world.open(), "ada", "/usher optout")
    assert "ada" in world.pinged(await world.open(repository=other))
