import click

from lucy.cli import output
from lucy.cli.connection import connect
from lucy.cli.options import agent_option, json_option, named_agent

_LABELS = ("day", "agent", "purpose", "model")
_FIGURES = ("calls", "prompt", "cached", "completion", "usd")


@click.command()
@click.option(
    "--days", type=click.IntRange(1, 36500), default=7, show_default=True, help="How far back."
)
@agent_option
@json_option
def usage(days: int, as_json: bool) -> None:
    """Show tokens, cache hits and cost by day, agent and purpose.

    It covers every agent unless --agent names one. A model with no known price, whose replies
    state no cost, shows $0.

    \b
    Examples:
      lucy usage --days 30
      lucy usage --agent work --json
    """
    rows = connect()[0].call("usage", days=days)["usage"]
    rows = [row for row in rows if named_agent() in (None, row["agent"])]
    if as_json:
        output.result_json({"usage": rows})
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
