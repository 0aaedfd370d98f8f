"""Logs go to stderr: readable on a terminal, JSON otherwise. They never hold what was said."""

import logging
import sys
import traceback

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger


def configure_logging(level: str) -> None:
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
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    # Libraries quote requests and keys in their own logs.
    logging.disable(logging.CRITICAL)
    logging.captureWarnings(True)


def _exception_without_message(_: WrappedLogger, __: str, entry: EventDict) -> EventDict:
    """An exception's message may quote private text; its type and place cannot."""
    error = sys.exception() if entry.pop("exc_info", None) else None
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if error:
        frames = traceback.extract_tb(error.__traceback__)
        entry["error"] = type(error).__name__
        entry["stack"] = [f"{frame.filename}:{frame.lineno}" for frame in frames[-8:]]
    return entry
