"""Chat for scripts: one message a line."""

import sys

from lucy.cli import output
from lucy.cli.connection import announce_if_new
from lucy.cli.feedback import receipt
from lucy.cli.forget import Forgetting
from lucy.cli.progress import watching
from lucy.cli.send import decode
from lucy.client import Client, Json
from lucy.errors import LucyError, NoDaemonError


def chat_on_pipe(client: Client, status: Json, *, thoughts: bool) -> bool:
    """True if every message was answered. One that is not holds up none of the rest."""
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
                for reply in client.send(text):
                    output.result(reply)
            except NoDaemonError as error:
                raise NoDaemonError(f"Line {number}: {error}") from None
            except LucyError as error:
                output.problem(f"Line {number}: {error}")
                answered = False
    return answered
