-- A conversation that a guest's agent has handed over to the owner. Its words are in the records.
CREATE TABLE handover (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL,
    event_id INTEGER NOT NULL,
    reason_id INTEGER REFERENCES record (id) ON DELETE SET NULL,
    time DATETIME NOT NULL,
    state TEXT NOT NULL,
    told BOOLEAN NOT NULL
);
CREATE UNIQUE INDEX handover_open ON handover (conversation) WHERE state != 'closed';

-- What was recalled may be a template's record, which is in another file. So a trigger takes the
-- place of that foreign key.
CREATE TABLE recalled_new (
    asking_id INTEGER NOT NULL REFERENCES record (id) ON DELETE CASCADE,
    record_id INTEGER NOT NULL,
    score REAL NOT NULL,
    PRIMARY KEY (asking_id, record_id)
) WITHOUT ROWID;
INSERT INTO recalled_new SELECT asking_id, record_id, score FROM recalled;
DROP TABLE recalled;
ALTER TABLE recalled_new RENAME TO recalled;
CREATE INDEX recalled_record ON recalled (record_id);
CREATE TRIGGER recalled_removed AFTER DELETE ON record BEGIN
    DELETE FROM recalled WHERE record_id = old.id;
END;
