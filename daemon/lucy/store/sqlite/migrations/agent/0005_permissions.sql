-- Whose rights a turn runs with. A schedule keeps those of the turn that set it.
ALTER TABLE event ADD COLUMN source TEXT NOT NULL DEFAULT 'owner';
ALTER TABLE schedule ADD COLUMN source TEXT NOT NULL DEFAULT 'owner';
UPDATE event SET source = 'queue' WHERE queue IS NOT NULL;
UPDATE event SET source = 'heartbeat' WHERE kind = 'heartbeat';
UPDATE schedule SET source = coalesce((SELECT source FROM event WHERE id = event_id), 'owner');

-- How many agents have passed it on.
ALTER TABLE event ADD COLUMN hops INTEGER NOT NULL DEFAULT 0;

-- A call that the owner was asked about. Their answer starts a turn, `answer_id`, and the row
-- stays until that turn has run the call or been told of the refusal.
CREATE TABLE approval (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    event_id INTEGER NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL,
    expires DATETIME NOT NULL,
    answer_id INTEGER
);
