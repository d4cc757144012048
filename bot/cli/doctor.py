"""`usher doctor`: check a deployment."""

from typing import Annotated

import msgspec
import typer
import uvloop

from bot.admin.doctor import examine
from bot.admin.findings import Finding
from bot.clock import Clock
from bot.dispatch.feature import needs_of
from bot.environment import read_environment
from bot.errors import without_credentials
from bot.github.transport import over_http
from bot.terminal import count_of, printable


def run(context: typer.Context, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """It reads the server's variables, changes nothing, and exits with status 1 if there is a fault."""
    environment = read_environment()

    async def report() -> list[Finding]:
        findings = []
        async with over_http() as transport:
            async for finding in examine(environment, needs_of(context.obj()), transport, Clock()):
                findings.append(finding := Finding._make(printable(without_credentials(part)) for part in finding))
                if not as_json:
                    print(_line(finding), flush=True)
        return findings

    findings = uvloop.run(report())
    faults = sum(finding.level == "fault" for finding in findings)
    if as_json:
        print(msgspec.json.encode({"findings": [finding._asdict() for finding in findings]}).decode())
    else:
        print(f"\n{count_of(faults, 'fault')} to fix." if faults else "\nNo faults.")
    raise typer.Exit(1 if faults else 0)


def _line(finding: Finding) -> str:
    level = finding.level.upper() if finding.level == "fault" else finding.level
    return f"{level:7}{finding.subject:14}{finding.text}" + (finding.fix and f"\n{'':21}→ {finding.fix}")
