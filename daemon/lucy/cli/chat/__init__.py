"""`lucy chat`: line by line on a pipe, or live in a terminal."""

import os
import sys

import click

from lucy.cli import output
from lucy.cli.connection import (
    announce_if_new,
    connect_to_send,
)
from lucy.cli.files import path_and_text, saved
from lucy.cli.forget import Forgetting
from lucy.cli.lessons import receipt
from lucy.cli.options import decode
from lucy.cli.progress import watching
from lucy.client import Client, Json
from lucy.errors import LucyError, NoDaemonError


@click.command()
@click.option("--thoughts", is_flag=True, help="Show the agent's inner monologue.")
def chat(thoughts: bool) -> None:
    """Talk with the agent.

    In a terminal, /help lists the keys and commands. On a pipe, each line is a message, only what
    the agent says goes to stdout, and the chat ends after the last reply.

    $ lucy chat
    $ lucy chat --agent work --thoughts
    $ lucy chat < questions.txt > answers.txt
    """
    client, status = connect_to_send()
    if sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb":
        from lucy.cli.chat.terminal import chat_in_terminal

        chat_in_terminal(client, status, thoughts=thoughts)
    elif not _chat_on_pipe(client, status, thoughts=thoughts):
        raise click.exceptions.Exit(1)


def _chat_on_pipe(client: Client, status: Json, *, thoughts: bool) -> bool:
    """Sends each line, even if an earlier one failed. Returns whether all were answered."""
    answered, first = True, True
    forgetting = Forgetting(client)
    with watching(client, unprompted=True, thoughts=thoughts):
        for number, line in enumerate(sys.stdin.buffer, 1):
            try:
                if not (text := decode(line)).strip():
                    continue
                command, _, argument = text.strip().partition(" ")
                if command.lower() == "/forget":  # as a message, it would be remembered
                    for said in forgetting(argument.strip()):
                        output.note(said)
                    continue
                if (verdict := command.lower()) in ("/good", "/bad"):
                    output.note(
                        receipt(client.call("feedback", verdict=verdict[1:], note=argument))
                    )
                    continue
                if first:
                    announce_if_new(client.agent, status)
                    first = False
                paths = []
                if command.lower() == "/file":
                    path, text = path_and_text(argument.strip())
                    paths = [path]
                replies = client.send(text, alone=True, files=paths)
                for reply in replies:
                    output.result(reply)
                for said in saved(client, {"files": replies.files}):
                    output.note(said)
            except NoDaemonError as error:
                raise NoDaemonError(f"Line {number}: {error}") from None
            except LucyError as error:
                output.problem(f"Line {number}: {error}")
                answered = False
    return answered
