import sys

import click

from lucy.cli import output
from lucy.cli.connection import announce_if_new, connect_to_tell
from lucy.cli.options import agent_option, json_option
from lucy.cli.progress import watching
from lucy.errors import InvalidInputError


@click.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--id", metavar="ID", help="The same id again gives the same replies, with no turn.")
@agent_option
@json_option
def send(words: tuple[str, ...], id: str | None, as_json: bool) -> None:
    """Send one message and print the reply.

    With - as TEXT, all of standard input is the message.

    \b
    Examples:
      lucy send "My sister Ana lives in Porto."
      git log -5 | lucy send --agent work -
      lucy send --id backup-0412 "The backup finished."
    """
    text = decode(sys.stdin.buffer.read()) if words == ("-",) else " ".join(words)
    if not text.strip():
        raise InvalidInputError("The message is blank. Give some text to send.")
    client, status = connect_to_tell()
    announce_if_new(client.agent, status)
    with watching(client):
        replies = client.send(text, id)
    if as_json:
        output.result_json({"replies": replies})
    else:
        for reply in replies:
            output.result(reply)


def decode(raw: bytes) -> str:
    try:
        return raw.decode("utf-8-sig").replace("\r\n", "\n").rstrip("\r\n")
    except UnicodeDecodeError:
        raise InvalidInputError("The input is not UTF-8 text. Save it as UTF-8.") from None
