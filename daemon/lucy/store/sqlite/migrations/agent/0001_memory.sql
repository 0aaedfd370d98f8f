-- The inbox: whatever starts a turn, and how far that turn has come.
CREATE TABLE event (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    time DATETIME NOT NULL,
    state TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    error TEXT,
    record_id INTEGER,
    steps INTEGER NOT NULL,
    last_calls TEXT,
    repeats INTEGER NOT NULL,
    running_call TEXT,
    failed BOOLEAN NOT NULL,
    ending BOOLEAN NOT NULL,
    acted BOOLEAN NOT NULL
);
CREATE INDEX event_open ON event (state, id) WHERE state != 'done';

-- Recall and the archive: everything remembered, verbatim.
CREATE TABLE record (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    role TEXT,
    speaker TEXT,
    text TEXT NOT NULL,
    time DATETIME NOT NULL,
    thread TEXT,
    source TEXT,
    source_id TEXT,
    fingerprint TEXT,
    event_id INTEGER
);
CREATE INDEX record_time ON record (kind, time);
CREATE INDEX record_role ON record (role, id) WHERE kind = 'message';
CREATE INDEX record_thread ON record (thread, id) WHERE thread IS NOT NULL;
CREATE INDEX record_event ON record (event_id) WHERE event_id IS NOT NULL;
CREATE UNIQUE INDEX record_fingerprint ON record (fingerprint) WHERE fingerprint IS NOT NULL;

-- Counting rows takes longer every year, and the counts are shown on every turn.
CREATE TABLE tally (kind TEXT PRIMARY KEY, count INTEGER NOT NULL);
CREATE TRIGGER record_added AFTER INSERT ON record BEGIN
    INSERT INTO tally VALUES (new.kind, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER record_moved AFTER UPDATE OF kind ON record BEGIN
    UPDATE tally SET count = count - 1 WHERE kind = old.kind;
    INSERT INTO tally VALUES (new.kind, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER record_removed AFTER DELETE ON record BEGIN
    UPDATE tally SET count = count - 1 WHERE kind = old.kind;
END;

-- The recent messages, as the model sees them. An evicted entry waits here to be summarised.
CREATE TABLE entry (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    event_id INTEGER,
    record_id INTEGER,
    role TEXT NOT NULL,
    text TEXT NOT NULL,
    calls JSON NOT NULL,
    call_id TEXT,
    evicted BOOLEAN NOT NULL
);
CREATE INDEX entry_evicted ON entry (evicted, id);

-- The outbox: what the agent said, and whether anyone has received it.
CREATE TABLE outgoing (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    event_id INTEGER NOT NULL,
    record_id INTEGER NOT NULL REFERENCES record (id) ON DELETE CASCADE,
    in_reply_to TEXT,
    delivered BOOLEAN NOT NULL
);
CREATE INDEX outgoing_event ON outgoing (event_id);
CREATE INDEX outgoing_record ON outgoing (record_id);
CREATE INDEX outgoing_waiting ON outgoing (id) WHERE delivered = 0;

-- Core memory. `shown` is the text at the head of the context, which may lag behind `text`.
CREATE TABLE block (
    name TEXT PRIMARY KEY,
    position INTEGER NOT NULL,
    text TEXT NOT NULL,
    shown TEXT NOT NULL,
    token_limit INTEGER,
    read_only BOOLEAN NOT NULL
);

-- Every change to a block, note or fact. For a block, `text` is the version that resulted.
CREATE TABLE change (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    action TEXT NOT NULL,
    block TEXT,
    text TEXT,
    record_id INTEGER REFERENCES record (id) ON DELETE CASCADE,
    replaced_id INTEGER REFERENCES record (id) ON DELETE SET NULL,
    time DATETIME NOT NULL,
    author TEXT NOT NULL,
    reason TEXT NOT NULL,
    event_id INTEGER
);
CREATE INDEX change_block ON change (block, id) WHERE block IS NOT NULL;
CREATE INDEX change_record ON change (record_id) WHERE record_id IS NOT NULL;
CREATE INDEX change_replaced ON change (replaced_id) WHERE replaced_id IS NOT NULL;

-- The parts of a record that is a fact, and the message it came from. `until` makes it history.
CREATE TABLE fact (
    id INTEGER PRIMARY KEY REFERENCES record (id) ON DELETE CASCADE,
    subject TEXT NOT NULL,
    attribute TEXT NOT NULL,
    value TEXT NOT NULL,
    message_id INTEGER NOT NULL REFERENCES record (id),
    until DATETIME,
    replaced_by INTEGER REFERENCES record (id) ON DELETE SET NULL
);
CREATE INDEX fact_about ON fact (subject, attribute);
CREATE INDEX fact_message ON fact (message_id);
CREATE INDEX fact_replaced ON fact (replaced_by) WHERE replaced_by IS NOT NULL;

-- Messages that have yet to be read for facts.
CREATE TABLE unread (id INTEGER PRIMARY KEY REFERENCES record (id) ON DELETE CASCADE);

-- One row: the running summary, the heartbeat's pace, and whether erased bytes may linger.
CREATE TABLE state (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    summary TEXT NOT NULL DEFAULT '',
    warned BOOLEAN NOT NULL DEFAULT 0,
    last_woken DATETIME,
    idle_beats INTEGER NOT NULL DEFAULT 0,
    paused_until DATETIME,
    scrubbing BOOLEAN NOT NULL DEFAULT 0
);
INSERT INTO state (id) VALUES (1);
