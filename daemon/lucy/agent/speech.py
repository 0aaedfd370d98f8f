"""Putting an agent's words in the outbox, addressed to whoever should get them."""

from datetime import datetime

from lucy.agent.deps import AgentDeps
from lucy.events import Reply
from lucy.store.rows import InboxEvent, Outgoing, Record


def post(deps: AgentDeps, event: InboxEvent, record: Record, *, interim: bool = False) -> Reply:
    """An answer goes back the way its question came. What has no way back is unprompted."""
    asked = event.kind not in ("schedule", "heartbeat")
    if event.route:
        queue = event.queue
    elif asked and not event.queue:
        queue = None
    else:
        outlets = (q for q in deps.settings.queues if q.unprompted and q.grants(deps.name))
        queue = next((outlet.label for outlet in outlets), None)
    key = event.key if asked else None
    deps.store.outbox.add(
        Outgoing(
            event_id=event.id, record_id=record.id, in_reply_to=key, queue=queue, interim=interim
        )
    )
    return Reply(record.text, event.key)


def post_to_owner(deps: AgentDeps, record: Record) -> Reply:
    """Apart from any event, so that whoever started the turn does not get it."""
    deps.store.outbox.add(Outgoing(event_id=0, record_id=record.id))
    return Reply(record.text, "")


def explain_the_cap(deps: AgentDeps, until: datetime) -> None:
    """Tell each sender on a queue, once, why they wait. A socket's sender gets an error instead."""
    text = deps.prompts("notices/capped", until=until.astimezone())
    with deps.store.transaction():
        told = [
            post(deps, event, deps.memory.keep("notice", text, event_id=event.id), interim=True)
            for event in deps.store.inbox.uninformed()
        ]
    for reply in told:
        deps.publish(reply)
