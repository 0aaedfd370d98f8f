import click

from lucy.cli import output
from lucy.cli.connection import connect
from lucy.cli.options import agent_option, json_option


@click.command()
@agent_option
@json_option
def tools(as_json: bool) -> None:
    """List the tools, who may use each, and any that failed to load.

    \b
    Examples:
      lucy tools
      lucy tools --agent support
    """
    found = connect()[0].call("tools.list")
    if as_json:
        output.result_json(found)
        return
    rows = [["tool", "from", *found["tools"][0]["permissions"]]]
    rows += [[t["name"], t["origin"], *t["permissions"].values()] for t in found["tools"]]
    output.result(output.table(rows))
    for name, problem in found["problems"].items():
        output.problem(f"{name}: {problem}")
