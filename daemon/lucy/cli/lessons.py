import json
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from lucy.cli import output
from lucy.cli.connection import connect
from lucy.cli.export import write_privately
from lucy.cli.options import ID, LESSON_KIND, PATH, agent_option, json_option, limit_option
from lucy.cli.send import decode
from lucy.client import Json
from lucy.errors import LucyError

_STATES = click.Choice(["proposed", "candidate", "trusted", "retired"])
_id = click.argument("id", type=ID)


@click.group(invoke_without_command=True)
@agent_option
@json_option
@click.pass_context
def lessons(context: click.Context, as_json: bool) -> None:
    """What the agent has learned from experience, and how that has worked out. Alone, it lists.

    \b
    Examples:
      lucy lessons list --state proposed
      lucy lessons show 7
      lucy lessons approve 7
      lucy lessons export train.jsonl
    """
    if not context.invoked_subcommand:
        context.invoke(list_lessons, as_json=as_json)


@lessons.command("list")
@click.option("--kind", "kinds", type=LESSON_KIND, multiple=True, help="May be repeated.")
@click.option("--state", "states", type=_STATES, multiple=True, help="May be repeated.")
@limit_option(default=100, most=10_000)
@agent_option
@json_option
def list_lessons(
    kinds: tuple[str, ...], states: tuple[str, ...], limit: int, as_json: bool
) -> None:
    """List them, newest first, each with its state and record.

    \b
    Examples:
      lucy lessons list --state proposed
    """
    found = connect()[0].call("lessons.list", kinds=kinds, states=states, limit=limit)
    if as_json:
        output.result_json(found)
        return
    for lesson in found["lessons"]:
        gist = ": ".join(filter(None, [lesson["title"], lesson["text"]]))
        output.result(f"{_heading(lesson)}\n  {output.one_line(gist, 98)}")
    if not found["total"]:
        output.note("No lessons match." if kinds or states else "Nothing has been learned yet.")
    elif more := found["total"] - len(found["lessons"]):
        output.note(f"And {more:,} more. --limit shows them.")


@lessons.command()
@_id
@agent_option
@json_option
def show(id: int, as_json: bool) -> None:
    """Show one, with the episodes that it came from and those that it was used in.

    \b
    Examples:
      lucy lessons show 7
    """
    lesson = connect()[0].call("lessons.show", id=id)
    if as_json:
        output.result_json(lesson)
        return
    lines = [_heading(lesson)]
    labels = {"reason": "Because", "title": "Title", "applies": "Applies"}
    lines += [output.one_line(f"{to}: {lesson[key]}") for key, to in labels.items() if lesson[key]]
    lines += ["", lesson["text"]]
    for key in ("evidence", "trials"):
        total, episodes = lesson[key]["total"], lesson[key]["episodes"]
        part = f", the latest {len(episodes)} shown" if total > len(episodes) else ""
        lines += ["", f"{key.title()}: {output.counted(total, 'episode')}{part}"]
        lines += [line for episode in episodes for line in _story(episode)]
    output.result("\n".join(lines))


@lessons.command()
@_id
@click.argument("words", metavar="[TEXT]", nargs=-1)
@agent_option
def edit(id: int, words: tuple[str, ...]) -> None:
    """Replace its text: with TEXT, with stdin for "-", or else in your editor.

    \b
    Examples:
      lucy lessons edit 7 "Drain a service before restarting it."
    """
    client, _ = connect()
    text: str | None = decode(sys.stdin.buffer.read()) if words == ("-",) else " ".join(words)
    if not words:
        if not sys.stdin.isatty():
            raise click.UsageError('Give TEXT, or "-" for stdin.')
        before: str = client.call("lessons.show", id=id)["text"]
        try:
            text = click.edit(before)
        except click.ClickException as error:
            raise LucyError(f"{error.format_message()}. Check $EDITOR.") from None
        if text is None or text.strip() == before.strip():
            output.note("Nothing was changed.")
            return
    _confirm(client.call("lessons.edit", id=id, text=text))


@lessons.command()
@_id
@agent_option
def approve(id: int) -> None:
    """Put a proposed one into use, or bring back a retired one.

    \b
    Examples:
      lucy lessons approve 7
    """
    _confirm(connect()[0].call("lessons.approve", id=id))


@lessons.command()
@_id
@agent_option
def retire(id: int) -> None:
    """Take one out of use, or turn down a proposal. `approve` brings it back.

    \b
    Examples:
      lucy lessons retire 7
    """
    _confirm(connect()[0].call("lessons.retire", id=id))


@lessons.command()
@_id
@agent_option
def pin(id: int) -> None:
    """Keep it in use, whatever its record.

    \b
    Examples:
      lucy lessons pin 7
    """
    _confirm(connect()[0].call("lessons.pin", id=id))


@lessons.command()
@_id
@agent_option
def unpin(id: int) -> None:
    """Undo a pin.

    \b
    Examples:
      lucy lessons unpin 7
    """
    _confirm(connect()[0].call("lessons.unpin", id=id))


@lessons.command()
@click.argument("file", type=PATH)
@click.option("--all", "every", is_flag=True, help="Failures too, each with its verdict and judge.")
@agent_option
def export(file: Path, every: bool) -> None:
    """Write successful episodes as training data: JSON Lines of chat messages, mode 0600.

    \b
    Examples:
      lucy lessons export train.jsonl
    """
    if file.exists() and not file.is_file():
        raise LucyError(f"{file} is not a regular file. Name one, such as train.jsonl.")
    client, _ = connect()
    written = 0

    def lines() -> Iterator[str]:
        nonlocal written
        page = client.call("episodes.export", all=every)
        while True:
            written += len(page["samples"])
            yield from (json.dumps(sample) + "\n" for sample in page["samples"])
            if not page["next"]:
                break
            page = client.call("episodes.export", all=every, after=page["next"])
        if not written:
            raise LucyError("There is no episode to export. `lucy feedback good` makes one.")

    try:
        write_privately(file.resolve(), lines())
    except OSError as error:
        raise LucyError(f"Cannot write {file}: {error.strerror}.") from None
    output.result(f"{file}: exported {output.counted(written, 'episode')}")


def _confirm(lesson: Json) -> None:
    output.result(_heading(lesson))


def _heading(lesson: Json) -> str:
    state = ", ".join([lesson["state"], *(mark for mark in ("pinned", "edited") if lesson[mark])])
    record = f"{output.counted(lesson['uses'], 'use')}, {lesson['wins']:g} won, "
    record += f"{lesson['losses']:g} lost"
    return output.one_line(f"#{lesson['id']} {lesson['kind']} · {state} · {record}")


def _story(episode: Json) -> Iterator[str]:
    verdict = f"{episode['verdict']}, says the {episode['judge']}"
    about = [output.local_time(episode["time"]), verdict if episode["verdict"] else "not judged"]
    origin = f"Episode {episode['id']}, from {episode['source']}"
    yield "  " + output.one_line(" · ".join([origin, *about]))
    lines = [f"Task: {episode['task']}"]
    for number, step in enumerate(episode["steps"], 1):
        arguments = output.one_line(json.dumps(step["arguments"], ensure_ascii=False), 100)
        arrow = "failed:" if step["failed"] else "→"
        lines.append(f"{number}. {step['tool']} {arguments} {arrow} {step['result']}")
    lines += [f"{key.title()}: {episode[key]}" for key in ("answer", "note") if episode[key]]
    yield from (f"    {output.one_line(line, 200)}" for line in lines)
