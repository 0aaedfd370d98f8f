"""Files as items for the `import` method.

This runs in the client, since a system daemon cannot read the user's files. A parser is imported
only when a file needs it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from lucy.errors import InvalidInputError
from lucy.importers import formats
from lucy.importers.contents import (
    LARGEST_DOCUMENT,
    File,
    FileContents,
    Json,
    UnreadableError,
    parse_json,
)
from lucy.importers.documents import document
from lucy.importers.transcripts import transcript


def read(path: Path, *, encoding: str | None = None, date_order: str | None = None) -> FileContents:
    """All that the file holds, or an error. What is left out is named in the notes."""
    with naming(path):
        file = File.at(path, encoding, date_order)
        if path.is_dir():
            contents = _read_slack(path, file)
        elif path.is_file():
            contents = read_file(file)
        else:  # a pipe can be read only once
            file = file.holding(file.name if file.suffix else "pipe.jsonl", path.read_bytes())
            contents = read_file(file)
        contents.notes += file.notes
        return contents


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turns a failure to read into an error that names the file, the place and the cause."""
    try:
        yield
    except (OSError, UnreadableError) as error:
        place = f", {error.place}" if isinstance(error, UnreadableError) and error.place else ""
        cause = f"{error.strerror}." if isinstance(error, OSError) else error
        raise InvalidInputError(
            f"{path}{place}: {cause} Nothing from this file was stored."
        ) from None


def read_file(file: File) -> FileContents:
    from lucy.importers import mail

    suffix = file.suffix
    if suffix in formats.SAVE_AS:
        raise UnreadableError(
            f"{suffix} files cannot be read. Save it as {formats.SAVE_AS[suffix]}."
        )
    if suffix == ".zip":
        from lucy.importers.chats import zip_items

        return FileContents(items=zip_items(file))
    if suffix in formats.DOCUMENTS:
        return _read_document(file)
    if suffix in formats.MAIL or mail.is_mail(file.start()):
        return _messages(mail.mail_items(file))
    text = file.text()
    if suffix == ".af" or (suffix == ".json" and not _starts_with_message(text)):
        return _read_json(text, file.source, suffix)
    if suffix in formats.TRANSCRIPTS or text.lstrip().startswith("{"):
        return transcript(text, file.source)
    return _read_document(file)


def _read_document(file: File) -> FileContents:
    """Two kinds of chat are saved as documents."""
    from lucy.importers import telegram, whatsapp

    if file.suffix == ".txt" and whatsapp.is_chat(text := file.text(4 * LARGEST_DOCUMENT), file):
        return _messages(whatsapp.chat_items(text, file))
    if whatsapp.EXPORT.fullmatch(file.name):
        file.notes.append("found no WhatsApp times and speakers, so it is read as plain text.")
    if file.suffix == ".html" and telegram.is_page(file.start().decode(errors="replace")):
        return _messages(telegram.page_items(file.text(), file.source))
    return document(file, formats.paragraphs(file))


def _messages(items: list[Json]) -> FileContents:
    """They replace the passages of the file, if it was ever imported as a document."""
    return FileContents(items=items, version="messages")


def _read_slack(folder: Path, whole: File) -> FileContents:
    from lucy.importers.slack import slack_items

    paths = sorted([*folder.glob("*.json"), *folder.glob("*/*.json")])
    files = {str(p.relative_to(folder)): File.at(p, whole.encoding) for p in paths if p.is_file()}
    members = {name: replace(file, name=name, source=whole.source) for name, file in files.items()}
    return FileContents(items=list(slack_items(members)))


def _starts_with_message(text: str) -> bool:
    first = text.lstrip().partition("\n")[0]
    try:
        found = parse_json(first) if first.startswith("{") else None
    except UnreadableError:
        return False
    return isinstance(found, dict) and "text" in map(str.lower, found)


def _read_json(text: str, source: str, suffix: str) -> FileContents:
    from lucy.importers.chats import conversations
    from lucy.importers.letta import agent_file

    found = parse_json(text)
    if isinstance(found, str):  # some agent files are encoded twice
        found = parse_json(found)
    if suffix == ".af" or (isinstance(found, dict) and found.keys() & {"agents", "core_memory"}):
        return agent_file(found, source)
    return FileContents(items=conversations(found, source))
