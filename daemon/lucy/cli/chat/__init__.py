"""`lucy chat`: line by line on a pipe, or live in a terminal."""

import os
import sys

import click

from lucy.cli.chat.pipe import chat_on_pipe
from lucy.cli.connection import connect_to_tell
from lucy.cli.options import agent_option


@click.command()
@click.option("--thoughts", is_flag=True, help="Show the agent's inner monologue.")
@agent_option
def chat(thoughts: bool) -> None:
    """Talk with the agent.

    In a terminal, /help lists the keys and commands. On a pipe, each line is a message, only what
    the agent says goes to stdout, and the chat ends after the last reply.

    \b
    Examples:
      lucy chat
      lucy chat --agent work --thoughts
      lucy chat < questions.txt > answers.txt
    """
    client, status = connect_to_tell()
    if sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb":
        from lucy.cli.chat.terminal import chat_in_terminal

        chat_in_terminal(client, status, thoughts=thoughts)
    elif not chat_on_pipe(client, status, thoughts=thoughts):
        raise click.exceptions.Exit(1)
