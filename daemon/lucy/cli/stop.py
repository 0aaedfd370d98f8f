import click

from lucy.cli import output
from lucy.cli.connection import own_home
from lucy.cli.options import agent_option
from lucy.client import Client


@click.command()
@agent_option
def stop() -> None:
    """Stop the daemon, if there is one.

    Returns once it is gone. Every agent stops; a turn under way resumes at the next start.

    \b
    Examples:
      lucy stop
    """
    from lucy.cli import background

    stopped = background.stop(Client(), own_home())
    output.note("Stopped the daemon." if stopped else "No daemon is running.")
