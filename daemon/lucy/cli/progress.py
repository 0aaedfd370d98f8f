"""Slow work, on stderr: a bar on a terminal, else one line as each job begins."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from lucy.cli import output
from lucy.cli.files import saved
from lucy.client import Client, Json
from lucy.errors import LucyError

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


class Bars:
    def __init__(self) -> None:
        self._labels: set[str] = set()
        self._tasks: dict[str, TaskID] = {}
        self._display: Progress | None = None

    def show(self, event: Json) -> None:
        if event["finished"]:
            self.finish(event["label"])
        else:
            self.update(event["label"], event["done"], event["total"])

    def update(self, label: str, done: int, total: int) -> None:
        if sys.stderr.isatty():
            self._display = self._display or _start_display()
            if label not in self._tasks:
                self._tasks[label] = self._display.add_task(output.one_line(label), total=None)
            self._display.update(self._tasks[label], completed=done, total=total or None)
        elif label not in self._labels:
            self._labels.add(label)
            output.note(f"{label}…")

    def finish(self, label: str) -> None:
        if self._display and label in self._tasks:
            self._display.remove_task(self._tasks.pop(label))
            if not self._tasks:
                self.close()

    def close(self) -> None:
        if self._display:
            self._display.stop()
        self._display, self._tasks = None, {}


def _start_display() -> "Progress":
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        Progress,
        TaskProgressColumn,
        TextColumn,
        TimeRemainingColumn,
    )

    display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(24, complete_style="cyan", pulse_style="cyan"),
        TaskProgressColumn(),
        TimeRemainingColumn(compact=True),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    display.start()
    return display


@contextmanager
def watching(client: Client, *, unprompted: bool = False, thoughts: bool = False) -> Iterator[Bars]:
    """Show the daemon's progress for the length of the block, and whatever else is asked for."""
    bars, listener = Bars(), Client(client.socket, client.agent)
    events = listener.subscribe(unprompted=unprompted, thoughts=thoughts, acknowledge=True)

    def watch() -> None:
        with suppress(LucyError, BrokenPipeError):  # the command meets and reports these itself
            for event in events:
                if event["type"] == "progress":
                    bars.show(event)
                elif event["type"] == "message":
                    output.result(event["text"])
                    for line in saved(client, event):
                        output.note(line)
                    client.acknowledge(event["id"])
                elif event["type"] == "thought":
                    output.note(event["text"])

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield bars
    finally:
        listener.close()
        watcher.join(timeout=10)
        bars.close()
