import textwrap

import click

from lucy.cli import output
from lucy.cli.connection import call
from lucy.cli.options import agent_names, json_option, limit_option, listing_group, text_of
from lucy.client import Json
from lucy.errors import InvalidInputError

NONE_OPEN = "No conversation has been handed over."
_name_argument = click.argument("name", metavar="AGENT[/NUMBER]", shell_complete=agent_names)


@listing_group()
def handovers() -> None:
    """Answer the conversations that guests' agents have handed over to you. Alone, it lists.

    $ lucy handovers
    $ lucy handovers reply shop-anna/1 "I have sent you a new lid."
    $ lucy handovers close shop-anna/1
    """


@handovers.command("list")
@limit_option(default=50, most=1000, help="The most agents to look at, longest waiting first.")
@json_option
def list_handovers(limit: int) -> None:
    """List the open ones with what was said since, for every agent unless one is named.

    $ lucy handovers list --agent shop-anna
    """
    found = call("handovers.list", limit=limit)
    output.show(found, describe_handovers(found), if_empty=NONE_OPEN)


@handovers.command()
@_name_argument
@click.argument("text", nargs=-1, required=True)
def reply(name: str, text: tuple[str, ...]) -> None:
    """Send the guest your words as they are ("-" reads stdin). The hand-over stays open.

    $ lucy handovers reply shop-anna/1 "I have sent you a new lid."
    """
    output.result(confirmation(call("handovers.reply", text=text_of(text), **target(name))))


@handovers.command()
@_name_argument
def close(name: str) -> None:
    """Take one off the list. The guest is told nothing.

    $ lucy handovers close shop-anna/1
    """
    output.result(confirmation(call("handovers.close", **target(name))))


def target(name: str) -> Json:
    """The parameters for "shop-anna/1". The number may be left out if only one is open."""
    agent, slash, number = name.partition("/")
    if not agent or (slash and not (number.isascii() and number.isdigit())):
        raise InvalidInputError("Name a hand-over as it is listed, such as shop-anna/1.")
    return {"agent": agent, "id": int(number) if slash else None}


def confirmation(handover: Json) -> str:
    verb = "Closed" if handover["state"] == "closed" else "Answered"
    return f"{verb} {handover['agent']}/{handover['id']}."


def describe_handovers(found: Json) -> str:
    parts = [*map(_described, found["handovers"])]
    if found["more"]:
        parts.append(f"{output.counted(found['more'], 'more agent')} not shown.")
    return "\n\n".join(parts)


def _described(one: Json) -> str:
    about = (one["sender"], one["state"], f"since {output.local_time(one['time'])}")
    lines = [
        " · ".join([f"{one['agent']}/{one['id']}", *map(output.one_line, filter(None, about))])
    ]
    lines.append(f"  reason: {output.one_line(one['reason'])}")
    if one["left_out"]:
        lines.append(f"  ({output.counted(one['left_out'], 'earlier message')} not shown)")
    for said in one["messages"]:  # a guest's second line must not pass for another speaker's
        lines.append(f"  {said['from']}: {textwrap.indent(said['text'], '      ').lstrip()}")
    return "\n".join(lines)
