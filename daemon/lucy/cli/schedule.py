import click

from lucy.cli import output
from lucy.cli.connection import call, connect_to_write
from lucy.cli.options import ID, json_option, listing_group
from lucy.client import Json


@listing_group()
def schedule() -> None:
    """Wake the agent with a text: once, or again and again. Alone, it lists.

    $ lucy schedule add "in 10 minutes" "Remind me to take the bread out."
    $ lucy schedule add "weekdays at 8:30" "Plan my day." --zone America/Vancouver
    $ lucy schedule cancel 2
    """


@schedule.command()
@click.argument("when")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--zone", help="A time zone such as Europe/Oslo.  [default: user.zone]")
@json_option
def add(when: str, words: tuple[str, ...], zone: str | None) -> None:
    """Add one. WHEN is plain English, an ISO time or a crontab line.

    $ lucy schedule add "in 2h" "Check the oven."
    $ lucy schedule add "twice a day for five days" "Take the tablets."
    $ lucy schedule add "30 8 * * 1-5" "Plan the day." --zone Europe/Lisbon
    """
    client = connect_to_write()
    added = client.call("schedule.add", when=when, text=" ".join(words), zone=zone)
    output.show(added, _line(added))


@schedule.command("list")
@json_option
def list_schedules() -> None:
    """List them, soonest first.

    $ lucy schedule list --json
    """
    found = call("schedule.list")
    listed = "\n".join(map(_line, found["schedules"]))
    output.show(found, listed, if_empty="Nothing is scheduled.")


@schedule.command()
@click.argument("id", type=ID)
def cancel(id: int) -> None:
    """Cancel one, by the number that the list shows.

    $ lucy schedule cancel 2
    """
    output.result(f"Cancelled {_line(call('schedule.cancel', id=id))}")


def _line(one: Json) -> str:
    return f"{one['id']} · {one['when']} · {output.one_line(one['text'], 150)}"
