import click

from lucy.cli import output
from lucy.cli.connection import connect
from lucy.cli.options import ID, agent_option, json_option


@click.group(invoke_without_command=True)
@agent_option
@json_option
@click.pass_context
def inbox(context: click.Context, as_json: bool) -> None:
    """See what is waiting, and retry or drop what was parked. Alone, it lists.

    \b
    Examples:
      lucy inbox
      lucy inbox retry 12
    """
    if not context.invoked_subcommand:
        context.invoke(list_events, as_json=as_json)


@inbox.command("list")
@agent_option
@json_option
def list_events(as_json: bool) -> None:
    """List parked events, then pending ones.

    \b
    Examples:
      lucy inbox list --agent support
    """
    client, status = connect()
    found = client.call("inbox.list")
    if as_json:
        output.result_json(found)
        return
    if not found["events"]:
        others = " Each agent has its own inbox: see --agent." if status["agents"][1:] else ""
        output.note(f"Nothing is waiting for {client.agent}.{others}")
    for event in found["events"]:
        time = output.local_time(event["time"])
        parts = (str(event["id"]), event["state"], time, event["queue"], event["error"])
        click.secho(output.one_line(" · ".join(filter(None, parts))), dim=True)
        output.result(f"  {output.one_line(event['text'], 200)}")


@inbox.command()
@click.argument("id", type=ID)
@agent_option
def retry(id: int) -> None:
    """Give a parked event three more tries. Its reply comes as an unprompted message.

    \b
    Examples:
      lucy inbox retry 41
    """
    connect()[0].call("inbox.retry", id=id)
    output.result(f"Retrying {id}.")


@inbox.command()
@click.argument("id", type=ID)
@agent_option
def drop(id: int) -> None:
    """Give up on a parked event. Its text stays in recall.

    \b
    Examples:
      lucy inbox drop 41
    """
    connect()[0].call("inbox.drop", id=id)
    output.result(f"Dropped {id}.")
