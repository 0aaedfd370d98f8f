import sys
from dataclasses import asdict

import click

from lucy.cli import output
from lucy.cli.connection import local_home
from lucy.cli.options import json_option

_COLOURS = {"ok": "green", "note": "yellow", "failed": "red"}


@click.command()
@json_option
def doctor() -> None:
    """Check the settings, stores, models and brokers, and say how to fix what fails.

    It starts no daemon, and downloads nothing. Each model that is named is sent one tiny
    request, which counts against the daily cap.

    $ lucy doctor
    $ lucy doctor --json | jq '.checks[] | select(.state == "failed")'
    """
    import anyio

    from lucy.cli.checks import Finding, examine

    findings: list[Finding] = []

    def report(finding: Finding) -> None:
        findings.append(finding)
        if not output.wants_json():
            state = click.style(f"{finding.state:<8}", fg=_COLOURS[finding.state])
            click.echo(f"{state}{finding.check:<13}{output.one_line(finding.detail)}")

    anyio.run(examine, local_home(), report)
    failed = sum(finding.state == "failed" for finding in findings)
    output.shown_as_json({"ok": not failed, "checks": [*map(asdict, findings)]})
    if failed:
        output.problem(f"{output.counted(failed, 'check')} failed.")
        sys.exit(1)
