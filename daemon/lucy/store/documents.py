"""The passages of imported documents."""

from sqlmodel import col, select

from lucy.store.database import Database
from lucy.store.tables import PAST, Record


def outdated_passages(database: Database, source: str, version: str) -> list[int]:
    """A document's passages have its path as their thread, which unlike `source` is indexed."""
    query = select(Record.id, Record.kind).where(
        Record.thread == source,
        ~col(Record.fingerprint).startswith(f"{version}:", autoescape=True),
    )
    with database.transaction() as session:
        return [id for id, kind in session.exec(query) if kind.removeprefix(PAST) == "document"]
