"""Putting an agent's words in the outbox, addressed to whoever should get them."""

from datetime import datetime

from lucy.agent.desk import Desk
from lucy.events import Reply
from lucy.store.tables import InboxEvent, Outgoing, Record


def post(desk: Desk, event: InboxEvent, record: Record, *, interim: bool = False) -> Reply:
    """An answer goes back the way its question came. What has no way back is unprompted."""
    asked = event.kind not in ("schedule", "heartbeat")
    if event.route:
        queue = event.queue
    elif asked and not event.queue:
        queue = None
    else:
        outlets = (q for q in desk.settings.queues if q.unprompted and q.grants(desk.name))
        queue = next((outlet.label for outlet in outlets), None)
    key = event.key if asked else None
    desk.store.outbox.add(
        Outgoing(
            event_id=event.id, record_id=record.id, in_reply_to=key, queue=queue, interim=interim
        )
    )
    return Reply(record.text, event.key)


def post_to_owner(desk: Desk, record: Record) -> Reply:
    """Apart from any event, so that whoever started the turn does not get it."""
    desk.store.outbox.add(Outgoing(event_id=0, record_id=record.id))
    return Reply(record.text, "")


def explain_the_cap(desk: Desk, until: datetime) -> None:
    """Tell each sender on a queue, once, why they wait. A socket's sender gets an error instead."""
    text = desk.prompts("notices/capped", until=until.astimezone())
    with desk.store.transaction():
        told = [
            post(desk, event, desk.mind.keep("notice", text, event_id=event.id), interim=True)
            for event in desk.store.inbox.uninformed()
        ]
    for reply in told:
        desk.publish(reply)
