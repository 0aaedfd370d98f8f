"""Searching an agent's memory, and seeing and changing it."""

import difflib
import shutil
import sys
import textwrap
from collections.abc import Callable
from typing import Any

import click

from lucy.cli import output
from lucy.cli.connection import call, connect, connect_to_write
from lucy.cli.options import ID, edited, json_option, limit_option, listing_group
from lucy.cli.progress import watching
from lucy.client import Json
from lucy.errors import LucyError

_LONGEST_SHOWN = 600
_COLOURS = {"+": "green", "-": "red"}


@click.command()
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@limit_option(default=10, most=200, help="The most hits.")
@click.option("--why", is_flag=True, help="Say why each hit was found.")
@json_option
def search(words: tuple[str, ...], limit: int, why: bool) -> None:
    """Search the agent's memory, by words and by meaning.

    Hits come best first. Long ones are cut short; --json gives them whole.

    $ lucy search "where does Ana live"
    $ lucy search --limit 3 --json passport | jq -r '.hits[].text'
    """
    client, _ = connect()
    with watching(client):
        found = client.call("search", query=" ".join(words), limit=limit, explain=why)
    if output.shown_as_json(found):
        return
    if not found["hits"]:
        output.note("Nothing found.")
    for hit in found["hits"]:
        time, who = output.local_time(hit["time"]), hit["speaker"] or hit["kind"]
        output.heading(f"#{hit['id']}", time, who, hit["source"])
        output.result(textwrap.indent(f"{_excerpt(hit)}\n{hit['remarks']}".strip(), "  "))
        if why:
            output.result(f"  Why: {' '.join(hit['reasons'])}")


def _excerpt(hit: Json) -> str:
    text: str = hit["text"].strip()
    if len(text) > _LONGEST_SHOWN:
        text = f"{text[:_LONGEST_SHOWN]}…"
    if not sys.stdout.isatty():
        return text
    width = max(20, min(shutil.get_terminal_size().columns, 100) - 3)
    return "\n".join(textwrap.fill(line, width) for line in output.plain(text).splitlines())


def _item(text: str | None) -> int | str | None:
    """A number is an id, and anything else names a block."""
    return int(text.lstrip("#")) if text and text.lstrip("#").isdecimal() else text


def _listing(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--all", "past", is_flag=True, help="Include what is no longer current."),
        limit_option(default=100, most=1000),
        click.option("--before", type=ID, metavar="ID", help="Only older items."),
        json_option,
    ):
        command = option(command)
    return command


@listing_group("show")
def memory() -> None:
    """See and change what the agent remembers. Alone, it shows core memory.

    $ lucy memory edit human
    $ lucy memory set rules "Never book flights." --read-only
    $ lucy memory facts --all
    $ lucy memory history human
    $ lucy memory undo 12
    """


@memory.command()
@click.argument("item", metavar="[BLOCK|ID]", required=False)
@json_option
def show(item: str | None) -> None:
    """Show core memory, one block's text, or one item whole.

    $ lucy memory show human
    $ lucy memory show 128
    """
    client, _ = connect()
    if isinstance(id := _item(item), int):
        shown = client.call("memory.get", id=id)
    else:
        shown = client.call("memory.blocks")
        if item and not (shown := _block(shown, item)):
            raise LucyError(f"There is no block {item}. `lucy memory` shows them all.")
    if output.shown_as_json(shown):
        return
    if item:
        output.result(shown["text"])
    else:
        for block in shown["blocks"]:
            size = f"{block['tokens']:,} of {block['limit']:,} tokens"
            marks = (block["read_only"] and "read-only", block["inherited"] and "from the template")
            output.heading(block["name"], size, *marks)
            output.result(textwrap.indent(block["text"] or "(empty)", "  "))


@memory.command("set")
@click.argument("block")
@click.argument("text", required=False)
@click.option("--limit", type=click.IntRange(1), help="The most tokens it may hold.")
@click.option("--read-only/--writable", default=None, help="Whether the agent may edit it.")
@click.option("--reason", default="edited", help="Kept in its history.")
def set_block(block: str, text: str | None, **options: Any) -> None:
    """Replace a block's text ("-" reads stdin) or options, creating it if need be.

    $ lucy memory set rules "Never book flights." --read-only
    """
    client = connect_to_write()
    text = sys.stdin.read().removeprefix("\ufeff") if text == "-" else text
    _confirm(client.call("memory.set", block=block, text=text, **options))


