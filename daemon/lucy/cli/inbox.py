import click

from lucy.cli import output
from lucy.cli.connection import call, connect
from lucy.cli.options import ID, json_option, listing_group


@listing_group()
def inbox() -> None:
    """See what is waiting, and retry or drop what was parked. Alone, it lists.

    $ lucy inbox
    $ lucy inbox retry 12
    """


@inbox.command("list")
@json_option
def list_events() -> None:
    """List parked events, then pending ones.

    $ lucy inbox list --agent support
    """
    client, status = connect()
    found = client.call("inbox.list")
    if output.shown_as_json(found):
        return
    if not found["events"]:
        others = " Each agent has its own inbox: see --agent." if status["agents"][1:] else ""
        output.note(f"Nothing is waiting for {client.agent}.{others}")
    for event in found["events"]:
        time = output.local_time(event["time"])
        output.heading(event["id"], event["state"], time, event["queue"], event["error"])
        output.result(f"  {output.one_line(event['text'], 200)}")


def _unparking(verb: str, done: str, summary: str) -> None:
    @inbox.command(verb, help=f"{summary}\n\n$ lucy inbox {verb} 41")
    @click.argument("id", type=ID)
    def unpark(id: int) -> None:
        call(f"inbox.{verb}", id=id)
        output.result(f"{done} {id}.")


_unparking(
    "retry",
    "Retrying",
    "Give a parked event three more tries. Its reply comes as an unprompted message.",
)
_unparking("drop", "Dropped", "Give up on a parked event. Its text stays in recall.")
