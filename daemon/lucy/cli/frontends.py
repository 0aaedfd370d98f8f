"""Commands that connect another program to Lucy: a browser, an editor or a shell."""

import os
import sys
from functools import partial

import click

from lucy.cli import output
from lucy.cli.connection import connect, reach
from lucy.cli.options import chosen_agent, json_option
from lucy.client import Client


@click.command()
@click.option("--open/--no-open", "launch", default=True, help="Whether to start a browser.")
@json_option
def web(launch: bool) -> None:
    """Open a page that shows the conversation, the context and memory.

    It prints a link, which works once. With no http.port set, the daemon listens on a free port
    of this machine until it stops. --json starts no browser, and adds the address and the token.

    $ lucy web
    $ lucy web --agent work --no-open
    $ lucy web --json | jq -r .token
    """
    client, status = connect()
    if not status["agent"]:
        client.call("context")  # refuses, and names the nearest agent
    opened = client.call("http.open")
    opened["page"] += f"&agent={client.agent}"
    if output.shown_as_json(opened):
        return
    output.result(opened["page"])
    if launch and _has_a_screen():
        import webbrowser

        webbrowser.open(opened["page"])


def _has_a_screen() -> bool:
    """With no screen, a text-mode browser would start, and use up the single-use link."""
    named = any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
    return named or sys.platform == "darwin"


@click.command()
def mcp() -> None:
    """Serve the agent's memory to an editor, over MCP on stdio.

    The tools are search, remember, read_core, edit_core and ask. Name this command in the
    editor's MCP settings, and the editor runs it.

    $ claude mcp add lucy -- lucy mcp
    $ lucy mcp --agent work
    """
    from lucy.channels.mcp import serve_mcp

    serve_mcp(partial(_running, Client(agent=chosen_agent())))


def _running(client: Client) -> Client:
    reach(client)
    return client


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and agents' names.

    $ eval "$(lucy completion bash)"
    $ lucy completion zsh > ~/.zfunc/_lucy
    $ lucy completion fish > ~/.config/fish/completions/lucy.fish
    """
    from click.shell_completion import get_completion_class

    script = get_completion_class(shell)
    assert script
    output.result(script(context.find_root().command, {}, "lucy", "_LUCY_COMPLETE").source())
