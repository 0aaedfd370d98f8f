-- When the time was noted. If that lies in the future, the clock has been set back.
ALTER TABLE wake ADD COLUMN noted DATETIME;
