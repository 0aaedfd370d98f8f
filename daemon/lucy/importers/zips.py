"""Opening zips, and the formats that are zips, within limits of size and nesting."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from lucy.importers.contents import LARGEST_FILE, MIB, File, UnreadableError

LARGEST_UNPACKED = 64 * LARGEST_FILE
MOST_COMPRESSION = 100  # conversations shrink to about a fifth, and spreadsheets to a twentieth


class Allowance:
    """How much may be unpacked from one zip and from the zips in it."""

    def __init__(self, packed: int, most: int = LARGEST_UNPACKED) -> None:
        self._most = min(most, max(16 * MIB, MOST_COMPRESSION * packed))
        self._taken = 0

    def take(self, size: int) -> None:
        self._taken += size
        if self._taken > self._most:
            raise UnreadableError(
                f"it would unpack to {self._taken // MIB:,} MiB, too much for a zip of its size. "
                "If you trust it, unpack it and import the folder."
            )


@contextmanager
def unzipped(file: File, allowance: Allowance) -> Iterator[dict[str, File]]:
    """The members by their paths. Each counts against the allowance whenever it is opened."""

    def open_member(member: ZipInfo) -> IO[bytes]:
        # Other methods cannot be stopped at the size that the zip declares.
        if member.flag_bits & 1 or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise UnreadableError("it is encrypted or oddly packed. Unpack it, and import that.")
        allowance.take(member.file_size)
        return archive.open(member)

    try:
        with file.open() as stream, ZipFile(stream) as archive:
            yield {
                name: replace(file, name=name, size=one.file_size, open=partial(open_member, one))
                for one in sorted(archive.infolist(), key=lambda one: one.filename)
                if not (name := one.filename.replace("\\", "/")).endswith("/")
                and not name.startswith("__MACOSX/")
            }
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError):
        raise UnreadableError("it is broken or cut short. Download or save it again.") from None
