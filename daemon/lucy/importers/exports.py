"""Lucy's own exports, read a line at a time."""

import re
from collections.abc import Generator
from pathlib import Path

from lucy.importers.contents import Json, UnreadableError, decode, parse_json

_MARK = re.compile(rb'"format"\s*:\s*"lucy-export"')


def is_export(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as file:
        return begins_an_export(file.read(1000))


def begins_an_export(data: bytes) -> bool:
    start = data[:1000].lstrip(b"\xef\xbb\xbf \t\r\n")
    return start.startswith(b"{") and bool(_MARK.search(start.partition(b"\n")[0]))


def export_lines(path: Path) -> Generator[Json, None, None]:
    """The header, then the rows, each with the number of its line."""
    count, end = 0, None
    with path.open("rb") as file:
        for number, data in enumerate(file, 1):
            try:
                if not (text := decode(data).strip()):
                    continue
                found = parse_json(text)
            except UnreadableError as error:
                raise UnreadableError(str(error), f"line {number}") from None
            if end is not None or not isinstance(found, dict):
                raise UnreadableError("this is not part of the export.", f"line {number}")
            if "rows" in found:
                end = found
            else:
                count += 1
                yield found | {"line": number}
    if end is None or end["rows"] != count - 1:
        raise UnreadableError("this export is cut short, or lines were added or removed.")
