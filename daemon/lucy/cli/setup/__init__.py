"""`lucy init` on a terminal. Nothing is written until every question has been answered."""

import os
import shutil
import sys
from datetime import datetime

import click

from lucy.cli import background, output
from lucy.cli.connection import call, own_home
from lucy.cli.pair import instructions
from lucy.cli.service import install
from lucy.cli.setup import chats, config_file, models
from lucy.cli.setup.asking import Answers, ask
from lucy.client import Client
from lucy.clock import zone_named
from lucy.errors import LucyError
from lucy.home import Home
from lucy.settings.schema import check_settings
from lucy.settings.sources import read_raw


def set_up(home: Home) -> None:
    home.require_whole()
    before, taken = config_file.read(home), set[str]()
    if is_new := config_file.is_untouched(before) and not home.config.is_symlink():
        output.note("Enter takes the answer in brackets. Ctrl-C leaves with nothing changed.")
        _note_overrides()
        text = config_file.filled(model=models.choose(), user=_zone())
    else:
        output.note(f"{home.config} already exists, and its settings are left as they are.")
        taken = {one.label for one in check_settings(read_raw(home)).channels}
        text = (before or b"").decode()
    # A link may lead into a repository of dotfiles, which is no place for a password.
    chat = None if home.config.is_symlink() else chats.choose(home, taken)
    wants_unit = _has_systemd() and click.confirm("\nKeep Lucy running with systemd?")
    with config_file.uninterrupted():
        if chat or is_new:
            config_file.write(home, config_file.with_chat(text, chat) if chat else text, before)
            click.echo(f"\nWrote {home.config}, which only you can read.")
        if wants_unit:
            _install_unit()
    if chat:
        _pair(home, chat.get("name", chat["service"]))
    elif is_new:
        first = "Run `lucy stop` to apply it, and" if home.is_owned() else "Run"
        click.echo(f"{first} `lucy chat` to start talking.")


def _note_overrides() -> None:
    if names := sorted(name for name in os.environ if name.upper().startswith("LUCY_MODEL__")):
        output.note(f"While they are set, these count for more than the file: {', '.join(names)}.")


def _zone() -> Answers:
    """A laptop knows its zone. A server is usually on UTC, wherever its owner lives."""
    if datetime.now().astimezone().tzname() != "UTC":
        return {}
    click.echo("\nThis machine is on UTC. Reminders go by your own time zone.")
    zone = ask("Your zone or its city", "UTC", read=lambda name: zone_named(name).key)
    return {} if zone == "UTC" else {"zone": zone}


def _has_systemd() -> bool:
    return sys.platform == "linux" and bool(shutil.which("systemctl"))


def _install_unit() -> None:
    try:
        click.get_current_context().invoke(install, force=False)
    except (LucyError, OSError) as error:
        output.problem(f"`lucy service install` failed: {error}")


def _pair(home: Home, chat: str) -> None:
    is_running = home.is_owned()
    if not own_home() or (is_running and not click.confirm("Restart the daemon now?", True)):
        click.echo(
            "Once the daemon has been restarted, `lucy pair` gives the code that lets you in."
        )
        return
    if is_running:
        background.stop(Client(), home)
    made = call("pair.code", role="owner", chat=chat)
    click.echo(f"\nYour pairing code is {click.style(made['code'], bold=True)}")
    for line in instructions(made).splitlines():
        output.note(line)
