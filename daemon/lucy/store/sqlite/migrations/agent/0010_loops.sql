-- For a schedule's event: how many schedules in a row led to it, and which was the first.
ALTER TABLE event ADD COLUMN depth INTEGER NOT NULL DEFAULT 0;
ALTER TABLE event ADD COLUMN origin INTEGER;
CREATE INDEX event_origin ON event (origin, time) WHERE origin IS NOT NULL;
