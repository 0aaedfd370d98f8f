-- The attachment that an event came through (NULL is the owner), and how to address its replies.
ALTER TABLE event ADD COLUMN queue TEXT;
ALTER TABLE event ADD COLUMN route JSON;

-- A digest of a delivery that has no id, kept until the broker has taken its acknowledgement.
ALTER TABLE event ADD COLUMN receipt TEXT;
CREATE INDEX event_receipt ON event (queue) WHERE receipt IS NOT NULL;

-- The attachment that a message leaves through, and whether it only says why a reply is delayed.
ALTER TABLE outgoing ADD COLUMN queue TEXT;
ALTER TABLE outgoing ADD COLUMN interim BOOLEAN NOT NULL DEFAULT 0;
DROP INDEX outgoing_waiting;
CREATE INDEX outgoing_waiting ON outgoing (queue, id) WHERE delivered = 0;

-- The steps of a parked turn are out of the context, and come back if it is retried.
ALTER TABLE entry ADD COLUMN parked BOOLEAN NOT NULL DEFAULT 0;
