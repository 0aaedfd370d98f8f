-- The parts of a record that is a digest. It was made from what was said from `since` to `until`.
CREATE TABLE digest (
    id INTEGER PRIMARY KEY REFERENCES record (id) ON DELETE CASCADE,
    span TEXT NOT NULL,
    first DATE NOT NULL,
    since DATETIME NOT NULL,
    until DATETIME NOT NULL,
    tries INTEGER NOT NULL
);
CREATE INDEX digest_period ON digest (first, span);
CREATE INDEX digest_unwritten ON digest (id) WHERE tries > 0;

-- The days, weeks and months that are owed a digest, and the last message that was counted in them.
CREATE TABLE undigested (
    span TEXT NOT NULL,
    first DATE NOT NULL,
    PRIMARY KEY (span, first)
) WITHOUT ROWID;
ALTER TABLE state ADD COLUMN digested INTEGER NOT NULL DEFAULT 0;
