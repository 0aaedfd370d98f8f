-- What waited in an agent when it was last closed, so that all are listed without opening any.
ALTER TABLE wake ADD COLUMN glance JSON;
