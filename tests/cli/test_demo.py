import re
import signal

from tests.processes import deployment, until
from tests.web.visiting import basic


async def test_the_demo_tells_its_story_and_serves_a_filled_dashboard(tmp_path):
    async with deployment(tmp_path) as deployed:
        demo = deployed.launch("demo", "--serve")
        found = await until(lambda: re.search(r"is at (\S+) .*password (\w+)", demo.log), 120)
        async with deployed.session.get(found[1], headers=basic(found[2])) as reply:
            overview = await reply.text()

        assert "cc @ada\n" in demo.log and "cc @ada @lin" in demo.log and "cc @mei" not in demo.log
        assert "I am waiting for the label `blocked`" in demo.log and "1 more approval (2 are required)" in demo.log
        assert all(words in overview for words in ("made-up/lantern", "needs attention", "Retry"))
        assert await demo.stop(signal.SIGINT) == 0 and "Traceback" not in demo.log
        assert not deployed.github.requests  # it has its own GitHub, whatever the variables say
