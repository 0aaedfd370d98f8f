"""Which turn the owner means by "that"."""

from lucy.store.database import Database

_LATEST = """
    SELECT event.id FROM outgoing
    JOIN event ON event.id = outgoing.event_id JOIN record ON record.id = event.record_id
    WHERE event.kind = 'message' AND event.source = 'owner' AND event.state = 'done'
    ORDER BY outgoing.id DESC LIMIT 1
"""


def last_answered(database: Database) -> int | None:
    """The event of the latest finished turn that answered a message of the owner's."""
    return next((id for (id,) in database.rows(_LATEST)), None)
