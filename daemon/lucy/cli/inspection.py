"""Commands that only look: at the daemon, the context, the tools and the spending."""

import json
from collections.abc import Iterator

import click

from lucy.cli import output
from lucy.cli.connection import call, compare_settings
from lucy.cli.options import chosen_agent, json_option, named_agent
from lucy.cli.output import counted, local_time
from lucy.client import Client, Json
from lucy.errors import LucyError

_ACTIVITIES = {
    "message": "answering",
    "heartbeat": "in a heartbeat",
    "schedule": "acting on a schedule",
    "task": "working on a task",
    "allowed": "running an approved call",
    "denied": "taking in a refusal",
    "tidying": "tidying memory",
}
_MOST_NAMES = 12
_BAR_WIDTH = 30
_LABELS = ("day", "agent", "purpose", "model")
_FIGURES = ("calls", "prompt", "cached", "completion", "usd")


@click.command()
@json_option
def status() -> None:
    """Show how the daemon and the agent are.

    It starts nothing, and fails if no daemon is running.

    $ lucy status
    $ lucy status --json | jq .agent.pending
    """
    client = Client(agent=chosen_agent())
    found = client.status()
    try:
        compare_settings(found)
    except LucyError as error:  # the running daemon is no less worth seeing
        output.problem(str(error))
    if output.shown_as_json(found):
        return
    for label, text in _status_rows(client.agent, found):
        click.echo(click.style(f"{label:<11}", dim=True) + output.one_line(text))


def _status_rows(name: str, status: Json) -> Iterator[tuple[str, str]]:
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
    for chat in status["chats"]:
        yield "chat", f"{chat['name']}: {chat['problem'] or 'connected as ' + chat['account']}"
    for template in status["templates"]:
        yield "template", template["problem"] or template["name"]
    if status["handovers"]:
        yield "handovers", f"open in {counted(status['handovers'], 'agent')}: `lucy handovers`"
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
    if agent["tasks"]:
        counts = ", ".join(f"{number} {state}" for state, number in agent["tasks"].items())
        yield "tasks", f"{counts}: `lucy task`"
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


@click.command()
@click.option("--full", is_flag=True, help="Also print the request itself.")
@json_option
def context(full: bool) -> None:
    """Show what the model would be sent next, against the token budget.

    $ lucy context
    $ lucy context --full | less
    $ lucy context --json | jq .request.messages
    """
    found = call("context")
    if output.shown_as_json(found):
        return
    if full:
        for heading, text in _parts(found["request"]):
            click.secho(f"── {output.one_line(heading)}", fg="cyan")
            output.result(f"{text}\n")
    click.echo(context_table(found))


def context_table(context: Json) -> str:
    budget = context["budget"]

    def row(name: str, tokens: int, colour: str, *, bold: bool | None = None) -> str:
        filled, empty = output.bar(tokens / budget, _BAR_WIDTH)
        figures = click.style(f"{name:<13}{tokens:>8,}  ", bold=bold, dim=not tokens or None)
        bar = click.style(filled, fg=colour) + click.style(empty, fg="bright_black")
        return f"{figures}{bar} {tokens / budget:>4.0%}"

    rows = [row(section["name"], section["tokens"], "cyan") for section in context["sections"]]
    colour = "green" if context["tokens"] < 0.7 * budget else "yellow"
    footer = (
        f"Budget {budget:,} = window {context['window']:,} - reply {context['reply']:,} "
        f"- margin {context['window'] - context['reply'] - budget:,}"
    )
    total = row("total", context["tokens"], colour, bold=True)
    return "\n".join([*rows, total, click.style(footer, dim=True)])


def _parts(request: Json) -> Iterator[tuple[str, str]]:
    for name, value in request.items():
        if name != "messages":
            items = value if isinstance(value, list) else [value]
            yield name, "\n".join(json.dumps(item, ensure_ascii=False) for item in items)
    for message in request["messages"]:
        content = message.get("content") or []
        lines = [content] if isinstance(content, str) else [part["text"] for part in content]
        calls = (made["function"] for made in message.get("tool_calls", ()))
        lines += [f"{one['name']}({one['arguments']})" for one in calls]
        yield message["role"], "\n".join(lines)


@click.command()
@json_option
def tools() -> None:
    """List the tools, who may use each, and any that failed to load.

    $ lucy tools
    $ lucy tools --agent support
    """
    found = call("tools.list")
    if output.shown_as_json(found):
        return
    rows = [["tool", "from", *found["tools"][0]["permissions"]]]
    rows += [[t["name"], t["origin"], *t["permissions"].values()] for t in found["tools"]]
    output.result(output.table(rows))
    for name, problem in found["problems"].items():
        output.problem(f"{name}: {problem}")


@click.command()
@click.option(
    "--days", type=click.IntRange(1, 36500), default=7, show_default=True, help="How far back."
)
@json_option
def usage(days: int) -> None:
    """Show tokens, cache hits and cost by day, agent and purpose.

    It covers every agent unless --agent names one. A model with no known price, whose replies
    state no cost, shows $0.

    $ lucy usage --days 30
    $ lucy usage --agent work --json
    """
    rows = call("usage", days=days)["usage"]
    rows = [row for row in rows if named_agent() in (None, row["agent"])]
    if output.shown_as_json({"usage": rows}):
        return
    if not rows:
        output.note("No model was called.")
        return
    total = {name: sum(row[name] for row in rows) for name in _FIGURES} | {"day": "total"}
    cells = [
        [row.get(name, "") for name in _LABELS]
        + [f"{row[name]:,.{4 if name == 'usd' else 0}f}" for name in _FIGURES]
        for row in (*rows, total)
    ]
    output.result(output.table([[*_LABELS, *_FIGURES], *cells], right=_FIGURES))
