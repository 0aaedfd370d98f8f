from collections.abc import Iterator
from pathlib import Path

import click

from lucy.cli import output
from lucy.cli.connection import announce_if_new, connect
from lucy.cli.options import agent_option, json_option
from lucy.cli.progress import watching
from lucy.client import Client, Json
from lucy.errors import LucyError

# Small enough for the bar to move, and for the request to fit the socket's longest line.
_BATCH_ITEMS = 100
_BATCH_CHARACTERS = 500_000


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@agent_option
@json_option
def import_files(files: tuple[Path, ...], as_json: bool) -> None:
    """Add transcripts to the agent's memory.

    A transcript is JSON Lines of {id?, thread?, time?, speaker, text}. What is already known is
    not added twice. A file with a bad line is skipped whole. Returns once all is searchable.

    \b
    Examples:
      lucy import conversation.jsonl
      lucy import --agent work meetings/*.jsonl
    """
    from lucy.memory.importing import read

    client, reports = None, []
    for path in files:
        try:
            items = read(path)
        except LucyError as error:
            output.problem(str(error))
            continue
        if not items:
            output.note(f"{path} holds no messages.")
        if client is None:
            client, status = connect()
            announce_if_new(client.agent, status)
        added = _store(client, f"Importing {path.name}", items)
        known = len(items) - added
        reports.append({"file": str(path), "added": added, "known": known})
        if not as_json:
            repeats = f", {known:,} already known" if known else ""
            output.result(f"{path}: {output.counted(added, 'message')} added{repeats}")
    if as_json:
        output.result_json({"files": reports})
    if len(reports) < len(files):
        raise click.exceptions.Exit(1)


def _store(client: Client, label: str, items: list[Json]) -> int:
    added = done = 0
    with watching(client) as bars:
        for batch in _batches(items):
            bars.update(label, done, len(items))
            added += client.call("import", items=batch)["added"]
            done += len(batch)
    return added


def _batches(items: list[Json]) -> Iterator[list[Json]]:
    batch: list[Json] = []
    size = 0
    for item in items:
        size += len(item["text"])
        if batch and (len(batch) == _BATCH_ITEMS or size > _BATCH_CHARACTERS):
            yield batch
            batch, size = [], len(item["text"])
        batch.append(item)
    if batch:
        yield batch
