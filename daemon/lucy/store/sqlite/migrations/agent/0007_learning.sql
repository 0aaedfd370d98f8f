-- One task: what was asked, the tool calls made for it, the answer, and how it went.
CREATE TABLE episode (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    event_id INTEGER UNIQUE, -- NULL for practice
    time DATETIME NOT NULL,
    source TEXT NOT NULL,
    task TEXT NOT NULL,
    steps JSON NOT NULL,
    answer TEXT NOT NULL,
    shown JSON NOT NULL, -- the lessons that it used
    verdict TEXT,
    judge TEXT,
    note TEXT NOT NULL,
    stage TEXT NOT NULL
);
CREATE INDEX episode_stage ON episode (stage, id);

-- Anything learned. `since` is the latest episode at the time that its trial began.
CREATE TABLE lesson (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    applies TEXT NOT NULL,
    text TEXT NOT NULL,
    cue TEXT NOT NULL,
    details JSON NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    pinned BOOLEAN NOT NULL,
    edited BOOLEAN NOT NULL,
    since INTEGER NOT NULL,
    time DATETIME NOT NULL
);
CREATE INDEX lesson_state ON lesson (state, kind);

-- The episodes that a lesson came from, and those that it was then used in.
CREATE TABLE link (
    lesson_id INTEGER NOT NULL REFERENCES lesson (id) ON DELETE CASCADE,
    role TEXT NOT NULL,
    episode_id INTEGER NOT NULL REFERENCES episode (id) ON DELETE CASCADE,
    PRIMARY KEY (lesson_id, role, episode_id)
) WITHOUT ROWID;
CREATE INDEX link_episode ON link (episode_id);

-- The finished parts of an evaluation or a practice run that was interrupted.
CREATE TABLE progress (
    job TEXT NOT NULL,
    part TEXT NOT NULL,
    result TEXT NOT NULL,
    PRIMARY KEY (job, part)
);

-- The latest message that a reflection has covered. What came before this format is left alone.
ALTER TABLE state ADD COLUMN reflected INTEGER NOT NULL DEFAULT 0;
UPDATE state SET reflected = coalesce((SELECT max(id) FROM record), 0);
