-- Once an agent has read a page, an address that its model composes needs approval.
ALTER TABLE state ADD COLUMN read_web BOOLEAN NOT NULL DEFAULT 0;
-- Only a result that came from the web has a source.
CREATE INDEX record_web ON record (id) WHERE kind = 'result' AND source IS NOT NULL;
