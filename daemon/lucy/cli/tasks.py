from datetime import UTC, datetime

import click

from lucy.cli import output
from lucy.cli.connection import call, connect_to_write
from lucy.cli.options import ID, json_option, listing_group
from lucy.client import Json
from lucy.errors import InvalidInputError

NO_TASKS = "There are no tasks."
MOST_ENDED = 10
_WAITS = {
    "cap": "waits for the spending cap",
    "side work": "waits for its side work",
    "answer": "waits for your answer",
    "approval": "waits in `lucy approvals`",
    "resume": "waits for `lucy task resume`",
}


@listing_group()
def task() -> None:
    """Give the agent work that it carries on with by itself. Alone, it lists.

    $ lucy task add "Summarise each file in notes/ into summary.md."
    $ lucy task show 1
    $ lucy task cancel 1
    """


@task.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--check", metavar="COMMAND", help="It is done once this passes in the workspace.")
@click.option("--fresh", is_flag=True, help="Keep its steps out of the conversation.")
@json_option
def add(words: tuple[str, ...], check: str | None, fresh: bool) -> None:
    """Add one. It reports in chat when it ends or needs you.

    $ lucy task add "Watch inbox/, and tell me what each new file says."
    $ lucy task add "Make the tests pass." --check "python3 -m unittest"
    """
    added = connect_to_write().call("task.add", text=" ".join(words), check=check, fresh=fresh)
    output.show(added, _line(added))


@task.command("list")
@json_option
def list_tasks() -> None:
    """List the open ones and the last ten that ended, newest first. --json gives them all.

    $ lucy task list --json
    """
    found = call("task.list")
    output.show(found, describe_tasks(found["tasks"]), if_empty=NO_TASKS)


@task.command()
@click.argument("id", type=ID)
@json_option
def show(id: int) -> None:
    """Show one whole, with the agent's notes and its report.

    $ lucy task show 1
    """
    if not (found := next((one for one in call("task.list")["tasks"] if one["id"] == id), None)):
        raise InvalidInputError(f"There is no task {id}. `lucy task` lists them.")
    used = f"{output.counted(found['steps'], 'step')}, {found['tokens']:,} tokens"
    parts = [f"{id} · {_state(found)} · {used}", found["text"]]
    parts += [f"{key.title()}: {found[key]}" for key in ("check", "notes", "report") if found[key]]
    output.show(found, "\n\n".join(parts))


@task.command()
@click.argument("id", type=ID)
@json_option
def cancel(id: int) -> None:
    """Stop one. What it has done so far stands.

    $ lucy task cancel 1
    """
    found = call("task.cancel", id=id)
    output.show(found, _line(found))


@task.command()
@click.argument("id", type=ID)
@click.argument("words", metavar="[TEXT]", nargs=-1)
@json_option
def resume(id: int, words: tuple[str, ...]) -> None:
    """Have one go on now, perhaps with an answer or a hint. A stopped one gets a new budget.

    $ lucy task resume 1 "Use the blue one."
    """
    found = connect_to_write().call("task.resume", id=id, text=" ".join(words) or None)
    output.show(found, _line(found))


def describe_tasks(tasks: list[Json]) -> str:
    ended = [one for one in tasks if one["state"] not in ("open", "blocked")]
    old = {one["id"] for one in ended[MOST_ENDED:]}
    return "\n".join(_line(one) for one in tasks if one["id"] not in old)


def _line(one: Json) -> str:
    line = output.one_line(f"{one['id']} · {_state(one)} · {one['text']}", 200)
    is_trouble = one["state"] in ("blocked", "failed") and one["report"]
    return f"{line}\n  {output.one_line(one['report'], 300)}" if is_trouble else line


def _state(one: Json) -> str:
    is_later = one["due"] and datetime.fromisoformat(one["due"]) > datetime.now(UTC)
    parts = (
        one["state"],
        one["parent_id"] and f"side work of {one['parent_id']}",
        f"watches {one['folder']}"
        if one["waits_for"] == "folder"
        else _WAITS.get(one["waits_for"]),
        f"goes on {output.local_time(one['due'])}" if is_later else None,
    )
    return ", ".join(filter(None, parts))
