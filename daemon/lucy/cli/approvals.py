import click

from lucy.cli import output
from lucy.cli.connection import call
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


def _answering(verb: str, done: str, example: str, summary: str) -> None:
    @approvals.command(verb, help=f"{summary}\n\n$ lucy approvals {verb} {example}")
    @click.argument("id", type=ID)
    def answer(id: int) -> None:
        output.result("\n".join(call(f"approvals.{verb}", id=id)["replies"]) or f"{done} {id}.")


_answering(
    "allow", "Allowed", "3", "Run the call, once and exactly as listed, and let the agent go on."
)
_answering("deny", "Denied", "3 --agent support", "Refuse the call, and tell the agent.")


def describe(approval: Json) -> str:
    until = output.local_time(approval["expires"])
    heading = f"{approval['id']} · {approval['agent']} · from {approval['source']} · until {until}"
    return f"{heading}\n  {approval['tool']} {approval['arguments']}"
