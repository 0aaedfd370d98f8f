"""The `lucy` command: a thin client of the socket.

Anything slow to import (the server, pydantic, rich, prompt_toolkit) is imported where it is used.
"""

import inspect
import io
import sys
from contextlib import suppress
from typing import NoReturn

import click

from lucy.cli import output
from lucy.cli.agents import agents
from lucy.cli.approvals import approvals
from lucy.cli.backup import backup, export, restore
from lucy.cli.chat import chat
from lucy.cli.connection import own_home
from lucy.cli.daemon import init, serve, stop
from lucy.cli.doctor import doctor
from lucy.cli.forget import forget
from lucy.cli.frontends import completion, mcp, web
from lucy.cli.handovers import close, handovers, reply
from lucy.cli.importing import import_files
from lucy.cli.inbox import inbox
from lucy.cli.inspection import context, status, tools, usage
from lucy.cli.lessons import feedback, lessons
from lucy.cli.memory import memory, search
from lucy.cli.options import agent_option
from lucy.cli.pair import pair
from lucy.cli.schedule import schedule
from lucy.cli.send import send
from lucy.cli.service import service
from lucy.cli.skills import skills, validate
from lucy.cli.suites import evaluate, practice
from lucy.cli.tasks import task
from lucy.clock import living_in
from lucy.errors import LucyError
from lucy.settings.sources import read_raw


@click.group(
    commands=[
        agents,
        approvals,
        backup,
        chat,
        completion,
        context,
        doctor,
        evaluate,
        export,
        feedback,
        forget,
        handovers,
        import_files,
        inbox,
        init,
        lessons,
        mcp,
        memory,
        pair,
        practice,
        restore,
        schedule,
        search,
        send,
        serve,
        service,
        skills,
        status,
        task,
        stop,
        tools,
        usage,
        web,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@agent_option
@click.version_option(package_name="lucyd", prog_name="lucy", message="%(prog)s %(version)s")
def lucy() -> None:
    """An agent that stays running, and remembers.

    A command that needs the daemon starts it, and leaves it running until `lucy stop`.
    LUCY_HOME chooses its folder; LUCY_SOCKET points at another daemon.

    $ lucy chat
    $ lucy web
    $ lucy send "My sister Ana lives in Porto."
    $ lucy search "where does Ana live"
    $ lucy --agent work import meetings.jsonl
    """
    # Bad settings are for the daemon and the doctor to report: they must not stop `lucy stop`.
    with suppress(LucyError):
        user = read_raw(home).get("user") if (home := own_home()) else None
        if isinstance(user, dict) and isinstance(zone := user.get("zone"), str):
            click.get_current_context().with_resource(living_in(zone))


# These are about no one agent, or take its name as an argument.
_WITHOUT_AGENT = (agents, completion, doctor, init, serve, service, validate, reply, close)


def _offer_agent_option(group: click.Group) -> None:
    """So that --agent may come after a command's name, as well as before it."""
    for command in group.commands.values():
        if command not in _WITHOUT_AGENT:
            agent_option(command)
            if isinstance(command, click.Group):
                _offer_agent_option(command)


def _format_examples(command: click.Command) -> None:
    """A docstring ends with examples, each after "$ ". Help shows them under a heading."""
    text, *examples = inspect.cleandoc(command.help or "").split("\n$ ")
    if examples:
        command.help = "\n  ".join([f"{text}\n\b\nExamples:", *examples])
    for subcommand in getattr(command, "commands", {}).values():
        _format_examples(subcommand)


_format_examples(lucy)
_offer_agent_option(lucy)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(lucy.main(prog_name="lucy", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as request:
        output.result(request.format_message())
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "lucy"
        _fail(f"{error.format_message()} See `{command} --help`.", 2)
    except click.Abort:
        sys.exit(130)
    except (LucyError, OSError) as error:
        _fail(str(error))


def _fail(reason: str, code: int = 1) -> NoReturn:
    output.problem(reason)
    sys.exit(code)
