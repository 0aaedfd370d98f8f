"""Options and types that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lucy.home import DEFAULT_AGENT, Home, agent_name


class _Id(click.IntRange):
    """Lists show an id as #7."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        digits: Any = str(value).removeprefix("#")
        return super().convert(digits, param, ctx)


ID = _Id(1)
PATH = click.Path(path_type=Path, readable=False)
LESSON_KIND = click.Choice(["example", "insight", "reflection", "guideline", "workflow", "code"])


def _remember_agent(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name is not None:
        context.meta["lucy.agent"] = agent_name(name)


def _inherit_json(context: click.Context, _: click.Parameter, given: bool) -> bool:
    return given or bool(context.parent and context.parent.params.get("as_json"))


def agent_names(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    return [name for name in Home.locate().agents() if name.startswith(typed.lower())]


def named_agent() -> str | None:
    """The last --agent given, whether before or after the subcommand."""
    return click.get_current_context().meta.get("lucy.agent")


def chosen_agent() -> str:
    return named_agent() or DEFAULT_AGENT


def limit_option(default: int, most: int, help: str = "The most to list.") -> Callable[..., Any]:
    kind = click.IntRange(1, most)
    return click.option("--limit", type=kind, default=default, show_default=True, help=help)


agent_option = click.option(
    "--agent",
    metavar="NAME",
    expose_value=False,
    callback=_remember_agent,
    shell_complete=agent_names,
    help=f"Which agent.  [default: {DEFAULT_AGENT}]",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, callback=_inherit_json, help="Print the result as JSON."
)
