"""Files that came in or went out. Their bytes are rows too, so a message and its files are one
commit, and whatever copies or erases the database does the same to them."""

import hashlib
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import text
from sqlmodel import col, delete, exists, func, select

from lucy.errors import LucyError
from lucy.media import MIB, media_type_of, plain_name
from lucy.messages import File, StoredFile, attachment
from lucy.store.rows import Blob, Entry, FileRow, InboxRow, OutboxRow, Record
from lucy.store.sqlite.statements import param
from lucy.store.sqlite.table import Table

PIECE = MIB // 2  # each is one line of an export
KEPT_AFTER_SENDING = timedelta(days=7)  # for a client that fetches it later

_IN_ORDER = select(FileRow).order_by(col(FileRow.id))
_RECEIVED = _IN_ORDER.where(col(FileRow.sent_with).is_(None))
_OF_EVENT = _RECEIVED.where(FileRow.event_id == param("id"))
_SENT_WITH = _IN_ORDER.where(FileRow.sent_with == param("id"))
_SENT = _IN_ORDER.where(col(FileRow.sent_with).is_not(None))
_UNDESCRIBED = _IN_ORDER.where(text("state = 'shown'"))  # spelled as in the partial index
_LATEST_READ = (
    select(FileRow).where(FileRow.state == "read").order_by(col(FileRow.id).desc())
).limit(param("limit"))
_PASSAGES = (
    (select(Record).where(Record.thread == param("source"), Record.kind == "document"))
    .order_by(col(Record.id))
    .limit(param("limit"))
)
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

    def received(self) -> list[FileRow]:
        return self._db.all(_RECEIVED.where(FileRow.state != "forgotten"))

    def sent(self) -> list[FileRow]:
        return self._db.all(_SENT)

    def undescribed(self) -> list[FileRow]:
        return self._db.all(_UNDESCRIBED)

    def latest_read(self, limit: int) -> list[FileRow]:
        return self._db.all(_LATEST_READ, limit=limit)

    def passages(self, file: FileRow, limit: int = -1) -> list[Record]:
        return self._db.all(_PASSAGES, source=file.source, limit=limit)

    def informed(self, event_id: int) -> bool:
        """Whether that turn was shown a file, whose words are not its sender's."""
        return any(file.state in ("read", "shown") for file in self.of_event(event_id))

    def empty(self, file: FileRow, *, whole: bool) -> None:
        """Its bytes and its entry go. With `whole` its name goes too, as its passages have."""
        is_waiting = file.state == "new"  # then its turn will say why it is missing
        state = "new" if is_waiting else "forgotten" if whole else "kept"
        name = "file" if whole else file.name
        left = {"size": 0, "digest": "", "problem": "it was forgotten."}
        with self._db.transaction():
            self._db.update(FileRow, file.id, name=name, state=state, **left)
            self._db.write(delete(Blob).where(col(Blob.file_id) == file.id))
            self._db.write(delete(Entry).where(col(Entry.file_id) == file.id))

    def remove_delivered(self, before: datetime | None = None) -> None:
        """The copies of what the agent sent, once they have arrived."""
        waits = exists().where(
            col(OutboxRow.record_id) == FileRow.sent_with, ~col(OutboxRow.delivered)
        )
        gone = delete(FileRow).where(col(FileRow.sent_with).is_not(None), ~waits)
        self._db.write(gone.where(col(FileRow.time) < before) if before else gone)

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
