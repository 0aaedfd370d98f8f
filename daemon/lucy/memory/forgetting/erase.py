"""Carrying out a plan. The rows go in one commit, which also notes that a scrub is owed, so a
crash leaves either nothing forgotten or a scrub that the next start finishes."""

import secrets
from typing import Any

from lucy.memory.forgetting.plan import Plan
from lucy.memory.mind import CHAT_THREAD, Mind
from lucy.model.tokens import clip
from lucy.store.erasure import Erasure
from lucy.store.tables import Entry

_RESUMMARISED = 100
_LONGEST_RESUMMARISED = 500


def erase(mind: Mind, plan: Plan) -> None:
    store = mind.store
    gone = {record.id for record in plan.records}
    mind.skills.sync()  # a half-written folder is recognised only by the version as it is now
    with store.transaction():
        for event in plan.events:
            if event.state != "done" and (plan.holds(event.text) or event.record_id in gone):
                event.state = "done"
            event.error = event.last_calls = event.receipt = None
            if event.state == "done":
                event.text = ""
            if plan.holds(event.key):
                event.key = secrets.token_hex(8)
            if event.route:
                event.route = {k: None if plan.holds(str(v)) else v for k, v in event.route.items()}
            store.inbox.save(event)
        store.window.remove([entry.id for entry in plan.entries])
        store.window.drop_reasoning()  # encrypted, it could hold anything that the model had read
        store.schedules.remove(plan.schedules)
        store.approvals.remove(plan.approvals)
        store.lessons.remove(plan.lessons)
        store.episodes.remove(plan.episodes)
        store.progress.clear()  # its runs were shown the lessons, skills and core memory
        for name, versions in plan.skills.items():
            store.skills.rewrite(name, versions)
        for name in plan.pins:
            store.skills.unpin(name)
        mind.drop(gone)
        for block in plan.blocks:
            block.text = plan.strike(block.text)
            store.blocks.save(block)
        for version in plan.versions:
            version.text = plan.strike(version.text or "")
            store.changes.save(version)
        mind.core.refresh_head()
        if plan.summary:
            _restart_summary(mind)
        store.set_state(scrubbing=True)


async def scrub(mind: Mind) -> None:
    """Holds the event loop while SQLite is rewritten, since no write may run beside that."""
    if mind.store.state().scrubbing:
        mind.skills.sync()
        Erasure(mind.store.database).scrub()
        mind.discard_drafts()
        await mind.index.discard_chroma()
        mind.store.set_state(scrubbing=False)


def _restart_summary(mind: Mind) -> None:
    """It is written afresh, when idle, from the latest messages that are outside the context."""
    store = mind.store
    store.window.remove([entry.id for entry in store.window.entries(evicted=True)])
    parked = store.window.parked_record_ids()
    shown = store.window.record_ids() - parked
    earlier = store.records.newest(["message"], min(shown, default=None), _RESUMMARISED)
    for record in reversed(earlier):
        if record.thread == CHAT_THREAD and record.role and record.id not in parked:
            text = clip(record.text, _LONGEST_RESUMMARISED)
            place: dict[str, Any] = {"event_id": record.event_id, "record_id": record.id}
            store.window.add(Entry(role=record.role, text=text, evicted=True, **place))
    store.set_state(summary="")
