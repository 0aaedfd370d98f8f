-- What model calls have cost. A call in flight is counted at its worst case, so a crash overcounts.
CREATE TABLE spend (
    day TEXT NOT NULL,
    agent TEXT NOT NULL,
    purpose TEXT NOT NULL,
    model TEXT NOT NULL,
    calls INTEGER NOT NULL,
    prompt INTEGER NOT NULL,
    completion INTEGER NOT NULL,
    cached INTEGER NOT NULL,
    usd REAL NOT NULL,
    PRIMARY KEY (day, agent, purpose, model)
) WITHOUT ROWID;
