"""The deploy files. Only the Procfile can be run here; the others are held to it and to the variables."""

import asyncio
import json
import os
import re
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import honcho.environ
import msgspec
import yaml

from bot.admin.platforms import PLATFORMS, manual_page
from bot.environment import Environment
from bot.offline.github.webhooks import about_pull
from tests.postgres import free_port
from tests.processes import deployment, until

ROOT = Path(__file__).parents[2]
PROCESSES = honcho.environ.parse_procfile((ROOT / "Procfile").read_text()).processes
VARIABLES = {field.encode_name for field in msgspec.structs.fields(Environment)} - {"PLATFORM"}


async def test_the_procfiles_web_process_works_under_honcho(tmp_path):
    async with deployment(tmp_path) as deployed:
        address = f"http://127.0.0.1:{(port := free_port())}"
        variables = deployed.variables | {"PORT": str(port), "PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
        words = "-m", "honcho", "-f", ROOT / "Procfile", "start", "web"
        process = await asyncio.create_subprocess_exec(
            sys.executable, *words, cwd=tmp_path, env=variables, stdout=asyncio.subprocess.PIPE
        )
        try:
            while b"listening" not in (line := await asyncio.wait_for(process.stdout.readline(), 60)):
                assert line
            server = SimpleNamespace(address=address)
            pull = deployed.new_pull(await deployed.install(server))
            await deployed.send(server, about_pull(pull, "opened"))
            assert "@ada" in (await until(lambda: deployed.said(pull)))[0]
        finally:
            process.terminate()
            output, _ = await process.communicate()
        assert b"Traceback" not in output


def test_every_platform_runs_the_procfiles_commands():
    [render] = yaml.safe_load((ROOT / "render.yaml").read_text())["services"]
    fly, docker = tomllib.loads((ROOT / "fly.toml").read_text()), (ROOT / "Dockerfile").read_text()

    assert render["startCommand"] == " ".join(json.loads(re.search("CMD (.*)", docker)[1])) == PROCESSES["web"]
    assert render["preDeployCommand"] == fly["deploy"]["release_command"] == PROCESSES["release"]
    assert fly["http_service"]["internal_port"] == Environment().port
    assert f"FROM python:{(ROOT / '.python-version').read_text().strip()}-" in docker


def test_the_image_gets_only_what_it_copies_and_is_not_root():
    docker = (ROOT / "Dockerfile").read_text()
    copied = {name for line in re.findall("^COPY (.*)", docker, re.MULTILINE) for name in line.split()[:-1]}

    assert copied == set(re.findall("^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert all((ROOT / name).exists() for name in copied)
    assert int(re.search(r"^USER (\d+)", docker, re.MULTILINE)[1]) > 0


def test_the_steps_bring_a_database_and_tls_and_leave_scaling_possible():
    assert "--db" in PLATFORMS["fly"].commands[0].split()  # flyctl offers PostgreSQL only then
    assert any("letsencrypt:enable" in command for command in PLATFORMS["dokku"].commands)
    assert "formation" not in json.loads((ROOT / "app.json").read_text())  # with it, Dokku refuses `ps:scale`


def test_the_manuals_deploy_page_is_current():
    assert (ROOT / "docs/deploy.md").read_text() == f"{manual_page()}\n", "run `make reference`"


def test_the_variables_are_asked_for_and_documented():
    heroku = set(json.loads((ROOT / "app.json").read_text())["env"])
    render = {each["key"] for each in yaml.safe_load((ROOT / "render.yaml").read_text())["services"][0]["envVars"]}

    assert {"GH_APP_ID", "GH_PRIVATE_KEY", "GH_SECRET"} <= heroku <= render <= VARIABLES
    assert set(re.findall(r"^\| `([A-Z_]+)` \|", (ROOT / "docs/operations.md").read_text(), re.MULTILINE)) == VARIABLES
