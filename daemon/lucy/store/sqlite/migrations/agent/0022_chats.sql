-- The owner's address in a chat, for a message that was sent on to it, or that came back from it.
ALTER TABLE outgoing ADD COLUMN route JSON;
-- The call that it asks about.
ALTER TABLE outgoing ADD COLUMN approval_id INTEGER;
