import click

from lucy.cli import output
from lucy.cli.connection import connect
from lucy.cli.options import ID, agent_option, json_option, named_agent
from lucy.client import Json


@click.group(invoke_without_command=True)
@agent_option
@json_option
@click.pass_context
def approvals(context: click.Context, as_json: bool) -> None:
    """Allow or deny the tool calls that wait for you. Alone, it lists.

    \b
    Examples:
      lucy approvals
      lucy approvals allow 3
      lucy approvals deny 1 --agent support
    """
    if not context.invoked_subcommand:
        context.invoke(list_approvals, as_json=as_json)


@approvals.command("list")
@agent_option
@json_option
def list_approvals(as_json: bool) -> None:
    """List them, for every agent unless one is named.

    \b
    Examples:
      lucy approvals list --agent support
    """
    found = connect()[0].call("approvals.list", all_agents=not named_agent())
    if as_json:
        output.result_json(found)
    elif found["approvals"]:
        output.result("\n".join(map(describe, found["approvals"])))
    else:
        output.note("Nothing waits for approval.")


@approvals.command()
@click.argument("id", type=ID)
@agent_option
def allow(id: int) -> None:
    """Run the call, once and exactly as listed, and let the agent go on.

    \b
    Examples:
      lucy approvals allow 3
    """
    _answer("allow", id, "Allowed")


@approvals.command()
@click.argument("id", type=ID)
@agent_option
def deny(id: int) -> None:
    """Refuse the call, and tell the agent.

    \b
    Examples:
      lucy approvals deny 3 --agent support
    """
    _answer("deny", id, "Denied")


def describe(approval: Json) -> str:
    until = output.local_time(approval["expires"])
    heading = f"{approval['id']} · {approval['agent']} · from {approval['source']} · until {until}"
    return f"{heading}\n  {approval['tool']} {approval['arguments']}"


def _answer(verb: str, id: int, done: str) -> None:
    replies = connect()[0].call(f"approvals.{verb}", id=id)["replies"]
    output.result("\n".join(replies) or f"{done} {id}.")
