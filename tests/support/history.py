"""A long history, written straight into an agent's file. None of it is in the search index."""

import sqlite3
from contextlib import closing

from lucy.store.sqlite.agent import AgentStore

_NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :count)"
_TIME = "strftime('%Y-%m-%d %H:%M:%S.000000', '2024-01-01', '+' || (i * 10) || ' minutes')"
_ROLE = "iif(i % 2, 'user', 'assistant')"
_CONVERSATION = (
    f"""INSERT INTO event (id, key, kind, text, time, state, record_id,
            attempts, steps, repeats, failed, ending, acted) {_NUMBERS}
        SELECT (i + 1) / 2, 'turn-' || i, 'message', '', {_TIME}, 'done', i, 1, 1, 0, 0, 0, 1
        FROM n WHERE i % 2""",
    f"""INSERT INTO record (id, kind, role, speaker, text, time, thread, event_id) {_NUMBERS}
        SELECT i, 'message', {_ROLE}, {_ROLE},
            'Message ' || i || ' is about the garden, the **weather** and what to cook on Friday.',
            {_TIME}, 'chat', (i + 1) / 2 FROM n""",
    f"""INSERT INTO outgoing (event_id, record_id, in_reply_to, delivered, notified) {_NUMBERS}
        SELECT i / 2, i, 'turn-' || (i - 1), 1, 1 FROM n WHERE NOT i % 2""",
)
_FACTS = (
    f"""INSERT INTO record (id, kind, text, time) {_NUMBERS}
        SELECT :messages + i, 'fact', 'Person ' || (i % 500) || ' likes thing ' || i || '.', {_TIME}
        FROM n""",
    f"""INSERT INTO fact (id, subject, attribute, value, message_id) {_NUMBERS}
        SELECT :messages + i, 'person ' || (i % 500), 'likes ' || (i / 500), 'thing ' || i,
            2 * i - 1 FROM n""",
)


def fill_conversation(folder, messages, facts=0):
    """Message n has the id n. The facts are about 500 people."""
    AgentStore(folder).close()
    with closing(sqlite3.connect(folder / "agent.db")) as database, database:
        for statement in _CONVERSATION if messages else ():
            database.execute(statement, {"count": messages})
        for statement in _FACTS if facts else ():
            database.execute(statement, {"count": facts, "messages": messages})
