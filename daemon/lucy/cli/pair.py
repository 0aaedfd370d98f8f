import click

from lucy.cli import output
from lucy.cli.connection import call
from lucy.cli.options import json_option
from lucy.client import Json

_chat_option = click.option("--chat", metavar="NAME", help="Only in the chat of this name.")


@click.group(invoke_without_command=True)
@click.option("--guest", is_flag=True, help="Give its sender an agent of their own, not yours.")
@_chat_option
@click.option("--minutes", type=click.IntRange(1, 1440), default=10, help="How long it is good.")
@json_option
@click.pass_context
def pair(context: click.Context, guest: bool, chat: str | None, minutes: int) -> None:
    """Print a code that lets one person into a chat. Without --guest, they will speak as you.

    $ lucy pair
    $ lucy pair --guest
    $ lucy pair list
    """
    if not context.invoked_subcommand:
        made = call("pair.code", role="guest" if guest else "owner", chat=chat, minutes=minutes)
        output.show(made, made["code"])
        output.note(instructions(made))


@pair.command("list")
@json_option
def list_people() -> None:
    """List the people and groups that are let in.

    $ lucy pair list
    """
    found = call("pair.list")
    lines = "\n".join(map(_described, found["people"]))
    output.show(found, lines, if_empty="Nobody is let in. `lucy pair` gives a code.")


@pair.command(context_settings={"ignore_unknown_options": True})  # a group's id starts with "-"
@click.argument("id")
@_chat_option
def revoke(id: str, chat: str | None) -> None:
    """Shut a person or a group out. Their agent stays until you delete it.

    $ lucy pair revoke 987654321
    $ lucy pair revoke -1001234567890
    """
    for one in call("pair.revoke", id=id, chat=chat)["revoked"]:
        output.result(f"Shut {output.one_line(one['id'])} out of {one['chat']}.")


def instructions(made: Json) -> str:
    places = (f"{one['account'] or 'Lucy'} on {one['service']}" for one in made["chats"])
    gives = "an agent of their own" if made["role"] == "guest" else "your memory and your rights"
    lines = [
        f"Send it to {' or '.join(places)}, in private, by {output.local_time(made['expires'])}.",
        f"It works once, and gives whoever sends it {gives}.",
    ]
    lines += (f"{one['name']}: {one['problem']}" for one in made["chats"] if one["problem"])
    return "\n".join(lines)


def _described(one: Json) -> str:
    since = f"since {output.local_time(one['time'])}" if one["time"] else "in config.toml"
    about = (one["chat"], one["id"], one["role"], one["name"], since)
    return " · ".join(map(output.one_line, filter(None, about)))
