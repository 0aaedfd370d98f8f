-- When each agent must next be opened. NULL is never.
CREATE TABLE wake (agent TEXT PRIMARY KEY, time DATETIME);
