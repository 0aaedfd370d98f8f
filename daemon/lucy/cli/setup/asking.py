"""Questions on a terminal."""

import re
from collections.abc import Awaitable, Callable

import anyio
import click

from lucy.cli import output
from lucy.errors import LucyError

Answers = dict[str, str]  # settings, by key
SECRETS = ("api_key", "password", "recovery_key", "token")


def pick(question: str, options: list[str]) -> int:
    """The index of the one that was picked. The first is the default."""
    click.echo(f"\n{question}")
    for number, option in enumerate(options, 1):
        click.echo(f"  {number}. {output.one_line(option)}")
    return int(click.prompt("Number", default=1, type=click.IntRange(1, len(options)))) - 1


def ask(
    question: str,
    default: str | None = None,
    *,
    read: Callable[[str], str] = str,
    is_secret: bool = False,
) -> str:
    """Until `read` accepts the answer. With no default, it cannot be left empty."""
    question += " (not shown)" * is_secret
    while True:
        answer = click.prompt(question, default, hide_input=is_secret, show_default=bool(default))
        try:
            if not (answer := answer.strip()).isprintable():
                raise ValueError("that holds a control character, perhaps from an arrow key")
            if answer or default == "":
                return read(answer) if answer else ""
        except (LucyError, ValueError) as error:
            output.problem(str(error))


def is_kept(answers: Answers, attempt: Callable[[], Awaitable[str]]) -> bool:
    """Tries them out. A service may be down just now, so they can be kept even if that fails."""
    try:
        click.echo(output.one_line(anyio.run(attempt)))
    except LucyError as error:
        problem = re.sub(r", then run `lucy stop`.*", ".", str(error))  # advice for a daemon
        for secret in filter(None, map(answers.get, SECRETS)):
            problem = problem.replace(secret, "***")
        output.problem(problem)
        return click.confirm("Keep these answers anyway?")
    return True


def web_address(text: str) -> str:
    if not text.startswith(("http://", "https://")) or " " in text:
        raise ValueError("write it in full, starting with https:// or http://")
    return text.rstrip("/")
