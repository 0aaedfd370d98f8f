import os

import click

from lucy.cli import output
from lucy.home import Home, shipped


@click.command()
def init() -> None:
    """Write the commented config.toml, and print its path.

    A file that is already there is left as it is.

    \b
    Examples:
      $EDITOR "$(lucy init)"
    """
    home = Home.locate()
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
