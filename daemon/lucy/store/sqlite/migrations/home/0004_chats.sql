-- How far each chat's messages have been taken, in its service's own terms.
CREATE TABLE chat_cursor (chat TEXT PRIMARY KEY, position TEXT NOT NULL);

-- The people and groups that were let in from within a chat. The settings list the others.
CREATE TABLE pairing (
    chat TEXT NOT NULL,
    id TEXT NOT NULL,
    role TEXT NOT NULL,
    name TEXT NOT NULL,
    time DATETIME NOT NULL,
    PRIMARY KEY (chat, id)
);

-- The codes that `lucy pair` has given out. NULL is any chat.
CREATE TABLE pairing_code (
    digest TEXT PRIMARY KEY,
    role TEXT NOT NULL,
    chat TEXT,
    expires DATETIME NOT NULL
);

-- Where the owner has spoken, the latest with the highest rank. An empty chat is the terminal.
CREATE TABLE place (
    chat TEXT NOT NULL,
    person TEXT NOT NULL,
    route JSON NOT NULL,
    rank INTEGER NOT NULL,
    PRIMARY KEY (chat, person)
);

-- Commands and codes reach no inbox, so this is what tells that one has come before.
CREATE TABLE handled (key TEXT PRIMARY KEY, time DATETIME NOT NULL);
