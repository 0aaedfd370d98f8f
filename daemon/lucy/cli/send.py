import click

from lucy.cli import output
from lucy.cli.connection import announce_if_new, connect_to_send
from lucy.cli.options import json_option, text_of
from lucy.cli.progress import watching
from lucy.errors import InvalidInputError


@click.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--id", metavar="ID", help="The same id again gives the same replies, with no turn.")
@click.option("--alone", is_flag=True, help="Do not read it together with other waiting messages.")
@json_option
def send(words: tuple[str, ...], id: str | None, alone: bool) -> None:
    """Send one message and print the reply.

    With - as TEXT, all of standard input is the message.

    $ lucy send "My sister Ana lives in Porto."
    $ git log -5 | lucy send --agent work -
    $ lucy send --id backup-0412 "The backup finished."
    """
    text = text_of(words)
    if not text.strip():
        raise InvalidInputError("The message is blank. Give some text to send.")
    client, status = connect_to_send()
    announce_if_new(client.agent, status)
    with watching(client):
        replies = client.send(text, id, alone=alone)
    if not output.shown_as_json({"replies": replies}):
        for reply in replies:
            output.result(reply)
