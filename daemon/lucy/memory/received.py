"""Where a file that was sent to the agent lives besides its row: as passages in the archive, and
as copies in the workspace. Whatever touches the workspace blocks."""

import hashlib
import os
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from lucy.errors import StorageError
from lucy.logs import log
from lucy.store.rows import FileRow, Record
from lucy.store.sqlite.agent import AgentStore
from lucy.tool_api import ToolError
from lucy_tools import files


def passage(file: FileRow, label: str | int, text: str, place: str | None = None) -> Record:
    """It belongs to no turn and has no speaker, so no facts are drawn from it."""
    return Record(
        kind="document",
        text=text,
        time=file.time,
        source=file.source,
        thread=file.source,
        source_id=place,
        fingerprint=f"{file.source}:{label}",
    )


def without_repeats(passages: Sequence[Record]) -> Iterator[str]:
    """Their texts, with the headings that lead a run of them said only once."""
    lead = None
    for one in passages:
        first, _, rest = one.text.partition("\n\n")
        yield rest if rest and first == lead else one.text
        lead = first


def write_copies(store: AgentStore, file: FileRow) -> None:
    """The file itself, and its text if the file tools could not read that."""
    copies = {file.path: store.files.data(file.id)}
    if file.text_path:
        text = "\n\n".join(without_repeats(store.files.passages(file)))
        copies[file.text_path] = text.encode()[: files.MOST_BYTES].decode(errors="ignore").encode()
    try:
        (workspace := store.folder / "workspace").mkdir(exist_ok=True)
        for path, data in copies.items():
            files.write_bytes(workspace, path, data)
    except (ToolError, OSError):  # the agent has put something in the way; the row has the bytes
        log.warning("file.not_copied", file=file.id)


def write_all_copies(store: AgentStore) -> None:
    for file in store.files.received():
        if file.size and file.state != "new":
            write_copies(store, file)


def remove_copies(store: AgentStore, gone: Collection[FileRow]) -> None:
    """Also where the agent has moved or copied one, unless another file has the same bytes."""
    ids = {file.id for file in gone}
    kept = {file.digest for file in store.files.received() if file.id not in ids}
    digests = {(file.size, file.digest) for file in gone if file.digest not in kept}
    sizes = {size for size, _ in digests if size}
    workspace = store.folder / "workspace"
    paths = {workspace / path for file in gone for path in (file.path, f"{file.path}.txt")}
    try:
        for folder, _, names, handle in os.fwalk(workspace) if gone and workspace.is_dir() else ():
            for name in names:
                with suppress(FileNotFoundError):
                    found = os.lstat(name, dir_fd=handle)
                    is_alike = stat.S_ISREG(found.st_mode) and found.st_size in sizes
                    if Path(folder, name) in paths or (
                        is_alike and (found.st_size, _digest(name, handle)) in digests
                    ):
                        os.unlink(name, dir_fd=handle)
                        os.fsync(handle)
    except OSError as error:
        raise StorageError(f"Cannot delete a file in {workspace}: {error.strerror}.") from None


def _digest(name: str, folder: int) -> str:
    handle = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    with os.fdopen(handle, "rb") as file:
        return hashlib.sha256(file.read()).hexdigest()
