"""The most characters that any channel takes in, and what none takes as a message."""

import re

from lucy.errors import InvalidInputError

LONGEST_TEXT = 2_000_000
LONGEST_LABEL = 1000
FORGET_COMMAND = re.compile(r"/forget(?:\s|$)", re.IGNORECASE)


def refuse_forget_command(text: str) -> None:
    """Taken as a message, it would be remembered."""
    if FORGET_COMMAND.match(text):
        raise InvalidInputError("That was not sent. To erase something, run `lucy forget TEXT`.")
