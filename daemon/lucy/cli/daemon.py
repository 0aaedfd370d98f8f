"""Configuring, running and stopping the daemon."""

import gc
import os
import sys

import click

from lucy.cli import output
from lucy.cli.connection import own_home
from lucy.client import Client
from lucy.home import Home, shipped


@click.command()
def init() -> None:
    """Set Lucy up: a model, a chat service and systemd.

    On a terminal it asks, tries each key, and then writes config.toml. To a file that is already
    there it only adds a chat. Without a terminal, as in the second example, it writes the commented
    file if there is none, and prints its path.

    $ lucy init
    $ $EDITOR "$(lucy init)"
    """
    home = Home.locate()
    if all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout)):
        from lucy.cli.setup import set_up

        set_up(home)
        return
    template = shipped("config", "config.toml").read_bytes()
    home.create()
    try:
        descriptor = os.open(home.config, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        output.note("The configuration already exists, and is left as it is.")
    else:
        with os.fdopen(descriptor, "wb") as config:
            config.write(template)
        output.note("Wrote the configuration. The daemon reads it when it starts.")
    output.result(str(home.config))


@click.command()
def serve() -> None:
    """Run the daemon in the foreground.

    It logs to stderr, and stops cleanly on Ctrl-C or SIGTERM.

    $ lucy serve
    $ LUCY_MODEL__NAME=ollama_chat/llama3.2 lucy serve
    """
    from lucy.settings.schema import check_settings
    from lucy.settings.sources import read_raw

    home = Home.locate()
    check_settings(read_raw(home))  # a typo need not wait for the server to load

    gc.disable()  # what the imports make lives for ever
    from lucy.channels import serve as server

    gc.freeze()
    gc.enable()

    server.serve(home)


@click.command()
def stop() -> None:
    """Stop the daemon, if there is one.

    Returns once it is gone. Every agent stops; a turn under way resumes at the next start.

    $ lucy stop
    """
    from lucy.cli import background

    stopped = background.stop(Client(), own_home())
    output.note("Stopped the daemon." if stopped else "No daemon is running.")
