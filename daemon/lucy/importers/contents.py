"""What every reader takes and returns, and what they all need on the way."""

import codecs
import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path, PurePath
from typing import IO, Any

Json = dict[str, Any]

# The daemon's own limits. Met here, they refuse a file before any of it is stored.
LONGEST_TEXT = 2_000_000
LONGEST_LABEL = 1000

MIB = 1 << 20
LARGEST_DOCUMENT = 64 * MIB
LARGEST_FILE = 1024 * MIB

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16's, with which it starts
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
# Pages and mail that name the first are written in the second, which extends it.
_EXTENDED = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "big5": "cp950",
}


@dataclass(frozen=True)
class Block:
    name: str
    text: str
    read_only: bool
    passages: list[Json]  # for the archive, should core memory not take it


@dataclass(kw_only=True)
class FileContents:
    items: list[Json] = field(default_factory=list)
    version: str | None = None  # the file's passages of any other version are replaced
    blocks: list[Block] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class UnreadableError(Exception):
    def __init__(self, cause: str, place: str | None = None, needs: str | None = None) -> None:
        super().__init__(cause)
        self.place = place
        self.needs = needs  # the field of `File` with which it might be read


@dataclass(frozen=True, kw_only=True)
class File:
    """A file on disk, or one inside it: a member of a zip, or an attachment."""

    name: str
    size: int
    open: Callable[[], IO[bytes]]
    source: str  # the path of the file on disk
    time: datetime
    encoding: str | None = None  # for text that is not UTF-8 and does not say what it is
    date_order: str | None = None  # for dates that can be read in several ways
    notes: list[str] = field(default_factory=list)  # for the owner, shared with the files inside

    @classmethod
    def at(cls, path: Path, encoding: str | None = None, date_order: str | None = None) -> "File":
        status = path.stat()
        return cls(
            name=path.name,
            size=status.st_size,
            open=lambda: path.open("rb"),
            source=source_of(path),
            time=datetime.fromtimestamp(status.st_mtime, UTC),
            encoding=encoding,
            date_order=date_order,
        )

    def holding(self, name: str, data: bytes) -> "File":
        return replace(self, name=name, size=len(data), open=lambda: BytesIO(data))

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()

    @property
    def stem(self) -> str:
        return PurePath(self.name).stem

    def start(self) -> bytes:
        with self.open() as stream:
            return stream.read(8192)

    def data(self, largest: int = LARGEST_FILE) -> bytes:
        check_size(self.size, largest)
        with self.open() as stream:
            return stream.read(self.size)

    def text(self, largest: int = LARGEST_FILE, declared: str | None = None) -> str:
        return decode(self.data(largest), declared, self.encoding)


def source_of(path: Path) -> str:
    return str(path.resolve())


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def check_size(size: int, largest: int) -> None:
    if size > largest:
        raise UnreadableError(f"it is larger than {largest // MIB:,} MiB. Split it.")


@contextmanager
def within(place: str) -> Iterator[None]:
    """Adds to an error the part of the file that was being read."""
    try:
        yield
    except UnreadableError as error:
        error.place = ", ".join(filter(None, [place, error.place]))
        raise


def codec(label: str | None) -> str | None:
    """Python's name for a text encoding, if it has it."""
    label = (label or "").strip().lower().removeprefix("x-").removesuffix("-i")
    for name in (label, label.replace("windows-", "cp")):
        with suppress(LookupError, ValueError):
            "a".encode(name)  # refuses codecs that are not for text, such as zlib
            return _EXTENDED.get(name := codecs.lookup(name).name, name)
    return None


def decode(data: bytes, *labels: str | None) -> str:
    """By its byte-order mark, or as UTF-8, or else in the first of the encodings that fits."""
    names = [name for name in map(codec, labels) if name]
    if marked := [name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)]:
        names = marked[:1]
    else:  # ISO 2022 goes first, since it would pass for UTF-8
        names = sorted(["utf-8", *names], key=lambda name: not name.startswith("iso2022"))
    line = None
    for name in names:
        try:
            if "\0" not in (text := data.decode(name)):
                return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeError as error:
            line = len(data[: getattr(error, "start", 0) + 1].splitlines())
    if marked:
        raise UnreadableError(f"this {names[0].upper()} text is damaged or cut short.")
    if b"\0" in data:
        raise UnreadableError(
            "this is binary, as it has a zero byte. If it is UTF-16, add --encoding utf-16-le.",
            f"line {len(data[: data.index(0) + 1].splitlines())}",
            needs="encoding",
        )
    raise UnreadableError(
        f"this is not {' or '.join(dict.fromkeys(names)).upper()} text. If it is in an older "
        "encoding, name that, as in --encoding windows-1252.",
        f"line {line}",
        needs="encoding",
    )


def parse_json(text: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        cause = f"not JSON ({error.msg.removesuffix(' at')} at column {error.colno})."
        raise UnreadableError(cause, f"line {first_line + error.lineno - 1}") from None
    except (RecursionError, ValueError):
        raise UnreadableError("the JSON is nested too deeply, or has an endless number.") from None
