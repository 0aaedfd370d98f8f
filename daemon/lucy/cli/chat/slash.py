"""Slash commands. To add one, write its function and list it; /help shows its docstring."""

import difflib
import re
from collections.abc import Awaitable, Callable

import click
from prompt_toolkit.application import get_app
from prompt_toolkit.history import InMemoryHistory

from lucy.cli.approvals import describe
from lucy.cli.chat.conversation import Conversation, in_thread
from lucy.cli.files import path_and_text
from lucy.cli.handovers import NONE_OPEN, confirmation, describe_handovers, target
from lucy.cli.inspection import context_table
from lucy.cli.lessons import receipt
from lucy.cli.output import plain
from lucy.cli.tasks import NO_TASKS, describe_tasks
from lucy.client import uploads
from lucy.errors import LucyError
from lucy.home import DEFAULT_AGENT

_KEYS = {
    "Enter": "Send. Pasted lines go as one message.",
    "Alt-Enter": "Start a new line.",
    "Up, Ctrl-R": "Go back through, or search, what you typed in this chat.",
    "Ctrl-C": "Stop the running turn, or clear the line.",
    "Ctrl-D": "Leave.",
}


async def _help(chat: Conversation, _: str) -> None:
    """Show this list."""
    rows = {name: command.__doc__ for name, command in COMMANDS.items()} | _KEYS
    lines = (f"{name:<12}{click.style(text, fg='bright_black')}" for name, text in rows.items())
    chat.screen.report("\n".join(lines))


async def _file(chat: Conversation, argument: str) -> None:
    """Send a document, picture or voice note: /file PATH [TEXT]."""
    path, text = path_and_text(argument)
    chat.say(text, await in_thread(lambda: uploads([path])), f"/file {argument}")


async def _context(chat: Conversation, _: str) -> None:
    """Show how full the context is."""
    chat.screen.report(context_table(await in_thread(lambda: chat.client.call("context"))))


async def _forget(chat: Conversation, text: str) -> None:
    """Erase everything that holds the text: /forget TEXT shows it, /forget yes erases it."""
    chat.screen.report("\n".join(await in_thread(lambda: chat.forgetting(text))))
    if text.lower() == "yes":
        line = get_app().current_buffer
        line.history = InMemoryHistory()
        line.reset(line.document)


async def _good(chat: Conversation, note: str) -> None:
    """Say that the last answer was right: /good [NOTE]."""
    await _judge(chat, "good", note)


async def _bad(chat: Conversation, note: str) -> None:
    """Say that it was wrong, and perhaps why: /bad [NOTE]."""
    await _judge(chat, "bad", note)


async def _judge(chat: Conversation, verdict: str, note: str) -> None:
    given = await in_thread(lambda: chat.client.call("feedback", verdict=verdict, note=note))
    chat.screen.report(receipt(given))


async def _approvals(chat: Conversation, _: str) -> None:
    """List the tool calls that wait for you."""
    waiting = (await in_thread(lambda: chat.client.call("approvals.list")))["approvals"]
    chat.screen.report(plain("\n".join(map(describe, waiting))) or "Nothing waits for approval.")


async def _allow(chat: Conversation, argument: str) -> None:
    """Let a waiting call run: /allow NUMBER. Add "task" for the rest of its task."""
    id, _, rest = argument.lower().partition(" ")
    await _answer(chat, "allow", id if "task" in rest else argument, task="task" in rest)


async def _deny(chat: Conversation, id: str) -> None:
    """Refuse a waiting call: /deny NUMBER."""
    await _answer(chat, "deny", id)


async def _answer(chat: Conversation, verb: str, id: str, **options: bool) -> None:
    if not (id.isascii() and id.isdigit()):
        raise LucyError(f"Give the call's number, as in /{verb} 3. /approvals lists them.")
    chat.screen.note("passing that on")
    answered = await in_thread(lambda: chat.client.call(f"approvals.{verb}", id=int(id), **options))
    for reply in answered["replies"]:
        chat.screen.agent(reply)
    await chat.save_files(answered)
    if not answered["replies"]:
        chat.screen.note("done", last=True)


async def _tasks(chat: Conversation, _: str) -> None:
    """List the tasks, newest first."""
    found = (await in_thread(lambda: chat.client.call("task.list")))["tasks"]
    chat.screen.report(plain(describe_tasks(found)) or NO_TASKS)


async def _handovers(chat: Conversation, _: str) -> None:
    """List the conversations that guests' agents have handed over to you."""
    found = await in_thread(lambda: chat.client.call("handovers.list", agent=DEFAULT_AGENT))
    chat.screen.report(plain(describe_handovers(found)) or NONE_OPEN)


async def _reply(chat: Conversation, argument: str) -> None:
    """Answer one of them in your own words: /reply AGENT/NUMBER TEXT."""
    name, _, text = argument.partition(" ")
    params = target(name) | {"text": text.strip()}
    done = await in_thread(lambda: chat.client.call("handovers.reply", **params))
    chat.screen.report(confirmation(done))


async def _close(chat: Conversation, name: str) -> None:
    """Take one of them off the list: /close AGENT/NUMBER."""
    done = await in_thread(lambda: chat.client.call("handovers.close", **target(name)))
    chat.screen.report(confirmation(done))


async def _quit(chat: Conversation, _: str) -> None:
    """Leave. The agent stays running."""
    chat.leave()


COMMANDS: dict[str, Callable[[Conversation, str], Awaitable[None]]] = {
    "/help": _help,
    "/file": _file,
    "/context": _context,
    "/forget": _forget,
    "/good": _good,
    "/bad": _bad,
    "/approvals": _approvals,
    "/allow": _allow,
    "/deny": _deny,
    "/tasks": _tasks,
    "/handovers": _handovers,
    "/reply": _reply,
    "/close": _close,
    "/quit": _quit,
}


def is_command(text: str) -> bool:
    """A path, such as /etc/hosts, begins an ordinary message."""
    return bool(re.fullmatch(r"/[A-Za-z]+( .*)?|(?is:/(?:reply|file) .*)", text))


async def run(chat: Conversation, text: str) -> None:
    name, _, argument = text.partition(" ")
    if name.lower() != "/file":  # which is shown as any message is, when its turn comes
        chat.screen.you(text)
    if command := COMMANDS.get(name.lower()):
        try:
            await command(chat, argument.strip())
        except LucyError as error:
            chat.screen.problem(str(error))
    else:
        nearest = difflib.get_close_matches(name.lower(), COMMANDS, n=1)
        advice = f"Did you mean {nearest[0]}?" if nearest else "/help lists them."
        chat.screen.problem(
            f"There is no command {name}. {advice} To send it as a message, start with a space."
        )
