-- Wake-ups. With neither `every` (seconds) nor `cron`, one happens once.
CREATE TABLE schedule (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    text TEXT NOT NULL,
    due DATETIME NOT NULL,
    every REAL,
    cron TEXT,
    zone TEXT NOT NULL,
    author TEXT NOT NULL,
    event_id INTEGER
);
CREATE INDEX schedule_due ON schedule (due);

-- The agent's own model, if it is not the daemon's.
ALTER TABLE state ADD COLUMN model TEXT;

-- Whether notify.command has been given a message that still waits for a chat.
ALTER TABLE outgoing ADD COLUMN notified BOOLEAN NOT NULL DEFAULT 0;
