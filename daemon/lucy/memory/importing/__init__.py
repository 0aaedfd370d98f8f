"""Files as items for the `import` method.

This runs in the client, since a system daemon cannot read the user's files.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from lucy.errors import InvalidInputError
from lucy.memory.importing.transcripts import read_transcript

Reader = Callable[[Path], list[dict[str, Any]]]

# By suffix. A file with any other is tried as a transcript.
READERS: dict[str, Reader] = {".jsonl": read_transcript}


def read(path: Path) -> list[dict[str, Any]]:
    """All of the file's items, or an error: a file is never stored in part."""
    try:
        return READERS.get(path.suffix.lower(), read_transcript)(path)
    except OSError as error:
        reason = f"{path}: {error.strerror}."
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        reason = f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8."
    except InvalidInputError as error:
        reason = str(error)
    raise InvalidInputError(f"{reason} Nothing from this file was stored.")
