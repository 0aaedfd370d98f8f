from pathlib import Path

import click

from lucy.cli import output
from lucy.cli.connection import announce_if_new, connect_to_send
from lucy.cli.files import save
from lucy.cli.options import PATH, json_option, text_of
from lucy.cli.progress import watching
from lucy.client import Replies, uploads
from lucy.errors import InvalidInputError


@click.command()
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option(
    "--file",
    "paths",
    type=PATH,
    multiple=True,
    help="A document, picture or voice note. Repeat it for more.",
)
@click.option(
    "--save-to",
    metavar="FOLDER",
    type=PATH,
    help="For files that come back.  [default: Lucy, in your downloads]",
)
@click.option("--id", metavar="ID", help="The same id again gives the same replies, with no turn.")
@click.option("--alone", is_flag=True, help="Do not read it together with other waiting messages.")
@json_option
def send(
    words: tuple[str, ...],
    paths: tuple[Path, ...],
    save_to: Path | None,
    id: str | None,
    alone: bool,
) -> None:
    """Send one message and print the reply.

    With - as TEXT, all of standard input is the message.

    $ lucy send "My sister Ana lives in Porto."
    $ lucy send --file lease.pdf "When can I give notice?"
    $ git log -5 | lucy send --agent work -
    $ lucy send --id backup-0412 "The backup finished."
    """
    if not (words or paths):
        raise click.UsageError("Missing argument 'TEXT'. Give some text, or --file.")
    text, files = text_of(words), uploads(paths)
    if not (text.strip() or files):
        raise InvalidInputError("The message is blank. Give some text to send.")
    client, status = connect_to_send()
    announce_if_new(client.agent, status)
    with watching(client):
        replies = Replies(client.call("send", text=text, id=id, alone=alone, **files))
    for reply in () if output.wants_json() else replies:
        output.result(reply)
    saved = [file | {"path": str(save(client, file, save_to))} for file in replies.files]
    if not output.shown_as_json({"replies": replies} | ({"files": saved} if saved else {})):
        for file in saved:
            output.note(f"Saved {file['path']}")
