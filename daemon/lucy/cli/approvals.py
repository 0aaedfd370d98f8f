import click

from lucy.cli import output
from lucy.cli.connection import call, connect
from lucy.cli.files import saved
from lucy.cli.options import ID, json_option, listing_group, named_agent
from lucy.client import Json


@listing_group()
def approvals() -> None:
    """Allow or deny the tool calls that wait for you. Alone, it lists.

    $ lucy approvals
    $ lucy approvals allow 3
    $ lucy approvals deny 1 --agent support
    """


@approvals.command("list")
@json_option
def list_approvals() -> None:
    """List them, for every agent unless one is named.

    $ lucy approvals list --agent support
    """
    found = call("approvals.list", all_agents=not named_agent())
    listed = "\n".join(map(describe, found["approvals"]))
    output.show(found, listed, if_empty="Nothing waits for approval.")


@approvals.command()
@click.argument("id", type=ID)
@click.option("--task", is_flag=True, help="Also allow this tool for the rest of the task.")
def allow(id: int, task: bool) -> None:
    """Run the call, once and exactly as listed, and let the agent go on.

    $ lucy approvals allow 3
    """
    answer = call("approvals.allow", id=id, task=task)
    output.result("\n".join(answer["replies"]) or f"Allowed {id}.")
    for line in saved(connect()[0], answer) if "files" in answer else ():
        output.note(line)


@approvals.command()
@click.argument("id", type=ID)
def deny(id: int) -> None:
    """Refuse the call, and tell the agent.

    $ lucy approvals deny 3 --agent support
    """
    output.result("\n".join(call("approvals.deny", id=id)["replies"]) or f"Denied {id}.")


def describe(approval: Json) -> str:
    until = output.local_time(approval["expires"])
    heading = f"{approval['id']} · {approval['agent']} · from {approval['source']} · until {until}"
    heading += f" · task {approval['task']}" if approval["task"] else ""
    return f"{heading}\n  {approval['tool']} {approval['arguments']}"
