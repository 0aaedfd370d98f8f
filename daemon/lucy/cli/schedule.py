from datetime import datetime

import click

from lucy.cli import output
from lucy.cli.connection import announce_if_new, connect
from lucy.cli.options import ID, agent_option, json_option
from lucy.client import Json


@click.group(invoke_without_command=True)
@agent_option
@json_option
@click.pass_context
def schedule(context: click.Context, as_json: bool) -> None:
    """Wake the agent with a text: once, at intervals or by crontab. Alone, it lists.

    \b
    Examples:
      lucy schedule add "in 10 minutes" "Remind me to take the bread out."
      lucy schedule add "30 8 * * 1-5" "Plan my day." --zone America/Vancouver
      lucy schedule cancel 2
    """
    if not context.invoked_subcommand:
        context.invoke(list_schedules, as_json=as_json)


@schedule.command()
@click.argument("when")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--zone", help="A time zone such as Europe/Oslo.  [default: the daemon's]")
@agent_option
@json_option
def add(when: str, words: tuple[str, ...], zone: str | None, as_json: bool) -> None:
    """Add one. WHEN is "in 2h", "tomorrow at 9:00", an ISO time, "every 30m" or a crontab line.

    \b
    Examples:
      lucy schedule add "in 2h" "Check the oven."
      lucy schedule add "30 8 * * 1-5" "Plan the day." --zone Europe/Lisbon
    """
    client, status = connect()
    announce_if_new(client.agent, status)
    added = client.call("schedule.add", when=when, text=" ".join(words), zone=zone)
    if as_json:
        output.result_json(added)
    else:
        output.result(_line(added))


@schedule.command("list")
@agent_option
@json_option
def list_schedules(as_json: bool) -> None:
    """List them, soonest first.

    \b
    Examples:
      lucy schedule list --json
    """
    found = connect()[0].call("schedule.list")
    if as_json:
        output.result_json(found)
    elif found["schedules"]:
        output.result("\n".join(map(_line, found["schedules"])))
    else:
        output.note("Nothing is scheduled.")


@schedule.command()
@click.argument("id", type=ID)
@agent_option
def cancel(id: int) -> None:
    """Cancel one, by the number that the list shows.

    \b
    Examples:
      lucy schedule cancel 2
    """
    output.result(f"Cancelled {_line(connect()[0].call('schedule.cancel', id=id))}")


def _line(one: Json) -> str:
    due = f"{datetime.fromisoformat(one['due']):%a %Y-%m-%d %H:%M} {one['zone']}"
    parts = (str(one["id"]), due, one["repeats"], one["text"])
    return output.one_line(" · ".join(filter(None, parts)), 200)
