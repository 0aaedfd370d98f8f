"""Searching a folder's bytes for a text.

It runs as a process of its own: in the daemon, closing a SQLite file opened for reading would
drop the locks that SQLite holds on it.
"""

import json
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import anyio

_BLOCK = 1 << 24


async def find_traces(folder: Path, spellings: Collection[str]) -> list[str]:
    """The files that hold any of them, relative to the folder."""
    order = json.dumps([str(folder), list(spellings)]).encode()
    finished = await anyio.run_process([sys.executable, "-P", "-m", __name__], input=order)
    return list(json.loads(finished.stdout))


def _holds(path: Path, forms: set[bytes]) -> bool:
    overlap, carried = max(map(len, forms)), b""
    with suppress(OSError), path.open("rb") as file:
        while block := file.read(_BLOCK):
            carried = carried[-overlap:] + block.lower()
            if any(form in carried for form in forms):
                return True
    return False


def _main() -> None:
    folder, spellings = json.load(sys.stdin)
    forms = {form.encode().lower() for form in spellings}
    files = (path for path in Path(folder).rglob("*") if path.is_file() and not path.is_symlink())
    print(json.dumps([str(p.relative_to(folder)) for p in sorted(files) if _holds(p, forms)]))


if __name__ == "__main__":
    _main()
