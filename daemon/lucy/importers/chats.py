"""ChatGPT and Claude data exports: conversations.json, alone or in its zip."""

import zlib
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from lucy.importers.chatgpt import ChatGptConversation
from lucy.importers.claude import ClaudeConversation
from lucy.importers.contents import (
    LARGEST_FILE,
    MIB,
    FileContents,
    Json,
    UnreadableError,
    decode,
    parse_json,
    source_of,
)
from lucy.importers.folders import CONVERSATIONS
from lucy.importers.foreign import shaped

LARGEST_UNPACKED = 2 * LARGEST_FILE
MOST_COMPRESSION = 100  # conversations shrink to about a fifth


def conversations(found: object, source: str) -> list[Json]:
    items = []
    for number, entry in enumerate(found if isinstance(found, list) else [found], 1):
        place = f"conversation {number}"
        keys = {key.strip().lower() for key in entry} if isinstance(entry, dict) else set()
        if "mapping" in keys:
            items += shaped(ChatGptConversation, entry, place).items(source)
        elif "chat_messages" in keys:
            items += shaped(ClaudeConversation, entry, place).items(source)
        elif entry not in (None, {}):
            raise UnreadableError(
                "this is not a ChatGPT or Claude conversation. "
                "A transcript has one object a line, with no list around them.",
                f"entry {number}",
            )
    return items


def read_zip(path: Path) -> FileContents:
    contents = FileContents()
    try:
        with ZipFile(path) as archive:
            files = [member for member in archive.infolist() if not member.is_dir()]
            wanted = [f for f in files if CONVERSATIONS.fullmatch(PurePosixPath(f.filename).name)]
            _check(wanted, path.stat().st_size)
            for member in sorted(wanted, key=lambda member: member.filename):
                contents.items += _member_items(archive, member, source_of(path))
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError):
        raise UnreadableError("this zip is broken or cut short. Download it again.") from None
    if others := len(files) - len(wanted):
        contents.notes.append(f"read the conversations; other files passed over: {others:,}.")
    return contents


def _check(members: list[ZipInfo], packed: int) -> None:
    if not members:
        raise UnreadableError(
            "it holds no conversations.json, as a ChatGPT or Claude export does. "
            "Unpack it, and import the folder."
        )
    sizes = [member.file_size for member in members]
    allowed = min(LARGEST_UNPACKED, max(16 * MIB, MOST_COMPRESSION * packed))
    if sum(sizes) > allowed or max(sizes) > LARGEST_FILE:
        raise UnreadableError(
            f"it would unpack to {sum(sizes) // MIB:,} MiB, too much for a zip of its size. "
            "If you trust it, unpack it and import the folder."
        )
    # Other methods cannot be stopped at the size that the zip declares.
    if any(m.flag_bits & 1 or m.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for m in members):
        raise UnreadableError("it is encrypted or oddly packed. Unpack it, and import the folder.")


def _member_items(archive: ZipFile, member: ZipInfo, source: str) -> list[Json]:
    try:
        with archive.open(member) as file:
            found = parse_json(decode(file.read(member.file_size)))
        return conversations(found, source)
    except UnreadableError as error:
        error.place = ", ".join(filter(None, [member.filename, error.place]))
        raise
