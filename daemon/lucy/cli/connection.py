"""Finding the daemon or the home that a command works on, and warning of surprises there."""

import difflib
import os
from pathlib import Path

from lucy.cli import output
from lucy.cli.options import chosen_agent
from lucy.client import Client, Json
from lucy.errors import LucyError, NoDaemonError
from lucy.home import DEFAULT_AGENT, Home
from lucy.settings.sources import differences, fingerprints, read_raw

_DESTINATIONS = {"model.name", "model.api_base"}


def own_home() -> Home | None:
    """None when LUCY_SOCKET points at a daemon that is not ours to start or configure."""
    return None if os.environ.get("LUCY_SOCKET") else Home.locate()


def connect() -> tuple[Client, Json]:
    """A client of the chosen agent, and the status of a daemon that is started if need be."""
    client = Client(agent=chosen_agent())
    compare_settings(status := reach(client))
    return client, status


def call(method: str, /, **params: object) -> Json:
    return connect()[0].call(method, **params)


def connect_to_write() -> Client:
    """As `connect`, for a command that creates the agent if there is none."""
    client, status = connect()
    announce_if_new(client.agent, status)
    return client


def connect_to_send() -> tuple[Client, Json]:
    """As `connect`, for a command whose text must reach no provider but the one that it names."""
    client = Client(agent=chosen_agent())
    status = reach(client)
    compare_settings(status, same_provider=not status["model"]["embedded"])
    return client, status


def reach(client: Client) -> Json:
    try:
        return client.status()
    except NoDaemonError:
        if not (home := own_home()):
            raise
        from lucy.cli import background

        background.start(home)
        return client.status()


def compare_settings(status: Json, *, same_provider: bool = False) -> None:
    """Says if the daemon runs with other settings. With `same_provider`, refuses another model."""
    if not (home := own_home()):
        return
    raw = read_raw(home)
    keys = differences(ours := fingerprints(raw), status["settings"])
    if same_provider and (other := _DESTINATIONS & ours.keys() & {*keys}):
        raise LucyError(
            f"Nothing was sent: the running daemon has another {min(other)} than you have set. "
            f"Run `lucy stop` first, or set LUCY_SOCKET={home.socket} to use it as it is."
        )
    if keys:
        from lucy.settings.schema import check_settings

        check_settings(raw)
        output.note(
            f"The running daemon has different settings: {', '.join(keys)}. "
            "To apply yours, run `lucy stop` first."
        )


def new_agent_warning(agent: str, status: Json) -> str | None:
    """What to say before writing to an agent that does not exist: the name may be a typo."""
    if status["agent"]:
        return None
    nearest = difflib.get_close_matches(agent, {DEFAULT_AGENT, *status["agents"]}, 1, 0)[0]
    return f"This creates a new agent, {agent}. The nearest existing name is {nearest}."


def announce_if_new(agent: str, status: Json) -> None:
    if news := new_agent_warning(agent, status):
        output.note(news)


def local_home() -> Home:
    """For a command that works on the home's files. It refuses if another daemon is chosen."""
    home, socket = Home.locate(), os.environ.get("LUCY_SOCKET")
    if socket and Path(socket).expanduser().resolve() != home.socket.resolve():
        raise LucyError(
            "This command works on a home's files, and LUCY_SOCKET points at another daemon. "
            "Unset it, set LUCY_HOME to that daemon's home, and run this as its user."
        )
    return home
