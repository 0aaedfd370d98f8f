-- The time from which a repeating schedule's next run was worked out. If that lies in the future,
-- the clock has been set back.
ALTER TABLE schedule ADD COLUMN reckoned DATETIME;
