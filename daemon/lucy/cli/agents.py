import sys

import click

from lucy.cli import output
from lucy.cli.connection import connect
from lucy.cli.options import agent_names, json_option
from lucy.errors import LucyError


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def agents(context: click.Context, as_json: bool) -> None:
    """List, create and delete agents. Alone, it lists.

    \b
    Examples:
      lucy agents create tutor --persona "You are a patient maths tutor."
      lucy agents create diary --model embedded
      lucy agents delete tutor
    """
    if not context.invoked_subcommand:
        context.invoke(list_agents, as_json=as_json)


@agents.command("list")
@json_option
def list_agents(as_json: bool) -> None:
    """List them.

    \b
    Examples:
      lucy agents list --json
    """
    found = connect()[0].call("agents.list")
    if as_json:
        output.result_json(found)
    else:
        output.result("\n".join(found["agents"]))


@agents.command()
@click.argument("name")
@click.option("--persona", help="The text of its persona block.")
@click.option("--model", help='A litellm model name, or "embedded".  [default: the daemon\'s]')
def create(name: str, persona: str | None, model: str | None) -> None:
    """Create one. An agent with its own model is never sent to another.

    \b
    Examples:
      lucy agents create tutor --persona "You are a patient maths tutor."
      lucy agents create diary --model embedded
    """
    made = connect()[0].call("agents.create", agent=name, persona=persona, model=model)
    output.result(f"Created {made['name']}, on {made['model']}.")


@agents.command()
@click.argument("name", shell_complete=agent_names)
@click.option("--yes", is_flag=True, help="Delete without asking.")
def delete(name: str, yes: bool) -> None:
    """Delete one, with all that it remembers.

    \b
    Examples:
      lucy agents delete tutor
    """
    if not yes and not sys.stdin.isatty():
        raise LucyError("Nothing was deleted. To delete it, add --yes.")
    if not yes:
        click.confirm(f"Delete {name} and all its memory, for good?", abort=True, err=True)
    output.result(f"Deleted {connect()[0].call('agents.delete', agent=name)['deleted']}.")
