-- What was shown beside a message because it seemed to bear on it.
CREATE TABLE recalled (
    asking_id INTEGER NOT NULL REFERENCES record (id) ON DELETE CASCADE,
    record_id INTEGER NOT NULL REFERENCES record (id) ON DELETE CASCADE,
    score REAL NOT NULL,
    PRIMARY KEY (asking_id, record_id)
) WITHOUT ROWID;
CREATE INDEX recalled_record ON recalled (record_id);

-- A chat client's message has a receipt too, with no queue: a digest of the history it came with.
DROP INDEX event_receipt;
CREATE INDEX event_receipt ON event (queue, receipt) WHERE receipt IS NOT NULL;
