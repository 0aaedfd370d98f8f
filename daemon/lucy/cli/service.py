import os
import sys
from pathlib import Path

import click
import platformdirs

from lucy.cli import output
from lucy.errors import LucyError
from lucy.home import Home, shipped

_LONGEST_SOCKET = 107  # bytes
_NEXT = """\
lucy stop
systemctl --user daemon-reload
systemctl --user enable --now lucy
loginctl enable-linger"""


@click.group()
def service() -> None:
    """Run Lucy under systemd.

    $ lucy service install
    """


@service.command()
@click.option("--force", is_flag=True, help="Replace units that differ, keeping each as .bak.")
def install(force: bool) -> None:
    """Write the user units for this installation and this home.

    It starts nothing, and prints the commands that do.

    $ lucy service install
    $ LUCY_HOME=~/agents lucy service install --force
    """
    if sys.platform != "linux":
        raise LucyError("systemd needs Linux. Have this system's supervisor run `lucy serve`.")
    home, folder = Home.locate(), platformdirs.user_config_path("systemd") / "user"
    units = {folder / name: text for name, text in _units(home).items()}
    differing = [path for path, text in units.items() if path.exists() and not _holds(path, text)]
    if differing and not force:
        raise LucyError(
            f"{differing[0]} was edited, or written for another installation. "
            "To replace it and keep a copy, add --force."
        )
    home.create()
    folder.mkdir(parents=True, exist_ok=True)
    for path in differing:
        output.note(f"Kept the old unit as {path.replace(_spare_name(path))}.")
    for path, text in units.items():
        if not path.exists():
            path.write_text(text, encoding="utf-8")
    if unseen := sorted(name for name in os.environ if name.startswith("LUCY_") and "__" in name):
        output.note(f"The service will not see {', '.join(unseen)}. Set them in {home.config}.")
    output.note(f"lucy.service and lucy.socket are in {folder}. To start them, now and at boot:")
    output.result(_NEXT)


def _units(home: Home) -> dict[str, str]:
    if len(os.fsencode(home.socket)) > _LONGEST_SOCKET:
        raise LucyError(f"{home.socket} is too long for a socket. Try a shorter LUCY_HOME.")
    if not str(home.path).isprintable():
        raise LucyError(f"A unit cannot name {str(home.path)!r}. Choose a plainer LUCY_HOME.")
    if not sys.executable.isprintable() or set(sys.executable) & set("\"'\\"):
        raise LucyError(f"systemd will not run {sys.executable!r}. Install Lucy at a plainer path.")
    paths = {
        "python": sys.executable,
        "home": str(home.path).replace("\\", "\\\\").replace('"', '\\"'),
        "socket": str(home.socket),  # ListenStream= knows no quotes or escapes
    }
    values = {name: path.replace("%", "%%") for name, path in paths.items()}
    return {
        name: shipped("systemd", "user", f"{name}.in").read_text("utf-8").format_map(values)
        for name in ("lucy.service", "lucy.socket")
    }


def _holds(path: Path, text: str) -> bool:
    return path.read_text(encoding="utf-8-sig", errors="replace") == text


def _spare_name(path: Path) -> Path:
    while path.exists():
        path = path.with_name(f"{path.name}.bak")
    return path
