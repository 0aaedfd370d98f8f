-- Work that outlives a turn. rows.Task says what the columns mean.
CREATE TABLE task (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    text TEXT NOT NULL,
    "check" TEXT,
    time DATETIME NOT NULL,
    event_id INTEGER,
    source TEXT NOT NULL,
    conversation TEXT NOT NULL,
    parent_id INTEGER,
    fresh BOOLEAN NOT NULL,
    state TEXT NOT NULL,
    notes TEXT NOT NULL,
    noted_in INTEGER,
    news TEXT NOT NULL,
    report TEXT NOT NULL,
    owes_report BOOLEAN NOT NULL,
    waits_for TEXT,
    due DATETIME,
    folder TEXT,
    files JSON NOT NULL,
    arrived JSON NOT NULL,
    allowed JSON NOT NULL,
    steps INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    results JSON NOT NULL,
    progressed BOOLEAN NOT NULL,
    stalls INTEGER NOT NULL
);
CREATE INDEX task_unended ON task (id) WHERE state IN ('open', 'blocked');

ALTER TABLE event ADD COLUMN task_id INTEGER;
CREATE INDEX event_task ON event (task_id) WHERE task_id IS NOT NULL;

-- Whether it waits for quiet hours to end.
ALTER TABLE outgoing ADD COLUMN held BOOLEAN NOT NULL DEFAULT 0;
