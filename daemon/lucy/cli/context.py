import json
from collections.abc import Iterator

import click

from lucy.cli import output
from lucy.cli.connection import connect
from lucy.cli.options import agent_option, json_option
from lucy.client import Json

_BAR_WIDTH = 30


@click.command()
@click.option("--full", is_flag=True, help="Also print the request itself.")
@agent_option
@json_option
def context(full: bool, as_json: bool) -> None:
    """Show what the model would be sent next, against the token budget.

    \b
    Examples:
      lucy context
      lucy context --full | less
      lucy context --json | jq .request.messages
    """
    client, _ = connect()
    found = client.call("context")
    if as_json:
        output.result_json(found)
        return
    if full:
        for heading, text in _parts(found["request"]):
            click.secho(f"── {output.one_line(heading)}", fg="cyan")
            output.result(f"{text}\n")
    click.echo(table(found))


def table(context: Json) -> str:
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
        calls = (call["function"] for call in message.get("tool_calls", ()))
        lines += [f"{call['name']}({call['arguments']})" for call in calls]
        yield message["role"], "\n".join(lines)
