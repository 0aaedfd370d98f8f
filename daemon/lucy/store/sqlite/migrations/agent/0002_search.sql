-- The searchable pieces of a record. Ids are never reused, so a stale vector names nothing.
-- A session is an unbroken stretch of one thread, named for its first record.
CREATE TABLE chunk (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record_id INTEGER NOT NULL REFERENCES record (id),
    kind TEXT NOT NULL,
    time REAL NOT NULL,
    session INTEGER NOT NULL,
    position INTEGER NOT NULL,
    statement BOOLEAN NOT NULL, -- neither a bare question nor the assistant's words
    text TEXT, -- NULL when it is the whole of the record's text
    -- How it is put, read once here rather than at every search.
    asking REAL NOT NULL,
    personal BOOLEAN NOT NULL,
    timed BOOLEAN NOT NULL,
    names BOOLEAN NOT NULL
);
CREATE INDEX chunk_record ON chunk (record_id);
CREATE INDEX chunk_time ON chunk (kind, time);
CREATE INDEX chunk_place ON chunk (session, position);
CREATE INDEX record_speaker ON record (speaker) WHERE speaker IS NOT NULL;

CREATE VIRTUAL TABLE chunk_words USING fts5 (
    words, content = '', columnsize = 0, tokenize = 'porter unicode61 remove_diacritics 2'
);

-- Chunks are embedded in id order. A vector has a byte a dimension; each word's has a bit.
CREATE TABLE embedding (
    chunk_id INTEGER PRIMARY KEY REFERENCES chunk (id) ON DELETE CASCADE,
    vector BLOB NOT NULL,
    words BLOB NOT NULL
);

-- Removed chunks that Chroma may still hold.
CREATE TABLE stale_chunk (id INTEGER PRIMARY KEY);

-- One row: whose vectors these are, and the Chroma folder as it was last closed.
CREATE TABLE search_state (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    chunks INTEGER NOT NULL DEFAULT 0,
    embedder TEXT NOT NULL DEFAULT '',
    dimension INTEGER NOT NULL DEFAULT 0,
    unrelated REAL NOT NULL DEFAULT 0,
    seal TEXT NOT NULL DEFAULT '',
    sealed_through INTEGER NOT NULL DEFAULT 0
);
INSERT INTO search_state (id) VALUES (1);
