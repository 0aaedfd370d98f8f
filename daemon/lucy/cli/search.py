import shutil
import sys
import textwrap

import click

from lucy.cli import output
from lucy.cli.connection import connect
from lucy.cli.options import agent_option, json_option, limit_option
from lucy.cli.progress import watching
from lucy.client import Json

_LONGEST_SHOWN = 600


@click.command()
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@limit_option(default=10, most=200, help="The most hits.")
@agent_option
@json_option
def search(words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Search the agent's memory, by words and by meaning.

    Hits come best first. Long ones are cut short; --json gives them whole.

    \b
    Examples:
      lucy search "where does Ana live"
      lucy search --limit 3 --json passport | jq -r '.hits[].text'
    """
    client, _ = connect()
    with watching(client):
        found = client.call("search", query=" ".join(words), limit=limit)
    if as_json:
        output.result_json(found)
        return
    if not found["hits"]:
        output.note("Nothing found.")
    for hit in found["hits"]:
        click.secho(_heading(hit), dim=True)
        output.result(textwrap.indent(_excerpt(hit), "  "))


def _heading(hit: Json) -> str:
    parts = [
        f"#{hit['id']}",
        output.local_time(hit["time"]),
        hit["speaker"] or hit["kind"],
        hit["source"],
    ]
    parts.append(hit["outdated"] and "since changed")
    return output.one_line(" · ".join(filter(None, parts)))


def _excerpt(hit: Json) -> str:
    text: str = hit["text"].strip()
    if len(text) > _LONGEST_SHOWN:
        text = f"{text[:_LONGEST_SHOWN]}…"
    if not sys.stdout.isatty():
        return text
    width = max(20, min(shutil.get_terminal_size().columns, 100) - 3)
    return "\n".join(textwrap.fill(line, width) for line in output.plain(text).splitlines())
