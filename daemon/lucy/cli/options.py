"""Options that several commands share."""

import click

from lucy.home import DEFAULT_AGENT, agent_name


def _remember_agent(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name is not None:
        context.meta["lucy.agent"] = agent_name(name)


def _inherit_json(context: click.Context, _: click.Parameter, given: bool) -> bool:
    return given or bool(context.parent and context.parent.params.get("as_json"))


def named_agent() -> str | None:
    """The last --agent given, whether before or after the subcommand."""
    return click.get_current_context().meta.get("lucy.agent")


def chosen_agent() -> str:
    return named_agent() or DEFAULT_AGENT


agent_option = click.option(
    "--agent",
    metavar="NAME",
    expose_value=False,
    callback=_remember_agent,
    help=f"The agent, made on its first write.  [default: {DEFAULT_AGENT}]",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, callback=_inherit_json, help="Print the result as JSON."
)
