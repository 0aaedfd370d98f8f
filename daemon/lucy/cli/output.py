"""Results go to stdout, notes to stderr, and no text gets to control a terminal."""

import json
import re
import sys
from collections.abc import Collection, Sequence
from datetime import datetime

import click

PROBLEM_PREFIX = "lucy: "
_CONTROLS = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # colours and cursor movement
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # titles, links and the clipboard
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
)


def plain(text: str) -> str:
    return _CONTROLS.sub("", text)


def one_line(text: str, width: int | None = None) -> str:
    line = " ".join(plain(text).split())
    return line if width is None or len(line) <= width else f"{line[: width - 1]}…"


def result(text: str) -> None:
    """A pipe gets the text verbatim."""
    sys.stdout.write(f"{plain(text) if sys.stdout.isatty() else text}\n")
    sys.stdout.flush()


def wants_json() -> bool:
    return "lucy.json" in click.get_current_context().meta


def shown_as_json(value: object) -> bool:
    """Prints the value if --json was given, and says whether it did."""
    if wants_json():
        result(json.dumps(value, ensure_ascii=False, indent=2))
    return wants_json()


def show(value: object, text: str, if_empty: str = "") -> None:
    """The value as JSON, or else the text, or else the note `if_empty`."""
    if shown_as_json(value):
        return
    if text or not if_empty:
        result(text)
    else:
        note(if_empty)


def heading(*parts: object) -> None:
    """Those of the parts that are not empty, on one dim line."""
    click.secho(one_line(" · ".join(str(part) for part in parts if part)), dim=True)


def note(text: str) -> None:
    click.secho(one_line(text), dim=True, err=True)


def problem(text: str) -> None:
    click.echo(click.style(PROBLEM_PREFIX, fg="red") + one_line(text), err=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def local_time(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M}"


def bar(share: float, width: int) -> tuple[str, str]:
    """The filled and the empty part. Anything above nothing shows."""
    filled = min(width, max(round(share * width), share > 0))
    return "━" * filled, "─" * (width - filled)


def table(rows: Sequence[Sequence[object]], right: Collection[str] = ()) -> str:
    """The first row is the header. Numbers, and the columns in `right`, are set to the right."""
    numeric = [
        isinstance(cell, int) or name in right for name, cell in zip(rows[0], rows[-1], strict=True)
    ]
    cells = [
        [f"{cell:,}" if isinstance(cell, int) else one_line(str(cell), 80) for cell in row]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if to_right else cell.ljust(width)
            for cell, width, to_right in zip(row, widths, numeric, strict=True)
        ).rstrip()
        for row in cells
    )
