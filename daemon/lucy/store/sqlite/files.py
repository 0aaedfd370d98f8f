"""Files that came in or went out. Their bytes are rows too, so a message and its files are one
commit, and whatever copies or erases the database does the same to them."""

import hashlib
from datetime import datetime
from functools import partial

from sqlmodel import col, delete, func, select

from lucy.errors import LucyError
from lucy.media import MIB, media_type_of, plain_name
from lucy.messages import File, StoredFile, attachment
from lucy.store.rows import Blob, FileRow, InboxRow
from lucy.store.sqlite.statements import param
from lucy.store.sqlite.table import Table

PIECE = MIB // 2  # each is one line of an export

_IN_ORDER = select(FileRow).order_by(col(FileRow.id))
_RECEIVED = _IN_ORDER.where(col(FileRow.sent_with).is_(None))
_OF_EVENT = _RECEIVED.where(FileRow.event_id == param("id"))
_SENT_WITH = _IN_ORDER.where(FileRow.sent_with == param("id"))
_OF_FILE = (col(Blob.file_id) == param("id"), col(Blob.scaled) == param("scaled"))
_PIECES = select(Blob.data).where(*_OF_FILE).order_by(col(Blob.number))


class Files(Table[FileRow]):
    row = FileRow

    def add(
        self, file: File, event_id: int, time: datetime, sent_with: int | None = None
    ) -> FileRow:
        row = FileRow(
            event_id=event_id,
            sent_with=sent_with,
            name=plain_name(file.name),
            media_type=media_type_of(file.name, file.data),
            size=len(file.data),
            digest=hashlib.sha256(file.data).hexdigest(),
            time=time,
            quoted=file.quoted,
            state="sent" if sent_with else "new",
            problem=file.problem,
        )
        with self._db.transaction():
            self.put_data(self.save(row).id, file.data)
        return row

    def put_data(self, id: int, data: bytes, *, scaled: bool = False) -> None:
        with self._db.transaction():
            self._db.write(delete(Blob).where(*_OF_FILE), id=id, scaled=scaled)
            for number, at in enumerate(range(0, len(data), PIECE)):
                piece = data[at : at + PIECE]
                self._db.put(Blob(file_id=id, scaled=scaled, number=number, data=piece))

    def data(self, id: int, *, scaled: bool = False) -> bytes:
        return b"".join(self._db.all(_PIECES, id=id, scaled=scaled))

    def of_event(self, id: int) -> list[FileRow]:
        """Those that came with the message."""
        return self._db.all(_OF_EVENT, id=id)

    def sent_with(self, record_id: int) -> tuple[StoredFile, ...]:
        return tuple(map(self.stored, self._db.all(_SENT_WITH, id=record_id)))

    def stored(self, row: FileRow) -> StoredFile:
        return StoredFile(row.id, row.name, row.media_type, row.size, partial(self._read, row))

    def size_from_others(self) -> int:
        """Of all that anyone but the owner has sent."""
        theirs = (col(FileRow.sent_with).is_(None), InboxRow.source != "owner")
        total = select(func.sum(FileRow.size)).where(InboxRow.id == FileRow.event_id, *theirs)
        return self._db.one(total) or 0

    def _read(self, row: FileRow) -> File:
        if len(data := self.data(row.id)) != row.size:
            raise LucyError("That file is no longer kept.")
        return attachment(row.name, data)
