-- Who sent a message, on which topic, and in which conversation. The owner's chat is ''.
ALTER TABLE event ADD COLUMN sender TEXT;
ALTER TABLE event ADD COLUMN subject TEXT;
ALTER TABLE event ADD COLUMN conversation TEXT NOT NULL DEFAULT '';
UPDATE event SET conversation = coalesce(queue, source) WHERE source NOT IN ('owner', 'heartbeat');

-- A schedule belongs to the conversation that set it.
ALTER TABLE schedule ADD COLUMN conversation TEXT NOT NULL DEFAULT '';
UPDATE schedule SET conversation = coalesce((SELECT conversation FROM event WHERE id = event_id), '');

-- The earlier event whose turn read this message too.
ALTER TABLE event ADD COLUMN read_with INTEGER;
CREATE INDEX event_read_with ON event (read_with) WHERE read_with IS NOT NULL;

-- Finds who first talked with the agent: the owner, or a sender who gets replies on a queue.
CREATE INDEX event_talk ON event (id) WHERE kind = 'message' AND (source = 'owner' OR route IS NOT NULL);

-- For a guest's agent: the guest's id as its queue spells it, and the agent that it reads from.
ALTER TABLE state ADD COLUMN guest TEXT;
ALTER TABLE state ADD COLUMN template TEXT;
