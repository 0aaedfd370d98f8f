"""Making what was written outside SQLite durable."""

import os
from pathlib import Path


def flush(path: Path) -> None:
    """A file's contents, or a folder's list of names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
