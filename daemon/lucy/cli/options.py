"""What commands share: options, types, and reading from stdin, an editor or a prompt."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lucy.errors import InvalidInputError, LucyError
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


def _remember_json(context: click.Context, _: click.Parameter, given: bool) -> None:
    if given:
        context.meta["lucy.json"] = True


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
    "--json",
    is_flag=True,
    expose_value=False,
    callback=_remember_json,
    help="Print the result as JSON.",
)


def listing_group(default: str = "list") -> Callable[..., click.Group]:
    """Makes a group of commands that, given none, runs its `default` one."""

    def decorate(documented: Callable[[], None]) -> click.Group:
        @click.group(documented.__name__, help=documented.__doc__, invoke_without_command=True)
        @json_option
        @click.pass_context
        def group(context: click.Context) -> None:
            if not context.invoked_subcommand:
                context.invoke(group.commands[default])

        return group

    return decorate


def decode(raw: bytes) -> str:
    try:
        return raw.decode("utf-8-sig").replace("\r\n", "\n").rstrip("\r\n")
    except UnicodeDecodeError:
        raise InvalidInputError("The input is not UTF-8 text. Save it as UTF-8.") from None


def text_of(words: tuple[str, ...]) -> str:
    """The words of the command line, or all of stdin for "-"."""
    return decode(sys.stdin.buffer.read()) if words == ("-",) else " ".join(words)


def edited(text: str, extension: str = ".txt", *, require_save: bool = True) -> str | None:
    try:
        return click.edit(text, extension=extension, require_save=require_save)
    except click.ClickException as error:
        raise LucyError(f"{error.format_message()}. Check $EDITOR.") from None


def confirm(question: str, refusal: str) -> None:
    """With no terminal to ask on, it fails with the refusal."""
    if not sys.stdin.isatty():
        raise LucyError(f"{refusal}, add --yes.")
    click.confirm(question, abort=True, err=True)
