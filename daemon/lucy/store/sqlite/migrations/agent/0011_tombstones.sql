-- Digests of what was imported and then forgotten, so that no import brings it back unasked.
-- All of an agent's rows have the same salt.
CREATE TABLE tombstone (digest TEXT PRIMARY KEY, salt TEXT NOT NULL) WITHOUT ROWID;
