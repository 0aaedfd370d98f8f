import click

from lucy.home import Home


@click.command()
def serve() -> None:
    """Run the daemon in the foreground.

    It logs to stderr, and stops cleanly on Ctrl-C or SIGTERM.

    \b
    Examples:
      lucy serve
      LUCY_MODEL__NAME=ollama_chat/llama3.2 lucy serve
    """
    from lucy.settings.schema import check_settings
    from lucy.settings.sources import read_raw

    home = Home.locate()
    check_settings(read_raw(home))  # a typo need not wait for the server to load

    from lucy.channels import serve as server

    server.serve(home)
