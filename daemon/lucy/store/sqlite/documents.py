"""The passages of imported documents."""

from collections.abc import Collection, Mapping

from sqlmodel import col, select

from lucy.store.rows import PAST, Record
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.driver import EACH, driver, each


def outdated_passages(database: Database, source: str, version: str) -> list[int]:
    """A document's passages have its path as their thread, which unlike `source` is indexed."""
    query = select(Record.id, Record.kind).where(
        Record.thread == source,
        ~col(Record.fingerprint).startswith(f"{version}:", autoescape=True),
    )
    with database.transaction() as session:
        return [id for id, kind in session.exec(query) if kind.removeprefix(PAST) == "document"]


def recalled_successors(
    database: Database, source: str, outdated: Collection[int]
) -> dict[int, int]:
    """For each outdated passage that was ever recalled, the new one that is most like it."""
    query = f"""
        SELECT id, text FROM record WHERE id IN {EACH}
        AND EXISTS (SELECT 1 FROM recalled WHERE record_id = record.id)
    """
    old = {id: set(text.split()) for id, text in database.rows(query, each(outdated))}
    query = f"SELECT id, text FROM record WHERE thread = ? AND id NOT IN {EACH}"
    best: dict[int, tuple[int, int]] = {}
    for id, text in database.rows(query, source, each(outdated)) if old else ():
        words = set(text.split())
        for earlier, then in old.items():
            if 2 * (shared := len(words & then)) > len(then):
                best[earlier] = max(best.get(earlier, (0, 0)), (shared, id))
    return {earlier: id for earlier, (_, id) in best.items()}


def hand_down_recalls(database: Database, successors: Mapping[int, int]) -> None:
    """Forgetting a document must know which turns were shown it, in any of its versions."""
    with driver(database) as db:
        db.executemany(
            "UPDATE OR IGNORE recalled SET record_id = ?2 WHERE record_id = ?1", successors.items()
        )
