"""What a terminal chat shows: the transcript, and a live area between it and the prompt.

Provisional text stays in the live area, so the transcript gets each reply once, in its final form.
"""

import shutil
import textwrap
import time
from collections.abc import Iterator

from prompt_toolkit import print_formatted_text
from prompt_toolkit.application import get_app_or_none, run_in_terminal
from prompt_toolkit.formatted_text import ANSI, FormattedText, to_formatted_text
from prompt_toolkit.formatted_text import StyleAndTextTuples as Fragments
from rich.console import Console
from rich.text import Text

from lucy.cli.output import bar, one_line, plain
from lucy.client import Json

_DIM = "fg:ansibrightblack"
_YOU = ("bold fg:ansigreen", " you › ")
_AGENT = ("bold fg:ansicyan", "lucy › ")
_MARGIN = ("", " " * len(_YOU[1]))
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_WIDEST = 100
_CONSOLE = Console()


class Screen:
    margin = _MARGIN[1]

    def __init__(self) -> None:
        self.draft = ""
        self.waiting: list[str] = []  # typed during a turn, and shown when theirs begins
        self._doing = ""
        self._since = 0.0
        self._jobs: dict[str, Json] = {}
        self._unprinted: Fragments = []

    def banner(self, agent: str, model: str) -> None:
        self._print([(_AGENT[0], "Lucy"), ("", f" · agent {agent} · {one_line(model)}\n")])
        self._print([(_DIM, "/help for help · Ctrl-D to leave\n\n")])

    def you(self, text: str) -> None:
        self._print(_paragraph(_YOU, text))

    def agent(self, text: str) -> None:
        self._print([*_paragraph(_AGENT, text), ("", "\n")])

    def thought(self, text: str) -> None:
        self._print(_paragraph(_MARGIN, text, f"italic {_DIM}"))

    def note(self, text: str, *, last: bool = False) -> None:
        line = one_line(text, _width() - 2)
        self._print([_MARGIN, (_DIM, f"· {line}\n\n" if last else f"· {line}\n")])

    def problem(self, text: str) -> None:
        self._print([*_paragraph(_MARGIN, one_line(text), "fg:ansiyellow"), ("", "\n")])

    def report(self, styled: str) -> None:
        """Our own text, which may hold colours; never a model's."""
        self._print(to_formatted_text(ANSI(f"{textwrap.indent(styled, self.margin)}\n\n")))

    def doing(self, what: str) -> None:
        """The sign of life. Empty when nothing is awaited."""
        if not self._doing:
            self._since = time.monotonic()
        self._doing = what

    def progress(self, event: Json) -> None:
        self._jobs[event["label"]] = event
        if event["finished"]:
            del self._jobs[event["label"]]

    def forget_progress(self) -> None:
        self._jobs.clear()

    def prompt(self) -> Fragments:
        room = max(1, shutil.get_terminal_size().lines - len(self._jobs) - len(self.waiting) - 5)
        draft = _paragraph(_AGENT, self.draft, last=room) if self.draft.strip() else []
        status = list(self._status())
        return [*draft, *status, *([("", "\n")] if draft or status else []), _YOU]

    @property
    def is_flushed(self) -> bool:
        return not self._unprinted

    def flush(self) -> None:
        fragments, self._unprinted = self._unprinted, []
        if app := get_app_or_none():
            app.print_text(FormattedText(fragments))
        elif fragments:
            print_formatted_text(FormattedText(fragments), end="")

    def _print(self, fragments: Fragments) -> None:
        if not self._unprinted and get_app_or_none():
            run_in_terminal(self.flush)
        self._unprinted += fragments

    def _status(self) -> Iterator[tuple[str, str]]:
        now = time.monotonic()
        spinner = ("fg:ansicyan", f"{self.margin}{_SPINNER[int(now * 10) % len(_SPINNER)]} ")
        for label, job in self._jobs.items():
            yield spinner
            yield _DIM, one_line(label, max(10, _width() - 28))
            if job["total"]:
                share = job["done"] / job["total"]
                filled, empty = bar(share, 20)
                yield from [("fg:ansicyan", f" {filled}"), (_DIM, f"{empty} {share:.0%}")]
            yield "", "\n"
        if self._doing and not self._jobs:
            seconds = int(now - self._since)
            hint = f" · {seconds}s · Ctrl-C to stop" if seconds >= 3 else ""
            yield from [spinner, (_DIM, f"{self._doing}{hint}\n")]
        for text in self.waiting:
            yield _DIM, f"next › {one_line(text, _width())}\n"


def _width() -> int:
    return max(10, min(shutil.get_terminal_size().columns - 1, _WIDEST) - len(_MARGIN[1]))


def _paragraph(label: tuple[str, str], text: str, style: str = "", last: int = 0) -> Fragments:
    """Text wrapped beside a label; with `last`, only that many of its final lines."""
    shown = plain(text).strip("\n")[-last * _WIDEST :]
    lines = Text(shown).wrap(_CONSOLE, _width(), tab_size=4)[-last:]
    fragments: Fragments = []
    for line in lines:
        fragments += [_MARGIN if fragments else label, (style, f"{line.plain.rstrip()}\n")]
    return fragments
