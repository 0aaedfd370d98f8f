"""Files as items for the `import` method.

This runs in the client, since a system daemon cannot read the user's files. A parser is imported
only when a file needs it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lucy.errors import InvalidInputError
from lucy.importers import folders
from lucy.importers.contents import FileContents, UnreadableError, parse_json, source_of, text_of
from lucy.importers.documents import read_markdown, read_text
from lucy.importers.transcripts import transcript

_UNSUPPORTED = (".doc", ".docx", ".odt", ".rtf", ".epub", ".pages", ".mht", ".mhtml")


def read(path: Path) -> FileContents:
    """All that the file holds, or an error: a file is never stored in part."""
    with naming(path):
        return _read(path, path.suffix.lower())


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


def _read(path: Path, suffix: str) -> FileContents:
    if suffix in folders.TEXT:
        return read_text(path)
    if suffix in folders.MARKDOWN:
        return read_markdown(path)
    if suffix in folders.HTML:
        from lucy.importers.html import read_html

        return read_html(path)
    if suffix == ".pdf":
        from lucy.importers.pdf import read_pdf

        return read_pdf(path)
    if suffix == ".zip":
        from lucy.importers.chats import read_zip

        return read_zip(path)
    if suffix in _UNSUPPORTED:
        raise UnreadableError(f"{suffix} files cannot be read. Save it as PDF, HTML or text.")
    text, source = text_of(path), source_of(path)
    if suffix == ".af" or (suffix == ".json" and not _starts_with_message(text)):
        return _read_json(text, source, suffix)
    if suffix in folders.TRANSCRIPTS or text.lstrip().startswith("{") or not path.is_file():
        return transcript(text, source)
    return read_text(path)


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
