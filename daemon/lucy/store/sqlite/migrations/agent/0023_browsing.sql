-- What the owner has typed in a core block and not yet saved, and the text that it began from.
CREATE TABLE unsaved_edit (block TEXT PRIMARY KEY, text TEXT NOT NULL, base TEXT NOT NULL);
-- How often `forget` has erased. An edit that was typed before the latest time may hold the text.
ALTER TABLE state ADD COLUMN erasures INTEGER NOT NULL DEFAULT 0;

-- What was imported, file by file.
CREATE INDEX record_file ON record (coalesce(source, ''), kind)
WHERE (kind IN ('document', 'past_document') OR (kind = 'message' AND source IS NOT NULL));
CREATE INDEX fact_subject ON fact (subject, until IS NULL);
