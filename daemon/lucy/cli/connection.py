"""Reaching the daemon for a command, and saying what about it may surprise."""

import difflib
import os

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


def connect_to_tell() -> tuple[Client, Json]:
    """As `connect`, for a command whose text must not reach another provider than it names."""
    client = Client(agent=chosen_agent())
    status = reach(client)
    if (home := own_home()) and not status["model"]["embedded"]:
        ours = fingerprints(read_raw(home))
        if keys := _DESTINATIONS & ours.keys() & {*differences(ours, status["settings"])}:
            raise LucyError(
                f"Nothing was sent: the running daemon has another {min(keys)} than you have set. "
                f"Run `lucy stop` first, or set LUCY_SOCKET={home.socket} to use it as it is."
            )
    compare_settings(status)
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


def compare_settings(status: Json) -> None:
    if not (home := own_home()):
        return
    raw = read_raw(home)
    if keys := differences(fingerprints(raw), status["settings"]):
        from lucy.settings.schema import check_settings

        check_settings(raw)
        output.note(
            f"The running daemon has different settings: {', '.join(keys)}. "
            "To apply yours, run `lucy stop` first."
        )


def novelty(agent: str, status: Json) -> str | None:
    """What to say before writing to an agent that does not exist: the name may be a typo."""
    if status["agent"]:
        return None
    nearest = difflib.get_close_matches(agent, {DEFAULT_AGENT, *status["agents"]}, 1, 0)[0]
    return f"This creates a new agent, {agent}. The nearest existing name is {nearest}."


def announce_if_new(agent: str, status: Json) -> None:
    if news := novelty(agent, status):
        output.note(news)
