from collections.abc import Iterator

import click

from lucy.cli import output
from lucy.cli.connection import compare_settings
from lucy.cli.options import agent_option, chosen_agent, json_option
from lucy.cli.output import counted, local_time
from lucy.client import Client, Json
from lucy.errors import LucyError

_ACTIVITIES = {
    "message": "answering",
    "heartbeat": "in a heartbeat",
    "schedule": "acting on a schedule",
    "allowed": "running an approved call",
    "denied": "taking in a refusal",
    "tidying": "tidying memory",
}
_MOST_NAMES = 12


@click.command()
@agent_option
@json_option
def status(as_json: bool) -> None:
    """Show how the daemon and the agent are.

    It starts nothing, and fails if no daemon is running.

    \b
    Examples:
      lucy status
      lucy status --json | jq .agent.pending
    """
    client = Client(agent=chosen_agent())
    found = client.status()
    try:
        compare_settings(found)
    except LucyError as error:  # the running daemon is no less worth seeing
        output.problem(str(error))
    if as_json:
        output.result_json(found)
        return
    for label, text in _rows(client.agent, found):
        click.echo(click.style(f"{label:<11}", dim=True) + output.one_line(text))


def _rows(name: str, status: Json) -> Iterator[tuple[str, str]]:
    model, agent, names = status["model"], status["agent"], status["agents"]
    since = local_time(status["started"])
    yield "daemon", f"lucy {status['version']}, pid {status['pid']}, running since {since}"
    yield "home", status["home"]
    if status["http"]:
        yield "http", status["http"]
    window = f"{model['context_window']:,}-token window"
    yield "model", f"{model['name']}, {window}, {model['tool_mode']} tools"
    if len(names) > 1:
        more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
        yield "agents", ", ".join(names[:_MOST_NAMES]) + more
    for queue in status["queues"]:
        yield "queue", f"{queue['name']}: {queue['problem'] or 'attached'}"
    for tool, problem in status["tool_problems"].items():
        yield "tools", f"{tool}: {problem}"
    if agent:
        yield from _agent_rows(agent)
    else:
        yield "agent", f"{name} does not exist yet"
    if problem := model["problem"] or (agent and agent["problem"]):
        yield "problem", problem


def _agent_rows(agent: Json) -> Iterator[tuple[str, str]]:
    yield "agent", f"{agent['name']}, {_ACTIVITIES.get(agent['activity'], agent['activity'])}"
    indexing = f", {agent['unindexed']:,} being indexed" if agent["unindexed"] else ""
    yield (
        "memory",
        f"{counted(agent['messages'], 'message')}, {agent['archived']:,} archived{indexing}",
    )
    if agent["pending"] or agent["parked"]:
        yield "inbox", f"{agent['pending']:,} pending, {agent['parked']:,} parked"
    if agent["undelivered"]:
        yield "waiting", f"{counted(agent['undelivered'], 'message')} for you in `lucy chat`"
    if agent["approvals"]:
        yield "approvals", f"{counted(agent['approvals'], 'call')} waiting in `lucy approvals`"
    if agent["proposed"]:
        yield "lessons", f"{agent['proposed']:,} waiting for approval in `lucy lessons`"
    if agent["unsent"]:
        yield "outbox", f"{counted(agent['unsent'], 'message')} waiting for a queue"
    if agent["paused_until"]:
        yield "heartbeat", f"paused until {local_time(agent['paused_until'])}"
    elif agent["next_heartbeat"]:
        yield "heartbeat", f"next at {local_time(agent['next_heartbeat'])}"
    else:
        yield "heartbeat", "off"
