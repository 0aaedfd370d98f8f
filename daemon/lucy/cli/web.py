import os
import sys

import click

from lucy.cli import output
from lucy.cli.connection import connect
from lucy.cli.options import agent_option, json_option


@click.command()
@click.option("--open/--no-open", "launch", default=True, help="Whether to start a browser.")
@agent_option
@json_option
def web(launch: bool, as_json: bool) -> None:
    """Open a page that shows the conversation, the context and memory.

    It prints a link, which works once. With no http.port set, the daemon listens on a free port
    of this machine until it stops. --json starts no browser, and adds the address and the token.

    \b
    Examples:
      lucy web
      lucy web --agent work --no-open
      lucy web --json | jq -r .token
    """
    client, status = connect()
    if not status["agent"]:
        client.call("context")  # refuses, and names the nearest agent
    opened = client.call("http.open")
    opened["page"] += f"&agent={client.agent}"
    if as_json:
        output.result_json(opened)
        return
    output.result(opened["page"])
    if launch and _has_a_screen():
        import webbrowser

        webbrowser.open(opened["page"])


def _has_a_screen() -> bool:
    """Without one, a browser for the terminal would use up the link."""
    named = any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
    return named or sys.platform == "darwin"
