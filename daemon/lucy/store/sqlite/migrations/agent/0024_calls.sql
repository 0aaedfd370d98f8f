-- How each tool call fared. Its id is its record's, and `event_id` is the turn that runs it.
CREATE TABLE call (
    id INTEGER PRIMARY KEY REFERENCES record (id) ON DELETE CASCADE,
    event_id INTEGER NOT NULL,
    state TEXT NOT NULL,
    result_id INTEGER REFERENCES record (id) ON DELETE SET NULL,
    approval_id INTEGER,
    doubt TEXT
);
CREATE INDEX call_event ON call (event_id);
CREATE INDEX call_result ON call (result_id) WHERE result_id IS NOT NULL;
CREATE INDEX call_approval ON call (approval_id) WHERE approval_id IS NOT NULL;

-- The time zone that its sender was in, and whether the owner stopped its turn.
ALTER TABLE event ADD COLUMN zone TEXT;
ALTER TABLE event ADD COLUMN stopped BOOLEAN NOT NULL DEFAULT 0;

-- The conversation, without the imports and the archive that may lie between its lines.
CREATE INDEX record_line ON record (id) WHERE event_id IS NOT NULL OR kind = 'notice';
