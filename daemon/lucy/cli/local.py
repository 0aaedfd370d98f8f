"""The home, for the commands that work on its files and not through the daemon."""

import os
from pathlib import Path

from lucy.errors import LucyError
from lucy.home import Home


def local_home() -> Home:
    """Refuses rather than work on one home while the user is thinking of another."""
    home, socket = Home.locate(), os.environ.get("LUCY_SOCKET")
    if socket and Path(socket).expanduser().resolve() != home.socket.resolve():
        raise LucyError(
            "This command works on a home's files, and LUCY_SOCKET points at another daemon. "
            "Unset it, set LUCY_HOME to that daemon's home, and run this as its user."
        )
    return home
