-- Every version of each skill that the agent wrote, whole. The highest number is current.
CREATE TABLE skill_version (
    name TEXT NOT NULL,
    number INTEGER NOT NULL,
    description TEXT NOT NULL,
    body TEXT NOT NULL,
    files JSON NOT NULL,
    time DATETIME NOT NULL,
    author TEXT NOT NULL,
    reason TEXT NOT NULL,
    event_id INTEGER,
    PRIMARY KEY (name, number)
);

-- What was last written to a skill's folder: the version, or 0 if that has been altered since,
-- and a digest of each file. Anything else found there is a person's edit.
CREATE TABLE skill_folder (name TEXT PRIMARY KEY, number INTEGER NOT NULL, digests JSON NOT NULL);

CREATE TABLE skill_pin (name TEXT NOT NULL PRIMARY KEY);
