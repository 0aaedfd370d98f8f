from functools import partial

import click

from lucy.cli.connection import reach
from lucy.cli.options import agent_option, chosen_agent
from lucy.client import Client


@click.command()
@agent_option
def mcp() -> None:
    """Serve the agent's memory to an editor, over MCP on stdio.

    The tools are search, remember, read_core, edit_core and ask. Name this command in the
    editor's MCP settings, and the editor runs it.

    \b
    Examples:
      claude mcp add lucy -- lucy mcp
      lucy mcp --agent work
    """
    from lucy.channels.mcp import serve_mcp

    serve_mcp(partial(_running, Client(agent=chosen_agent())))


def _running(client: Client) -> Client:
    reach(client)
    return client
