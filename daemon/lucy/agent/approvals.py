"""Asking the owner about a call. The turn ends meanwhile, and their answer starts another."""

import secrets

from lucy.agent.deps import AgentDeps
from lucy.store.rows import Approval, InboxEvent

MOST_PENDING = 100


def request(deps: AgentDeps, event: InboxEvent, tool: str, arguments: str) -> Approval | None:
    """None if too many are waiting. The same call from the same asker is asked about once."""
    store, pending = deps.store, deps.store.approvals.pending()
    for earlier in pending:
        if (earlier.tool, earlier.arguments) == (tool, arguments):
            asker = store.inbox.get(earlier.event_id)
            if (asker.source, asker.route) == (event.source, event.route):
                return earlier
    if len(pending) >= MOST_PENDING:
        return None
    expires = deps.memory.clock() + deps.settings.tools.approval_timeout
    approval = Approval(event_id=event.id, tool=tool, arguments=arguments, expires=expires)
    store.approvals.save(approval)
    return approval


def settle(deps: AgentDeps, approval: Approval, answer: str) -> InboxEvent:
    """Commits the turn that follows "allowed", "denied" or "expired", with the asker's rights."""
    store = deps.store
    asker = store.inbox.get(approval.event_id)
    event = InboxEvent(
        key=f"approval-{secrets.token_hex(8)}",
        kind="allowed" if answer == "allowed" else "denied",
        text=deps.prompts("notices/answered", answer=answer, tool=approval.tool, id=approval.id),
        time=deps.memory.clock(),
        **asker.model_dump(include={"source", "queue", "route", "hops", "depth", "origin"}),
    )
    with store.transaction():
        store.inbox.save(event)
        if answer == "allowed":
            approval.answer_id = event.id
            store.approvals.save(approval)
        else:
            store.approvals.remove([approval.id])
    return event


def expire(deps: AgentDeps) -> None:
    for approval in deps.store.approvals.pending():
        if approval.expires <= deps.memory.clock():
            settle(deps, approval, "expired")
