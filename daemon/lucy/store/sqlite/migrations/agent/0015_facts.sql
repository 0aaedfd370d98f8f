-- A fact that is an event is past from the moment that it `ends`.
ALTER TABLE fact ADD COLUMN ends DATETIME;
-- The question that gave the value, where the message only said yes to it.
ALTER TABLE fact ADD COLUMN question_id INTEGER REFERENCES record (id) ON DELETE SET NULL;
CREATE INDEX fact_question ON fact (question_id) WHERE question_id IS NOT NULL;

-- A message that states a fact again. It is out of date when the fact is.
CREATE TABLE restatement (
    message_id INTEGER NOT NULL REFERENCES record (id) ON DELETE CASCADE,
    fact_id INTEGER NOT NULL REFERENCES record (id) ON DELETE CASCADE,
    PRIMARY KEY (message_id, fact_id)
) WITHOUT ROWID;
CREATE INDEX restatement_fact ON restatement (fact_id);
