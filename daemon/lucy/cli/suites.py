"""What the commands that run a suite share."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from lucy.cli import output
from lucy.cli.connection import announce_if_new, connect
from lucy.cli.progress import watching
from lucy.client import Json
from lucy.errors import LucyError

max_steps_option = click.option(
    "--max-steps", metavar="N", type=click.IntRange(1, 1000), help="Model calls for each run."
)


def run_suite(method: str, suite: Path, **params: object) -> Json:
    """The job runs in the daemon, which would carry on after Ctrl-C unless told."""
    client, status = connect()
    announce_if_new(client.agent, status)
    try:
        with watching(client):
            return client.call(method, suite=str(suite.resolve()), **params)
    except KeyboardInterrupt:
        with suppress(LucyError):
            client.call("practice.stop")
        output.note("Stopped. The same command will resume.")
        raise


def outcome(task: Json) -> str:
    return "pass" if task["passed"] else "FAIL"


def why(task: Json) -> str:
    """The end of what a failed check printed."""
    return "" if task["passed"] else task["check_output"].rpartition("\n")[2]


def totals(tasks: Sequence[Json]) -> str:
    passed, steps, tokens = (sum(t[key] for t in tasks) for key in ("passed", "steps", "tokens"))
    spent = f"{output.counted(steps, 'step')}, {output.counted(tokens, 'token')}"
    return f"{passed:,} of {len(tasks):,} passed, {spent}"