@memory.command()
@click.argument("block")
def edit(block: str) -> None:
    """Edit a block in $EDITOR.

    $ lucy memory edit human
    """
    client, _ = connect()
    old = _block(client.call("memory.blocks"), block).get("text", "")
    new = edited(f"{old}\n", ".md", require_save=False) or ""
    if new.strip() == old:
        output.note("Nothing changed.")
        return
    try:
        _confirm(client.call("memory.set", block=block, text=new, expected=old, merge=True))
    except LucyError as error:
        output.result(new)
        raise LucyError(f"{error} Your text is above.") from None


@memory.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
def add(words: tuple[str, ...]) -> None:
    """Add a note to the archive.

    $ lucy memory add "The boiler was serviced in March."
    """
    client = connect_to_write()
    _confirm(client.call("memory.add", text=" ".join(words)))


@memory.command()
@click.argument("id", type=ID)
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
def correct(id: int, words: tuple[str, ...]) -> None:
    """Give a fact a new value, or a note, passage or digest a new text.

    $ lucy memory correct 128 Braga
    """
    _confirm(call("memory.correct", id=id, text=" ".join(words)))


@memory.command()
@click.argument("item", metavar="BLOCK|ID")
def remove(item: str) -> None:
    """Remove a block, note, fact or digest. It stays in the history; `lucy forget` erases.

    $ lucy memory remove 128
    """
    _confirm(call("memory.remove", item=_item(item)))


@memory.command()
@_listing
def facts(**options: Any) -> None:
    """List facts, newest first, each with the message it came from.

    $ lucy memory facts --all
    """
    _list(["fact"], options)


@memory.command()
@_listing
def archive(**options: Any) -> None:
    """List notes and passages of documents, newest first.

    $ lucy memory archive --limit 20
    """
    _list(["note", "document"], options)


@memory.command()
@click.argument("when", metavar="[WHEN]", nargs=-1)
@click.option("--span", type=click.Choice(["day", "week", "month"]), help="Only those of one kind.")
@limit_option(default=20, most=1000)
@json_option
def digests(when: tuple[str, ...], **options: Any) -> None:
    """Show the digests of days, weeks and months, newest first.

    $ lucy memory digests last week
    $ lucy memory digests 2025 --span month
    """
    found = call("memory.digests", when=" ".join(when) or None, **options)
    if output.shown_as_json(found):
        return
    if not found["items"]:
        output.note("None. A day gets its digest when it is over.")
    for item in found["items"]:
        days = " to ".join(dict.fromkeys([item["first"], item["last"]]))
        output.heading(f"#{item['id']}", item["span"], days)
        output.result(textwrap.indent(item["text"], "  "))


@memory.command()
@click.argument("item", metavar="[BLOCK|ID]", required=False)
@limit_option(default=20, most=1000)
@json_option
def history(item: str | None, limit: int) -> None:
    """Show who changed what and why, newest first.

    $ lucy memory history human
    """
    found = call("memory.history", item=_item(item), limit=limit)
    if output.shown_as_json(found):
        return
    if not found["changes"]:
        output.note("It has not been changed.")
    for change in found["changes"]:
        why = f"{change['author']}: {change['reason']}"
        output.heading(
            f"change {change['id']}", _name(change), output.local_time(change["time"]), why
        )
        diff = difflib.unified_diff(
            change["before"].splitlines(), change["after"].splitlines(), n=0
        )
        for line in list(diff)[2:]:
            if line[0] in "+-":
                click.secho(f"  {line[0]} {output.plain(line[1:])}", fg=_COLOURS[line[0]])


@memory.command()
@click.argument("change", type=ID)
def undo(change: int) -> None:
    """Undo a change, by the number that history shows.

    $ lucy memory undo 12
    """
    _confirm(call("memory.undo", change=change))


def _list(kinds: list[str], options: Json) -> None:
    found = call("memory.list", kinds=kinds, **options)
    if output.shown_as_json(found):
        return
    if not found["items"]:
        output.note("None yet.")
    for item in found["items"]:
        said = item.get("message_id")
        origin = item["source"] or (
            said and ("from you" if said == item["id"] else f"from #{said}")
        )
        until = f"until {output.local_time(item['until'])}" if item.get("until") else "removed"
        output.heading(
            f"#{item['id']}", output.local_time(item["time"]), origin, not item["current"] and until
        )
        output.result(f"  {output.one_line(item['text'], 300)}")
    if len(found["items"]) == options["limit"]:
        output.note(f"For older ones, add --before {found['items'][-1]['id']}.")


def _block(listed: Json, name: str) -> Json:
    return next((block for block in listed["blocks"] if block["name"] == name.lower()), {})


def _name(change: Json) -> str:
    return f"#{change['item']}" if isinstance(change["item"], int) else str(change["item"])


def _confirm(change: Json) -> None:
    output.result(f"Changed {_name(change)}. To undo it: lucy memory undo {change['id']}")
