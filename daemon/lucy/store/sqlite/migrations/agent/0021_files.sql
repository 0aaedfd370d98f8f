-- A file that came with a message, or that the agent sent with one of its own.
CREATE TABLE file (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    event_id INTEGER NOT NULL REFERENCES event (id) ON DELETE CASCADE,
    sent_with INTEGER REFERENCES record (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    size INTEGER NOT NULL,
    digest TEXT NOT NULL,
    time DATETIME NOT NULL,
    quoted BOOLEAN NOT NULL,
    state TEXT NOT NULL,
    problem TEXT,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL
);
CREATE INDEX file_event ON file (event_id);
CREATE INDEX file_sent ON file (sent_with) WHERE sent_with IS NOT NULL;
CREATE INDEX file_shown ON file (id) WHERE state = 'shown';

-- Its bytes, in pieces. Those that are `scaled` are the copy of a picture that a model is shown.
CREATE TABLE blob (
    file_id INTEGER NOT NULL REFERENCES file (id) ON DELETE CASCADE,
    scaled BOOLEAN NOT NULL,
    number INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (file_id, scaled, number)
);

-- Set if a message came with files. It tells a repeat of that message.
ALTER TABLE event ADD COLUMN files_digest TEXT;
-- The file that an entry shows.
ALTER TABLE entry ADD COLUMN file_id INTEGER;
