"""Logs go to stderr: readable on a terminal, JSON otherwise. They never hold what was said."""

import logging
import os
import sys
import traceback
from contextlib import suppress

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from lucy.errors import first_of

log = structlog.get_logger()


class _Stderr:
    """Drops what it cannot write: a full disk or a closed pipe must not fail the work logged."""

    def __init__(self) -> None:
        self._torn = False

    def write(self, entry: str) -> None:
        rest = b"\n" * self._torn + entry.encode(errors="backslashreplace") + b"\n"
        with suppress(OSError):
            while rest:
                rest = rest[os.write(sys.stderr.fileno(), rest) :]
                self._torn = bool(rest)

    debug = info = warning = error = critical = exception = write


def configure_logging(level: str) -> None:
    stderr = _Stderr()
    renderer: Processor = (
        structlog.dev.ConsoleRenderer()
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            _exception_without_message,
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: stderr,
    )
    # Libraries quote requests and keys in their own logs.
    logging.disable(logging.CRITICAL)
    logging.captureWarnings(True)


def _exception_without_message(_: WrappedLogger, __: str, entry: EventDict) -> EventDict:
    """An exception's message may quote private text; its type and place cannot."""
    if entry.pop("exc_info", None) and (raised := sys.exception()):
        error = first_of(raised)
        frames = traceback.extract_tb(error.__traceback__)
        entry["error"] = type(error).__name__
        entry["stack"] = [f"{frame.filename}:{frame.lineno}" for frame in frames[-8:]]
    return entry
