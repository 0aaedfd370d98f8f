"""Carrying out a plan. The rows go in one commit, which also notes that a scrub is owed, so a
crash leaves either nothing forgotten or a scrub that the next start finishes."""

import secrets
import shutil
from collections import defaultdict
from datetime import timedelta
from functools import partial
from typing import Any

from lucy.errors import StorageError
from lucy.memory.agent_memory import CHAT_THREAD, AgentMemory
from lucy.memory.forgetting.files import erase_files
from lucy.memory.forgetting.plan import Plan
from lucy.memory.forgetting.tasks import erase_tasks
from lucy.memory.forgetting.tombstones import SOMEONE
from lucy.memory.search.chunking import pieces_of
from lucy.model.tokens import clip
from lucy.prompts import Prompts
from lucy.store.rows import Entry
from lucy.store.sqlite.agent import AgentStore

_RESUMMARISED = 100
_LONGEST_RESUMMARISED = 500
_DATED_AFTER = timedelta(hours=1)


def erase(store: AgentStore, plan: Plan, prompts: Prompts) -> None:
    """It may take long, so it belongs in a thread, with the agent's other writes held."""
    with store.transaction():
        _erase_from_events(store, plan)
        store.window.remove([id for id, left in plan.entries.items() if not left])
        for entry in filter(None, plan.entries.values()):
            store.erasure.rewrite_entry(entry)
        erase_files(store, plan.files)
        store.window.drop_reasoning()  # encrypted, it could hold anything that the model had read
        store.schedules.remove([one.id for one in plan.schedules if not one.text])
        for schedule in plan.schedules:
            if schedule.text:
                store.schedules.save(schedule)
        erase_tasks(store, plan.tasks)
        store.approvals.remove(plan.approvals)
        store.lessons.remove(plan.lessons)
        store.episodes.remove(plan.episodes)
        store.progress.clear()  # its runs were shown the lessons, skills and core memory
        for name, versions in plan.skills.items():
            store.skills.rewrite(name, versions)
        for name in plan.pins:
            store.skills.unpin(name)
        _erase_from_records(store, plan)
        store.digests.owe((one.span, one.first) for one in plan.redigested)
        for block in plan.blocks:
            store.blocks.save(block)
        for edit in plan.unsaved:
            store.blocks.keep_unsaved(edit)
        for version in plan.versions:
            store.changes.save(version)
        store.blocks.show_current()
        if plan.summary:
            _restart_summary(store, prompts)
        store.tombstones.add(plan.tombstones)
        note_erasure(store)


def note_erasure(store: AgentStore) -> None:
    store.set_state(scrubbing=True, erasures=store.state().erasures + 1)


def _erase_from_events(store: AgentStore, plan: Plan) -> None:
    """One that still waits keeps its id and its way back, or its sender would get no answer."""
    is_named_in = plan.target.is_named_in
    for event in plan.events:
        settled = event.state != "pending"
        if settled and event.route:
            event.route = {k: None if is_named_in(str(v)) else v for k, v in event.route.items()}
        if settled:
            names = (event.sender, event.subject)
            event.sender, event.subject = (None if is_named_in(n or "") else n for n in names)
        store.database.save(event)
        if settled and is_named_in(event.key):
            store.erasure.rename_event(event.id, secrets.token_hex(8))


def _erase_from_records(store: AgentStore, plan: Plan) -> None:
    erasure, chunks = store.erasure, store.chunks
    left, labels = plan.found.cuts.left, plan.found.labels
    gone = {id for id, text in left.items() if not text}
    edited = {*left, *labels} - gone
    indexed = erasure.indexed(edited)
    chunks.remove(indexed)
    store.records.remove(gone)
    threads: defaultdict[str | None, str] = defaultdict(lambda: secrets.token_hex(8))
    for row in erasure.rows("id", edited):
        blank = {"speaker": SOMEONE, "thread": threads[row.thread], "source_id": None}
        renamed = {column: blank[column] for column in labels.get(row.id, ())}
        erasure.rewrite(row.id, text=left.get(row.id, row.text), **renamed)
    chunks.add((record, pieces_of(record)) for record in erasure.records("id", indexed))


def _restart_summary(store: AgentStore, prompts: Prompts) -> None:
    """It is written afresh, when idle, from the latest messages that are outside the context."""
    store.window.remove([entry.id for entry in store.window.entries(evicted=True)])
    parked = store.window.parked_record_ids()
    shown = store.window.record_ids() - parked
    earlier = store.records.of_thread(CHAT_THREAD, min(shown, default=None), _RESUMMARISED)
    dated = None
    for record in reversed(earlier):
        if record.role and record.id not in parked:
            text = clip(record.text, _LONGEST_RESUMMARISED)
            # A small model is given only the user's messages, so the dates go on those.
            if record.role == "user" and (not dated or abs(record.time - dated) > _DATED_AFTER):
                dated = record.time
                text = f"{prompts('notices/gap', time=dated.astimezone())}\n{text}"
            place: dict[str, Any] = {"event_id": record.event_id, "record_id": record.id}
            store.window.save(Entry(role=record.role, text=text, evicted=True, **place))
    store.set_state(summary="")


async def scrub(memory: AgentMemory, patience: float = 0) -> None:
    """Rewrites the agent's files, in which erased rows linger, if a scrub is owed.

    It waits `patience` seconds for other programs to finish reading them.
    """
    if not memory.store.state().scrubbing:
        return
    database, erasure = memory.store.database, memory.store.erasure
    await database.writable()
    memory.skills.sync()
    memory.discard_drafts()
    # These two come first, so that a try which cannot succeed costs nothing.
    await database.alone(partial(erasure.empty_log, patience))
    if shutil.disk_usage(database.path).free < database.path.stat().st_size:
        raise StorageError(f"The disk has no room to rewrite {database.path}. Free some.")
    await memory.index.discard_chroma()
    await database.alone(partial(erasure.scrub, patience))
    await database.writable()
    memory.store.set_state(scrubbing=False)
