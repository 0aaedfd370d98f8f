"""Judging an answer, and the lessons that the agent draws."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from lucy.cli import output
from lucy.cli.backup import check_regular, write_privately
from lucy.cli.connection import call, connect
from lucy.cli.options import (
    ID,
    LESSON_KIND,
    PATH,
    edited,
    json_option,
    limit_option,
    listing_group,
    text_of,
)
from lucy.client import Json
from lucy.errors import LucyError

_KINDS = click.Choice([*LESSON_KIND.choices, "rule"])
_STATES = click.Choice(["proposed", "candidate", "trusted", "retired"])


@click.command()
@click.argument("verdict", type=click.Choice(["good", "bad"], case_sensitive=False))
@click.argument("words", metavar="[NOTE]", nargs=-1)
@click.option("--episode", metavar="ID", type=ID, help="An earlier one.")
@json_option
def feedback(verdict: str, words: tuple[str, ...], episode: int | None) -> None:
    """Say how the agent's latest answer to you went, so that it learns from it.

    Your verdict outranks the model's own. In chat, use /good and /bad.

    $ lucy feedback good
    $ lucy feedback bad "It restarted the wrong service."
    $ lucy feedback bad --episode 12
    """
    given = call("feedback", verdict=verdict, note=" ".join(words), episode=episode)
    output.show(given, receipt(given))


def receipt(given: Json) -> str:
    episode = given["episode"]
    task = output.one_line(episode["task"], 60)
    unused = "" if given["learning"] else " Nothing is learned while background.learning is off."
    ids = ", ".join(f"#{id}" for id in given["retired"])
    fell = f" That retires {output.counted(len(given['retired']), 'lesson')}: {ids}." if ids else ""
    return f"Episode {episode['id']}, “{task}”, counts as a {episode['verdict']}.{fell}{unused}"


_id = click.argument("id", type=ID)


@listing_group()
def lessons() -> None:
    """What the agent has learned from experience, and how that has worked out. Alone, it lists.

    $ lucy lessons list --state proposed
    $ lucy lessons show 7
    $ lucy lessons approve 7
    $ lucy lessons export train.jsonl
    """


@lessons.command("list")
@click.option("--kind", "kinds", type=_KINDS, multiple=True, help="May be repeated.")
@click.option("--state", "states", type=_STATES, multiple=True, help="May be repeated.")
@limit_option(default=100, most=10_000)
@json_option
def list_lessons(kinds: tuple[str, ...], states: tuple[str, ...], limit: int) -> None:
    """List them, newest first, each with its state and record.

    $ lucy lessons list --state proposed
    """
    found = call("lessons.list", kinds=kinds, states=states, limit=limit)
    if output.shown_as_json(found):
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
@json_option
def show(id: int) -> None:
    """Show one, with the episodes that it came from and those that it was used in.

    $ lucy lessons show 7
    """
    lesson = call("lessons.show", id=id)
    lines = [_heading(lesson)]
    labels = {"reason": "Because", "title": "Title", "applies": "Applies"}
    lines += [output.one_line(f"{to}: {lesson[key]}") for key, to in labels.items() if lesson[key]]
    lines += ["", lesson["text"]]
    for key in ("evidence", "trials"):
        total, episodes = lesson[key]["total"], lesson[key]["episodes"]
        part = f", the latest {len(episodes)} shown" if total > len(episodes) else ""
        lines += ["", f"{key.title()}: {output.counted(total, 'episode')}{part}"]
        lines += [line for episode in episodes for line in _episode_lines(episode)]
    output.show(lesson, "\n".join(lines))


@lessons.command()
@_id
@click.argument("words", metavar="[TEXT]", nargs=-1)
def edit(id: int, words: tuple[str, ...]) -> None:
    """Replace its text: with TEXT, with stdin for "-", or else in your editor.

    $ lucy lessons edit 7 "Drain a service before restarting it."
    """
    client, _ = connect()
    text: str | None = text_of(words)
    if not words:
        if not sys.stdin.isatty():
            raise click.UsageError('Give TEXT, or "-" for stdin.')
        before: str = client.call("lessons.show", id=id)["text"]
        text = edited(before)
        if text is None or text.strip() == before.strip():
            output.note("Nothing was changed.")
            return
    output.result(_heading(client.call("lessons.edit", id=id, text=text)))


def _changing(verb: str, summary: str) -> None:
    @lessons.command(verb, help=f"{summary}\n\n$ lucy lessons {verb} 7")
    @_id
    def change(id: int) -> None:
        output.result(_heading(call(f"lessons.{verb}", id=id)))


_changing("approve", "Put a proposed one into use, or bring back a retired one.")
_changing("retire", "Take one out of use, or turn down a proposal. `approve` brings it back.")
_changing("pin", "Keep it in use, whatever its record.")
_changing("unpin", "Undo a pin.")


@lessons.command()
@click.argument("file", type=PATH)
@click.option("--all", "every", is_flag=True, help="Failures too, each with its verdict and judge.")
def export(file: Path, every: bool) -> None:
    """Write successful episodes as training data: JSON Lines of chat messages, mode 0600.

    $ lucy lessons export train.jsonl
    """
    check_regular(file, "train.jsonl")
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

    write_privately(file, lines())
    output.result(f"{file}: exported {output.counted(written, 'episode')}")


def _heading(lesson: Json) -> str:
    state = ", ".join([lesson["state"], *(mark for mark in ("pinned", "edited") if lesson[mark])])
    if lesson["kind"] == "rule":  # it is never on trial
        return f"#{lesson['id']} rule · {state}"
    record = f"{output.counted(lesson['uses'], 'use')}, {lesson['wins']:g} won, "
    record += f"{lesson['losses']:g} lost"
    return output.one_line(f"#{lesson['id']} {lesson['kind']} · {state} · {record}")


def _episode_lines(episode: Json) -> Iterator[str]:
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
