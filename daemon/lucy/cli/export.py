from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import click

from lucy.cli import output
from lucy.cli.connection import connect
from lucy.cli.options import PATH, agent_option
from lucy.client import Client
from lucy.errors import LucyError
from lucy.store.disk import replacing


class Exporter(Client):
    def pages(self) -> Iterator[str]:
        with closing(self._exchange("export", {})) as answers:
            next(answers)
            for page in answers:
                if "problem" in page:
                    raise LucyError(page["problem"])
                if "finished" in page:
                    return
                yield page["text"]


@click.command()
@click.argument("file", type=PATH)
@agent_option
def export(file: Path) -> None:
    """Write the whole agent to a file that `lucy import` restores.

    The file is JSON Lines, and only you can read it. It replaces FILE once it is complete.

    \b
    Examples:
      lucy export lucy.jsonl
      lucy import --agent copy lucy.jsonl
    """
    if file.exists() and not file.is_file():
        raise LucyError(f"{file} is not a regular file. Name one, such as lucy.jsonl.")
    client, _ = connect()
    try:
        write_privately(file.resolve(), Exporter(client.socket, client.agent).pages())
    except OSError as error:
        raise LucyError(f"Cannot write {file}: {error.strerror}.") from None
    output.result(f"{file}: exported the agent {client.agent}, {file.stat().st_size:,} bytes")


def write_privately(path: Path, pages: Iterator[str]) -> None:
    with replacing(path) as draft:
        draft.writelines(page.encode() for page in pages)
