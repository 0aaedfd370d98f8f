"""Copying out a home or an agent, and restoring a backup."""

from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path

import click

from lucy.cli import output
from lucy.cli.connection import connect, local_home
from lucy.cli.options import PATH, named_agent
from lucy.client import Client
from lucy.errors import LucyError
from lucy.store.disk import replacing


@click.command()
@click.argument("place", metavar="[FILE]", default=".")
def backup(place: str) -> None:
    """Write the whole home, or with --agent one agent, to an archive.

    The daemon may be running. FILE may be a folder, by default this one, in which the archive
    is named for the time. It holds any keys in config.toml, and only you can read it.

    $ lucy backup /mnt/backups
    $ lucy backup --agent tutor tutor.tar.gz
    """
    from lucy.store.backup.save import save

    home, agent, now = local_home(), named_agent(), datetime.now().astimezone()
    if not home.path.is_dir():
        raise LucyError(f"There is no home at {home.path}. Check LUCY_HOME.")
    if agent and agent not in home.agents():
        raise LucyError(f"There is no agent named {agent}. `lucy agents` lists them.")
    if (file := Path(place)).is_dir() or place.endswith("/"):
        file /= f"lucy-{agent + '-' if agent else ''}{now:%Y%m%d-%H%M%S}.tar.gz"
    check_regular(file, "lucy.tar.gz")
    if file.resolve().is_relative_to(home.path.resolve()):
        raise LucyError(f"{file} is inside the home. Name a place outside {home.path}.")
    try:
        saved = save(home, agent, file.resolve(), now)
    except OSError as error:
        raise LucyError(
            f"Cannot write {file}: {error.strerror}. Nothing was replaced; try another folder."
        ) from None
    for link in saved.links:
        output.note(f"{link} is a link. The backup holds the link, and not what it points at.")
    output.result(f"{file}: {_named(saved.agents)}, {file.stat().st_size:,} bytes")


@click.command()
@click.argument("file", type=PATH)
@click.option("--replace", is_flag=True, help="Move what is in the way into replaced/ in the home.")
def restore(file: Path, replace: bool) -> None:
    """Restore a backup into the home, whose daemon must be stopped.

    With --agent, it restores that agent alone, and leaves the rest of the home as it is. The
    backup of a single agent takes the name given. Nothing is ever deleted.

    $ lucy restore lucy-20270301-040000.tar.gz
    $ lucy restore --agent tutor --replace lucy-20270301-040000.tar.gz
    """
    from lucy.store.backup import restore as restoring
    from lucy.store.backup.archive import Archive

    home, now = local_home(), datetime.now().astimezone()
    if not file.is_file():
        raise LucyError(f"{file} is not a file. Name one that `lucy backup` wrote.")
    try:
        archive = Archive(file)
        done = restoring.restore(home, archive, named_agent(), now, replace=replace)
    except OSError as error:
        raise LucyError(
            f"Cannot restore {file} into {home.path}: {error.strerror}. Fix that, and try again."
        ) from None
    if done.kept:
        output.note(f"What it replaced is in {done.kept}. Delete that once you are satisfied.")
    taken = output.local_time(archive.manifest.time.isoformat())
    output.result(f"Restored {_named(done.agents)} into {home.path}, as of {taken}.")


def _named(agents: list[str]) -> str:
    return f"the agent {agents[0]}" if len(agents) == 1 else output.counted(len(agents), "agent")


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
def export(file: Path) -> None:
    """Write the whole agent to a file that `lucy import` restores.

    The file is JSON Lines, and only you can read it. It replaces FILE once it is complete.

    $ lucy export lucy.jsonl
    $ lucy import --agent copy lucy.jsonl
    """
    check_regular(file, "lucy.jsonl")
    client, _ = connect()
    write_privately(file, Exporter(client.socket, client.agent).pages())
    output.result(f"{file}: exported the agent {client.agent}, {file.stat().st_size:,} bytes")


def check_regular(file: Path, example: str) -> None:
    if file.exists() and not file.is_file():
        raise LucyError(f"{file} is not a regular file. Name one, such as {example}.")


def write_privately(file: Path, pages: Iterator[str]) -> None:
    try:
        with replacing(file.resolve()) as draft:
            draft.writelines(page.encode() for page in pages)
    except OSError as error:
        raise LucyError(f"Cannot write {file}: {error.strerror}.") from None
