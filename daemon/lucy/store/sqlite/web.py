"""What an agent has read on the web, and the other places where an address may stand."""

from collections.abc import Collection, Iterator

from lucy.store.rows import RECEIVED
from lucy.store.sqlite.table import Queries

# Anything older only costs an approval, and looking through years of text would stall the daemon.
MOST_MESSAGES, MOST_RESULTS, MOST_EDITS, MOST_FILES = 5000, 300, 200, 20

_IS_WEB = "kind = 'result' AND source IS NOT NULL"  # spelled as in the partial index
_MESSAGES = f"""
SELECT r.text FROM (
    SELECT text, event_id FROM record WHERE kind = 'message' AND role = 'user'
    ORDER BY id DESC LIMIT {MOST_MESSAGES}
) r CROSS JOIN event e ON e.id = r.event_id
WHERE e.source = :source AND instr(lower(r.text), :word)"""
_RESULTS = f"""
SELECT text FROM (
    SELECT text FROM record INDEXED BY record_web WHERE {_IS_WEB}
    ORDER BY id DESC LIMIT {MOST_RESULTS}
) WHERE instr(lower(text), :word)"""
_EDITS = f"""
SELECT text FROM (
    SELECT text FROM change WHERE block IS NOT NULL AND author = 'owner'
    ORDER BY id DESC LIMIT {MOST_EDITS}
) WHERE instr(lower(text), :word)"""
# Not the copy in the workspace, which the model can rewrite, nor its description of a picture.
_DOCUMENTS = f"""
SELECT r.text FROM (
    SELECT file.id, file.name FROM file CROSS JOIN event e ON e.id = file.event_id
    WHERE file.state = 'read' AND e.source = :source ORDER BY file.id DESC LIMIT {MOST_FILES}
) f CROSS JOIN record r ON r.thread = '{RECEIVED}' || f.id || '/' || f.name
WHERE r.kind = 'document' AND instr(lower(r.text), :word)"""
_IN_WINDOW = f"""
SELECT 1 FROM entry CROSS JOIN record ON record.id = entry.record_id
WHERE evicted = 0 AND {_IS_WEB} LIMIT 1"""
_IN_TURN = f"SELECT 1 FROM record WHERE event_id = :event_id AND {_IS_WEB} LIMIT 1"


class WebTexts(Queries):
    def not_by_model(self, word: str, sources: Collection[str]) -> Iterator[str]:
        """What holds a word, of those sources' messages and documents, the owner's core edits
        and web results."""
        for source in sources:
            yield from self._db.all(_MESSAGES, word=word, source=source)
        yield from self._db.all(_EDITS, word=word)
        yield from self._db.all(_RESULTS, word=word)
        for source in sources:
            yield from self._db.all(_DOCUMENTS, word=word, source=source)

    def is_in_view(self, event_id: int) -> bool:
        """Whether that turn read the web, or the context holds what an earlier one read."""
        return self.was_read_in(event_id) or bool(self._db.first(_IN_WINDOW))

    def was_read_in(self, event_id: int) -> bool:
        return bool(self._db.first(_IN_TURN, event_id=event_id))
