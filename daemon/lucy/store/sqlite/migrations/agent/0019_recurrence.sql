-- A schedule repeats by at most one of `every`, `cron` and `rule` (JSON). `until` is its last run.
ALTER TABLE schedule ADD COLUMN rule TEXT;
ALTER TABLE schedule ADD COLUMN until DATETIME;

-- "Every other day at 9" was an interval together with a line such as "0 9 * * *".
UPDATE schedule
SET rule = json_object(
        'unit', 'day',
        'interval', CAST(every / 86400 AS INTEGER),
        'times', json_array(
            CAST(substr(cron, instr(cron, ' ') + 1) AS INTEGER) * 60 + CAST(cron AS INTEGER)
        )
    ),
    every = NULL,
    cron = NULL
WHERE every IS NOT NULL AND cron IS NOT NULL;
